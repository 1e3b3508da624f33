#pragma once

#include <TMVA/DataLoader.h>

#include <memory>
#include <optional>
#include <string>

#ifdef __CLING__
R__LOAD_LIBRARY(libhepboost_tmva)
#endif

namespace hepboost {

namespace tmva {
struct LoaderState;

/// Makes "SABDT" a method that TMVA can book. Loading the library does this too.
bool register_method() noexcept;

#ifndef __CLING__
/// Keeps the linker from dropping the library where a program only books the method by name.
inline const bool registered = register_method();
#endif
} // namespace tmva

/// The nominal events that a varied tree stands for: a class, or one tree that was added to the loader.
struct Nominal {
    Nominal(const char* class_name) : class_name(class_name) {}
    Nominal(const TString& class_name) : class_name(class_name.Data()) {}
    Nominal(TTree* tree) : tree(tree) {}

    std::string class_name;
    TTree* tree = nullptr;
};

/// A varied tree and its global weight, which by default is that of the nominal tree.
struct VariedTree {
    VariedTree(TObject* tree) : tree(tree) {}
    VariedTree(TObject* tree, double weight) : tree(tree), weight(weight) {}

    TObject* tree; ///< Of this type so that it can come straight from TFile::Get.
    std::optional<double> weight;
};

/// A TMVA::DataLoader with systematic variations, which "SABDT" uses and other methods do not see.
///
/// Calls may come in any order, and those with one name add up to one source. Without `down`, a variation is
/// one-sided. An empty class name means both classes. Bad input throws std::invalid_argument, at the latest when
/// "SABDT" is booked.
class DataLoader : public TMVA::DataLoader {
public:
    explicit DataLoader(const TString& name = "default");
    ~DataLoader() override;
    DataLoader(const DataLoader&) = delete;
    DataLoader& operator=(const DataLoader&) = delete;

    /// A 64-bit integer expression that is the same for an event and its varied copies.
    void SetEventId(const TString& expression);

    /// Trees with varied copies of the nominal events, in any order. They may gain and lose events.
    void AddVariationTrees(const TString& name, const Nominal& nominal, const VariedTree& up, const VariedTree& down);
    void AddVariationTrees(const TString& name, const Nominal& nominal, const VariedTree& shifted);

    /// Trees that share no event with the nominal sample, such as another generator's. All their events train.
    void AddIndependentVariationTrees(const TString& name, const Nominal& nominal, const VariedTree& up,
                                      const VariedTree& down);
    void AddIndependentVariationTrees(const TString& name, const Nominal& nominal, const VariedTree& shifted);

    /// Replaces a branch wherever a variable, cut or weight uses it, or replaces one whole variable.
    void AddVariationColumn(const TString& name, const TString& column, const TString& up, const TString& down = "",
                            const TString& className = "");

    /// Replaces the weight expression. A tree's global weight still applies.
    void AddVariationWeights(const TString& name, const TString& up, const TString& down = "",
                             const TString& className = "");

    /// Reads the nominal events now, as booking "SABDT" would: only the branches in use, and no filler of a varied
    /// Snapshot. Call it after PrepareTrainingAndTestTree, where a stock method or CrossValidation comes first.
    void ReadEvents();

private:
    std::unique_ptr<tmva::LoaderState> state_;
};

} // namespace hepboost
