#include "varied_snapshot.hpp"

#include "errors.hpp"

#include <TFile.h>
#include <TFriendElement.h>
#include <TLeaf.h>
#include <TTree.h>

#include <algorithm>
#include <memory>
#include <unordered_map>

namespace hepboost::tmva {

bool FillerTest::Bit::is_set() const {
    TBranch* branch = mask->GetBranch();
    branch->GetEntry(branch->GetTree()->GetReadEntry(), 1); // Also where the user has switched it off.
    return (mask->GetValueLong64() >> place & 1) != 0;
}

bool FillerTest::is_filler() const {
    if (!std::ranges::all_of(needed, &Bit::is_set)) return true;
    if (!compared.empty() && !nominal.is_set())
        refuse("'{}' is read beside its varied copy, but holds filler for events that pass only when varied", compared);
    return false;
}

VariedSnapshot::VariedSnapshot(TTree* tree) {
    look_in(tree);
    if (!tree->GetListOfFriends()) return;
    for (auto* element : TRangeDynCast<TFriendElement>(tree->GetListOfFriends()))
        if (!snapshot_ && element->GetTree() && element->GetTree()->GetTree()) look_in(element->GetTree()->GetTree());
}

void VariedSnapshot::look_in(TTree* tree) {
    // The mask keeps the name under which the tree was written.
    constexpr std::string_view prefix = "R_rdf_mask_", suffix = "_0";
    for (const auto* branch : *tree->GetListOfBranches())
        if (const std::string name = branch->GetName(); is_mask(name) && name.ends_with(suffix)) nominal_mask_ = name;
    if (nominal_mask_.empty()) return;
    snapshot_ = tree;
    if (!tree->GetCurrentFile()) return;

    const std::string key = "R_rdf_column_to_bitmask_mapping_" +
                            nominal_mask_.substr(prefix.size(), nominal_mask_.size() - prefix.size() - suffix.size());
    using Mapping = std::unordered_map<std::string, Bit>;
    for (auto* folder : {tree->GetDirectory(), static_cast<TDirectory*>(tree->GetCurrentFile())})
        if (const std::unique_ptr<Mapping> mapping{folder->Get<Mapping>(key.c_str())})
            bits_.insert(mapping->begin(), mapping->end());
}

bool VariedSnapshot::is_mask(const std::string& branch) { return branch.starts_with("R_rdf_mask_"); }

std::vector<VariedSnapshot::Bit> VariedSnapshot::varied_bits(const std::vector<std::string>& branches) const {
    std::vector<Bit> bits;
    if (nominal_mask_.empty()) return bits;
    for (const auto& branch : branches) {
        if (bits_.empty() && branch.find("__") != std::string::npos)
            refuse("the tree is a copy of a varied Snapshot, without the record of where '{}' holds filler. Add the "
                   "tree of the Snapshot's own file, and give any cut to PrepareTrainingAndTestTree",
                   branch);
        if (const auto found = bits_.find(branch); found != bits_.end() && found->second != Bit{nominal_mask_, 0})
            bits.push_back(found->second);
    }
    return bits;
}

FillerTest VariedSnapshot::filler_test(const std::vector<std::string>& branches) const {
    FillerTest test;
    if (!snapshot_) return test;
    const auto locate = [&](const Bit& bit) {
        TLeaf* mask = snapshot_->GetLeaf(bit.first.c_str());
        if (!mask) refuse("the varied Snapshot '{}' has lost its branch {}", snapshot_->GetName(), bit.first);
        return FillerTest::Bit{mask, bit.second};
    };
    test.nominal = locate({nominal_mask_, 0});
    for (const Bit& bit : varied_bits(branches))
        test.needed.push_back(locate(bit));
    if (test.needed.empty()) test.needed.push_back(test.nominal);
    for (const auto& [column, copy] : varied_with(branches))
        if (test.compared.empty() && std::ranges::count(branches, column) > 0) test.compared = column;
    return test;
}

std::map<std::string, std::string> VariedSnapshot::varied_with(const std::vector<std::string>& branches) const {
    const auto bits = varied_bits(branches);
    std::map<std::string, std::string> varied;
    for (const auto& [branch, bit] : bits_) {
        if (std::ranges::count(bits, bit) == 0) continue;
        // A varied branch is named COLUMN__VARIATION_TAG, and each part may hold "__" itself.
        for (auto end = branch.rfind("__"); end != std::string::npos && end > 0; end = branch.rfind("__", end - 1))
            if (bits_.contains(branch.substr(0, end))) {
                varied.emplace(branch.substr(0, end), branch);
                break;
            }
    }
    return varied;
}

} // namespace hepboost::tmva
