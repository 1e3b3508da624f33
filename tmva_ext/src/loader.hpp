#pragma once

#include "variations.hpp"

#include <cstdio>
#include <exception>

namespace TMVA {
class DataLoader;
class DataSetInfo;
} // namespace TMVA

namespace hepboost::tmva {

struct LoaderState {
    TMVA::DataLoader& loader;
    std::string id = {};
    std::vector<Declaration> declarations = {};
    std::exception_ptr fault = nullptr; ///< Of a declaration that was refused.

    /// A method is given only a DataSetInfo. Null where that is a plain TMVA::DataLoader's.
    static LoaderState* of(const TMVA::DataSetInfo& info);

    /// Throws `fault`, if there is one.
    [[nodiscard]] bool has_variations() const;
    /// Reads the trees, unless nothing has changed since the last call.
    const Variations& variations();

    std::optional<Variations> last_read = {};
    /// CrossValidation's worker processes share the offsets of open files, so they lock this one to read in turn.
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> turnstile{std::tmpfile(), std::fclose};
};

} // namespace hepboost::tmva
