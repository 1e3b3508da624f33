#pragma once

#include "hepboost/model.hpp"
#include "hepboost/scorer_operations.hpp"

#include <ROOT/RDF/RInterface.hxx>
#include <Rtypes.h>

#include <map>

#ifdef __CLING__
R__LOAD_LIBRARY(libhepboost_tmva)
#endif

namespace hepboost {

/// Reads a model file or a TMVA weight file, plain or gzipped. Throws std::invalid_argument, with the cause.
Model load(const std::string& path);

struct ScoreOptions {
    /// For a feature, the column or expression to use in place of its own name.
    std::map<std::string, std::string> columns = {};
    std::string event_id = {}; ///< The column of event ids, which a k-fold model needs.
    Output output = Output::prediction;
};

/// Returns the frame with the model's output as the new column `name`: a double, or an RVecD where there are several
/// values. It follows Vary and takes no lock. The process keeps one copy of each distinct model until it ends.
ROOT::RDF::RNode Define(ROOT::RDF::RNode frame, const std::string& name, const Model& model,
                        const ScoreOptions& options = {});
ROOT::RDF::RNode Define(ROOT::RDF::RNode frame, const std::string& name, const std::string& path,
                        const ScoreOptions& options = {});

/// The steps of Define, which Python takes one by one because a distributed frame is no RNode.
namespace rdf {

/// Keeps the model of this JSON text for good, and returns a key that is the same in every process.
std::string keep(const std::string& json);
const Model& kept(const std::string& key);

struct Plan {
    std::string declaration; ///< Of the function, which is declared here already.
    /// Columns whose names cannot stand in C++, each after the name of the copy that the call reads.
    std::vector<std::pair<std::string, std::string>> copies;
    std::string call; ///< The expression for Define.
};

Plan plan(const std::string& key, const std::string& name, const std::vector<std::string>& available,
          const ScoreOptions& options);

/// An Alias would not do: RDataFrame pastes its target's name into the code that it compiles.
template <class T>
void copy_column(ROOT::RDF::RNode& frame, const std::string& copy, const std::string& column) {
    frame = frame.Define(copy, [](const T& value) { return value; }, {column});
}

} // namespace rdf
} // namespace hepboost
