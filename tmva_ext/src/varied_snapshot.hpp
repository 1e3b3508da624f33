#pragma once

#include <map>
#include <string>
#include <vector>

class TTree;

namespace hepboost::tmva {

/// What RDataFrame's Snapshot writes with fIncludeVariations: every entry that passes under any variation, and a mask
/// that says under which. The columns of the others hold filler.
class VariedSnapshot {
public:
    /// `tree` is no chain. Any other tree is taken as one without filler.
    explicit VariedSnapshot(TTree* tree);

    static bool is_mask(const std::string& branch);

    /// The mask branch whose lowest bit marks the nominal events. Empty for any other tree.
    [[nodiscard]] const std::string& nominal_mask() const { return nominal_mask_; }

    /// A 64-bit integer expression that is 0 where `branches` hold filler. Empty where they never do.
    [[nodiscard]] std::string validity(const std::vector<std::string>& branches) const;

    /// The varied branch of each column that varies together with one of `branches`.
    [[nodiscard]] std::map<std::string, std::string> varied_with(const std::vector<std::string>& branches) const;

private:
    using Bit = std::pair<std::string, unsigned>;

    [[nodiscard]] std::vector<Bit> varied_bits(const std::vector<std::string>& branches) const;

    std::string nominal_mask_;
    std::map<std::string, Bit> bits_; ///< By column.
};

} // namespace hepboost::tmva
