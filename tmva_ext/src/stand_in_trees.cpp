#include "stand_in_trees.hpp"

#include "errors.hpp"
#include "event_reader.hpp"
#include "varied_snapshot.hpp"

#include <TMVA/DataInputHandler.h>
#include <TMVA/DataSetInfo.h>
#include <TMVA/DataSetManager.h>
#include <TTree.h>

#include <algorithm>
#include <optional>

namespace hepboost::tmva {
namespace {

/// Where the loader keeps its pointers to a class's trees.
std::vector<TTree**> trees_of(TMVA::DataSetInfo& info, UInt_t class_index);

// A method is not given the loader, and TMVA keeps these members private. An explicit instantiation may name them.
template <auto Input, auto Tree>
struct PrivateMembers {
    friend std::vector<TTree**> trees_of(TMVA::DataSetInfo& info, UInt_t class_index) {
        const TMVA::DataInputHandler& input = *(info.GetDataSetManager()->*Input);
        const TString name = info.GetClassInfo(class_index)->GetName();
        std::vector<TTree**> trees;
        for (const auto& added : std::ranges::subrange(input.begin(name), input.end(name)))
            trees.push_back(&(const_cast<TMVA::TreeInfo&>(added).*Tree));
        return trees;
    }
};
template struct PrivateMembers<&TMVA::DataSetManager::fDataInput, &TMVA::TreeInfo::fTree>;

std::string nominal_mask(TTree* tree) {
    TTree* first = first_tree(tree);
    return first ? VariedSnapshot(first).nominal_mask() : "";
}

EventReader entries_of(TTree* tree, const char* cut) {
    return {tree, 1, {{}, {}, cut, {}, {}}, std::format("the tree '{}'", tree->GetName())};
}

} // namespace

/// Overrides all that TMVA's DataSetFactory calls. Its formulas work on GetTree(), and load their own branches.
class StandInTrees::StandIn final : public TTree {
public:
    explicit StandIn(TTree*& place) : place_(place), real_(std::exchange(place, this)) {}
    ~StandIn() override {
        place_ = real_;
        fDirectory = nullptr;
    }
    StandIn(const StandIn&) = delete;
    StandIn& operator=(const StandIn&) = delete;

    [[nodiscard]] bool was_read() const { return was_read_; }

    using TTree::GetEntries;
    [[nodiscard]] Long64_t GetEntries() const override {
        return real_entries() ? std::ssize(*real_entries()) : real_->GetEntries();
    }
    Long64_t LoadTree(Long64_t entry) override {
        was_read_ = true;
        const auto& listed = real_entries();
        const Long64_t local = real_->LoadTree(listed && entry < std::ssize(*listed) ? (*listed)[entry] : entry);
        if (TTree* current = real_->GetTree()) fDirectory = current->GetDirectory(); // For TMVA's messages.
        return local;
    }
    Int_t GetEntry(Long64_t, Int_t) override { return 1; }
    [[nodiscard]] TTree* GetTree() const override { return real_->GetTree(); }
    [[nodiscard]] const char* GetName() const override { return real_->GetName(); }
    [[nodiscard]] const char* ClassName() const override { return real_->ClassName(); }
    void ResetBranchAddresses() override { real_->ResetBranchAddresses(); }

private:
    /// None where every entry is real.
    [[nodiscard]] const std::optional<std::vector<Long64_t>>& real_entries() const {
        if (std::exchange(is_surveyed_, true) || nominal_mask(real_).empty()) return real_entries_;
        auto& listed = real_entries_.emplace();
        for (auto reader = entries_of(real_, ""); reader.next();)
            if (reader.passes_cut()) listed.push_back(static_cast<Long64_t>(reader.entry()));
        return real_entries_;
    }

    TTree*& place_;
    TTree* real_;
    bool was_read_ = false;
    mutable bool is_surveyed_ = false;
    mutable std::optional<std::vector<Long64_t>> real_entries_;
};

StandInTrees::StandInTrees(TMVA::DataSetInfo& info) {
    for (UInt_t index = 0; index < info.GetNClasses(); ++index)
        for (TTree** place : trees_of(info, index))
            trees_.push_back(std::make_unique<StandIn>(*place));
}

StandInTrees::~StandInTrees() = default;

bool StandInTrees::were_read() const { return std::ranges::any_of(trees_, &StandIn::was_read); }

void refuse_filler(TMVA::DataSetInfo& info) {
    for (UInt_t index = 0; index < info.GetNClasses(); ++index)
        for (TTree** tree : trees_of(info, index)) {
            const std::string mask = nominal_mask(*tree);
            const TCut& cut = info.GetCut(static_cast<Int_t>(index));
            if (mask.empty() || TString(cut.GetTitle()).Contains(mask)) continue;
            std::size_t filler = 0;
            for (auto reader = entries_of(*tree, cut); reader.next();)
                filler += reader.is_filler_that_passes_cut() ? 1 : 0;
            if (filler > 0)
                refuse("the tree '{}' is a varied Snapshot, and TMVA has already read {} entries of its filler as "
                       "events. Book SABDT before other methods or, in CrossValidation, give AddTree the cut \"{}&1\"",
                       (*tree)->GetName(), filler, mask);
        }
}

} // namespace hepboost::tmva
