#include "event_reader.hpp"

#include "errors.hpp"
#include "varied_snapshot.hpp"

#include <TLeaf.h>
#include <TTree.h>
#include <TTreeFormula.h>

#include <cmath>
#include <utility>

namespace hepboost::tmva {
namespace {

std::vector<std::string> branch_names(TTree* tree) {
    std::vector<std::string> names;
    for (auto* leaf : TRangeDynCast<TLeaf>(tree->GetListOfLeaves()))
        names.emplace_back(leaf->GetName());
    return names;
}

struct Formula {
    std::string expression;
    std::string_view role;
    std::unique_ptr<TTreeFormula> compiled = nullptr;
    std::size_t not_finite = 0;

    double evaluate(int instance) const {
        const bool is_single = compiled->GetNdata() == 1;
        const double first = compiled->EvalInstance(0); // Only this instance is sure to load the branches.
        return is_single || instance == 0 ? first : compiled->EvalInstance(instance);
    }

    float counted(float value) {
        not_finite += std::isfinite(value) ? 0 : 1;
        return value;
    }
};

} // namespace

struct EventReader::State {
    TTree* tree;
    float tree_weight;
    Expressions expressions;
    std::string description;

    enum Place : std::size_t { cut, weight, id, first_variable };
    std::vector<Formula> formulas = {};
    std::vector<TTreeFormula*> arrays = {}; ///< The variables that may have any number of values.
    std::vector<TBranch*> switched_off = {};
    Preloader preloader = {};
    FillerTest filler_test = {};
    bool is_filler = false;
    Long64_t entries = 0;
    Long64_t entry = -1;
    int tree_number = -1;
    int instance = 0;
    int instances = 0;

    [[noreturn]] void refuse_formula(const Formula& formula) const {
        TTree* current = tree->GetTree();
        for (const auto& name : mentions(formula.expression))
            if (!compile(name, current))
                refuse_unknown(
                    std::format("branch in the {} '{}' of {}", formula.role, formula.expression, description), name,
                    branch_names(current));
        refuse("the {} '{}' is no valid expression on {}", formula.role, formula.expression, description);
    }

    void load() {
        if (tree->LoadTree(entry) < 0) refuse("cannot read entry {} of {}", entry, description);
        if (std::exchange(tree_number, tree->GetTreeNumber()) != tree->GetTreeNumber()) open_file();
        is_filler = filler_test.is_filler();
        preloader.load();
    }

    void open_file() {
        // On a branch that the user has switched off, a formula would return stale values.
        switched_off.clear();
        for (auto* leaf : TRangeDynCast<TLeaf>(tree->GetTree()->GetListOfLeaves()))
            if (leaf->GetBranch()->TestBit(kDoNotProcess)) switched_off.push_back(leaf->GetBranch());
        tree->GetTree()->SetBranchStatus("*", true);
        tree->GetTree()->ResetBranchAddresses();
        filler_test = VariedSnapshot(tree->GetTree()).filler_test(mentions(expressions));
        preloader = {};
        for (auto& formula : formulas) {
            if (formula.expression.empty()) continue;
            formula.compiled = compile(formula.expression, tree->GetTree());
            if (!formula.compiled) refuse_formula(formula);
            preloader.add(formula.expression, tree->GetTree());
        }
        arrays.clear();
        for (std::size_t k = 0; k < expressions.variables.size(); ++k) {
            auto* formula = formulas[first_variable + k].compiled.get();
            if (expressions.variables[k].element < 0 && formula->GetMultiplicity() != 0) arrays.push_back(formula);
        }
    }

    [[nodiscard]] int count_instances() const {
        int count = 1;
        for (auto* formula : arrays) {
            const int length = formula->GetNdata();
            if (length != 1 && count != 1 && length != count)
                refuse("the variables are arrays of different lengths in entry {} of {}", entry, description);
            if (length != 1) count = length;
        }
        return count;
    }
};

EventReader::EventReader(TTree* tree, double tree_weight, Expressions expressions, std::string description)
    : state_(new State{tree, static_cast<float>(tree_weight), std::move(expressions), std::move(description)}) {
    auto& state = *state_;
    state.formulas.push_back({state.expressions.cut, "cut"});
    state.formulas.push_back({state.expressions.weight, "weight"});
    state.formulas.push_back({state.expressions.id, "event id"});
    for (const auto& variable : state.expressions.variables)
        state.formulas.push_back({variable.expression, "variable"});
    for (const auto& spectator : state.expressions.spectators)
        state.formulas.push_back({spectator, "spectator"});
    state.entries = tree->GetEntries();
    if (state.entries == 0) refuse("{} has no entries", state.description);
}

EventReader::~EventReader() {
    // TMVA reads every branch that is on, used or not, so users of wide trees rely on these staying off.
    if (state_->tree->GetTreeNumber() != state_->tree_number) return; // A chain has closed that file.
    for (auto* branch : state_->switched_off)
        branch->SetBit(kDoNotProcess);
}

bool EventReader::next() {
    auto& state = *state_;
    if (++state.instance < state.instances) return true;
    state.instance = 0;
    while (++state.entry < state.entries) {
        state.load();
        state.instances = state.is_filler ? 1 : state.count_instances();
        if (state.instances > 0) return true;
    }
    for (const auto& formula : state.formulas)
        if (formula.not_finite > 0)
            refuse("the {} '{}' is NaN or infinite for {} events of {}", formula.role, formula.expression,
                   formula.not_finite, state.description);
    return false;
}

std::uint64_t EventReader::entry() const { return state_->entry; }

int EventReader::instance() const { return state_->instance; }

std::uint64_t EventReader::id() {
    auto& formula = *state_->formulas[State::id].compiled;
    if (formula.GetNdata() != 1)
        refuse("the event id '{}' is not one number in entry {} of {}", state_->expressions.id, state_->entry,
               state_->description);
    return formula.EvalInstance64(0);
}

bool EventReader::passes_cut() {
    auto& formula = state_->formulas[State::cut];
    return !state_->is_filler && (!formula.compiled || formula.counted(formula.evaluate(state_->instance)) >= 0.5);
}

bool EventReader::is_filler_that_passes_cut() {
    const auto& formula = state_->formulas[State::cut];
    return state_->is_filler && (!formula.compiled || !(formula.evaluate(state_->instance) < 0.5));
}

float EventReader::variable(std::size_t index) {
    auto& formula = state_->formulas[State::first_variable + index];
    const int element = state_->expressions.variables[index].element;
    return formula.counted(formula.evaluate(element < 0 ? state_->instance : element));
}

float EventReader::spectator(std::size_t index) {
    auto& formula = state_->formulas[State::first_variable + state_->expressions.variables.size() + index];
    return formula.counted(formula.evaluate(state_->instance));
}

float EventReader::weight() {
    auto& formula = state_->formulas[State::weight];
    return formula.counted(state_->tree_weight * (formula.compiled ? formula.evaluate(state_->instance) : 1.0));
}

} // namespace hepboost::tmva
