#include "stand_in_trees.hpp"

#include "errors.hpp"
#include "event_reader.hpp"
#include "varied_snapshot.hpp"

#include <TChain.h>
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

bool may_hold_filler(TTree* tree) {
    const auto* chain = dynamic_cast<TChain*>(tree);
    TTree* first = first_tree(tree);
    return first && ((chain && chain->GetNtrees() > 1) || VariedSnapshot(first).has_filler());
}

std::vector<std::string> expressions_of(const TMVA::DataSetInfo& info, UInt_t class_index) {
    const auto& tmva_class = *info.GetClassInfo(static_cast<Int_t>(class_index));
    std::vector<std::string> expressions{tmva_class.GetCut().GetTitle(), tmva_class.GetWeight().Data()};
    for (const auto* list : {&info.GetVariableInfos(), &info.GetTargetInfos(), &info.GetSpectatorInfos()})
        for (const auto& variable : *list)
            expressions.emplace_back(variable.GetExpression());
    return expressions;
}

EventReader entries_of(TTree* tree, const char* cut) {
    return {tree, 1, {{}, {}, cut, {}, {}}, std::format("the tree '{}'", tree->GetName())};
}

} // namespace

/// Overrides all that TMVA's DataSetFactory calls. Its formulas work on GetTree(), and load their own branches.
class StandInTrees::StandIn final : public TTree {
public:
    StandIn(TTree*& place, std::vector<std::string> expressions)
        : place_(place), real_(std::exchange(place, this)), expressions_(std::move(expressions)) {}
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
    Int_t GetEntry(Long64_t, Int_t) override {
        if (std::exchange(tree_number_, real_->GetTreeNumber()) != real_->GetTreeNumber()) {
            preloader_ = {};
            for (const auto& expression : expressions_)
                preloader_.add(expression, real_->GetTree());
        }
        preloader_.load();
        return 1;
    }
    [[nodiscard]] TTree* GetTree() const override { return real_->GetTree(); }
    [[nodiscard]] const char* GetName() const override { return real_->GetName(); }
    [[nodiscard]] const char* ClassName() const override { return real_->ClassName(); }
    void ResetBranchAddresses() override { real_->ResetBranchAddresses(); }

private:
    /// None where every entry is real.
    [[nodiscard]] const std::optional<std::vector<Long64_t>>& real_entries() const {
        if (std::exchange(is_surveyed_, true) || !may_hold_filler(real_)) return real_entries_;
        auto& listed = real_entries_.emplace();
        for (auto reader = entries_of(real_, ""); reader.next();)
            if (reader.passes_cut()) listed.push_back(static_cast<Long64_t>(reader.entry()));
        if (std::ssize(listed) == real_->GetEntries()) real_entries_.reset();
        return real_entries_;
    }

    TTree*& place_;
    TTree* real_;
    std::vector<std::string> expressions_;
    Preloader preloader_;
    int tree_number_ = -1;
    bool was_read_ = false;
    mutable bool is_surveyed_ = false;
    mutable std::optional<std::vector<Long64_t>> real_entries_;
};

StandInTrees::StandInTrees(TMVA::DataSetInfo& info) {
    for (UInt_t index = 0; index < info.GetNClasses(); ++index)
        for (TTree** place : trees_of(info, index))
            trees_.push_back(std::make_unique<StandIn>(*place, expressions_of(info, index)));
}

StandInTrees::~StandInTrees() = default;

bool StandInTrees::were_read() const { return std::ranges::any_of(trees_, &StandIn::was_read); }

void refuse_filler(TMVA::DataSetInfo& info) {
    for (UInt_t index = 0; index < info.GetNClasses(); ++index)
        for (TTree** tree : trees_of(info, index)) {
            const TCut& cut = info.GetCut(static_cast<Int_t>(index));
            if (std::ranges::any_of(mentions(cut.GetTitle()), VariedSnapshot::is_mask) || !may_hold_filler(*tree))
                continue;
            std::size_t filler = 0;
            for (auto reader = entries_of(*tree, cut); reader.next();)
                filler += reader.is_filler_that_passes_cut() ? 1 : 0;
            if (filler > 0)
                refuse("the tree '{}' is a varied Snapshot, and TMVA has already read {} entries of its filler as "
                       "events. Book SABDT first, or call ReadEvents() of a hepboost::DataLoader before all else",
                       (*tree)->GetName(), filler);
        }
}

} // namespace hepboost::tmva
