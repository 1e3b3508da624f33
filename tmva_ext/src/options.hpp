#pragma once

#include "hepboost/training.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hepboost::tmva {

/// What an option string of "SABDT" asks for.
struct Options {
    enum class Trainer { boosting, bagging, stock };

    Trainer trainer = Trainer::boosting;
    BoostSettings settings;
    int max_bins = Binning::default_bins;
    std::optional<int> threads;
    bool uses_variations = false;
    std::string for_stock; ///< The options that MethodBDT knows, which are those that the weight file records.
    std::vector<std::string> warnings;
};

Options parse_options(std::string_view text, std::size_t features, bool has_variations);

} // namespace hepboost::tmva
