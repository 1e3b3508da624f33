#include "event_reader.hpp"

#include "errors.hpp"
#include "varied_snapshot.hpp"

#include <TError.h>
#include <TLeaf.h>
#include <TTree.h>
#include <TTreeFormula.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

namespace hepboost::tmva {
namespace {

/// A name in an expression, such as `jet.pt` in `2*jet.pt[0]`, and the subscripts that follow it.
struct Mention {
    std::string name;
    std::string subscripts;
};

/// Rewrites each mention of a branch or alias. Numbers, strings and the names of functions stay as they are.
std::string rewrite(const std::string& expression, const auto& rewritten) {
    const auto is_in_name = [](unsigned char letter) {
        return std::isalnum(letter) || letter == '_' || letter == '.' || letter == '$';
    };
    std::string result;
    for (auto at = expression.begin(), end = expression.end(); at != end;) {
        const auto start = at;
        if (!is_in_name(*at)) {
            if (*at == '"') at = std::find(at + 1, end - 1, '"');
            result.append(start, at = std::min(at + 1, end));
            continue;
        }
        const auto name_end = at = std::find_if_not(at, end, is_in_name);
        for (int depth = 0; at != end && (depth > 0 || *at == '['); ++at)
            depth += (*at == '[') - (*at == ']');
        const bool is_column = (std::isalpha(static_cast<unsigned char>(*start)) || *start == '_') &&
                               *(name_end - 1) != '$' && (name_end == end || (*name_end != '(' && *name_end != ':'));
        result += is_column ? rewritten(Mention{{start, name_end}, {name_end, at}}) : std::string(start, at);
    }
    return result;
}

/// Null where the expression is not valid on the tree.
std::unique_ptr<TTreeFormula> compile(const std::string& expression, TTree* tree) {
    const int level = std::exchange(gErrorIgnoreLevel, kFatal);
    auto formula = std::make_unique<TTreeFormula>("hepboost", expression.c_str(), tree);
    gErrorIgnoreLevel = level;
    return formula->GetNdim() > 0 ? std::move(formula) : nullptr;
}

/// The names that the variables, the cut and the weight mention.
std::vector<std::string> mentions(const Expressions& expressions) {
    std::string all = expressions.cut + " " + expressions.weight;
    for (const auto& variable : expressions.variables)
        all += " " + variable.expression;
    std::vector<std::string> names;
    rewrite(all, [&](const Mention& mention) { return names.emplace_back(mention.name); });
    return names;
}

std::string substitute(const std::string& expression, const Replacements& replacements, TTree* tree,
                       Replacements& unused, int aliases_left = 64) {
    return rewrite(expression, [&](const Mention& mention) -> std::string {
        const auto whole = mention.name + without_blanks(mention.subscripts);
        if (const auto found = replacements.find(whole); found != replacements.end()) {
            unused.erase(whole);
            return "(" + found->second + ")";
        }
        std::string meaning;
        if (const auto found = replacements.find(mention.name); found != replacements.end()) {
            unused.erase(mention.name);
            meaning = found->second;
        } else if (const char* alias = tree->GetAlias(mention.name.c_str()); alias && aliases_left > 0) {
            meaning = substitute(alias, replacements, tree, unused, aliases_left - 1);
            if (meaning == alias) meaning.clear();
        }
        const auto subscripts = substitute(mention.subscripts, replacements, tree, unused, aliases_left);
        if (meaning.empty()) return mention.name + subscripts;
        // A formula cannot be subscripted, but its arrays can: Jet_pt[0] becomes (Jet_pt[0]*scale).
        return "(" +
               rewrite(meaning,
                       [&](const Mention& inner) {
                           const auto formula = inner.subscripts.empty() ? compile(inner.name, tree) : nullptr;
                           return inner.name +
                                  (formula && formula->GetMultiplicity() != 0 ? subscripts : inner.subscripts);
                       }) +
               ")";
    });
}

Expressions replace(Expressions nominal, const Replacements& given, TTree* tree, Replacements& unused) {
    const auto vary = [&](std::string& expression) { expression = substitute(expression, given, tree, unused); };
    for (auto& variable : nominal.variables) {
        auto whole = given.find(without_blanks(variable.expression));
        if (whole == given.end()) whole = given.find(without_blanks(variable.label));
        if (whole == given.end()) {
            vary(variable.expression);
        } else {
            unused.erase(whole->first);
            variable.expression = whole->second;
        }
    }
    vary(nominal.cut);
    vary(nominal.weight);
    return nominal;
}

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

std::string without_blanks(std::string text) {
    std::erase_if(text, [](unsigned char letter) { return std::isspace(letter); });
    return text;
}

TTree* first_tree(TTree* tree) { return tree->LoadTree(0) >= 0 ? tree->GetTree() : nullptr; }

Expressions with_replacements(Expressions nominal, Replacements given, TTree* tree, Replacements& unused) {
    tree = first_tree(tree);
    if (!tree) return nominal;
    // A cut on a Snapshot's mask holds only for the nominal events. The reader finds the bit for the varied ones.
    for (const auto& name : mentions(nominal))
        if (VariedSnapshot::is_mask(name)) given.emplace(name, "1");
    // An event that passes only when varied has filler in the nominal copy of every column that varies.
    given.merge(VariedSnapshot(tree).varied_with(mentions(replace(nominal, given, tree, unused))));
    return replace(std::move(nominal), given, tree, unused);
}

std::vector<std::string> column_names(const Expressions& expressions) {
    auto names = mentions(expressions);
    for (const auto& variable : expressions.variables)
        names.push_back(variable.label);
    return names;
}

struct EventReader::State {
    TTree* tree;
    float tree_weight;
    Expressions expressions;
    std::string description;

    enum Place : std::size_t { validity, cut, weight, id, first_variable };
    std::vector<Formula> formulas = {};
    std::vector<TTreeFormula*> arrays = {}; ///< The variables that may have any number of values.
    std::vector<TBranch*> switched_off = {};
    Long64_t entries = 0;
    Long64_t entry = -1;
    int tree_number = -1;
    int instance = 0;
    int instances = 0;

    [[noreturn]] void refuse_formula(const Formula& formula) const {
        TTree* current = tree->GetTree();
        rewrite(formula.expression, [&](const Mention& mention) {
            if (!compile(mention.name, current))
                refuse_unknown(
                    std::format("branch in the {} '{}' of {}", formula.role, formula.expression, description),
                    mention.name, branch_names(current));
            return mention.name;
        });
        refuse("the {} '{}' is no valid expression on {}", formula.role, formula.expression, description);
    }

    void load() {
        if (tree->LoadTree(entry) < 0) refuse("cannot read entry {} of {}", entry, description);
        if (std::exchange(tree_number, tree->GetTreeNumber()) == tree->GetTreeNumber()) return;
        // On a branch that the user has switched off, a formula would return stale values.
        switched_off.clear();
        for (auto* leaf : TRangeDynCast<TLeaf>(tree->GetTree()->GetListOfLeaves()))
            if (leaf->GetBranch()->TestBit(kDoNotProcess)) switched_off.push_back(leaf->GetBranch());
        tree->GetTree()->SetBranchStatus("*", true);
        tree->GetTree()->ResetBranchAddresses();
        formulas[validity] = {VariedSnapshot(tree->GetTree()).validity(mentions(expressions)), "mask"};
        for (auto& formula : formulas) {
            if (formula.expression.empty()) continue;
            formula.compiled = compile(formula.expression, tree->GetTree());
            if (!formula.compiled) refuse_formula(formula);
        }
        arrays.clear();
        for (std::size_t k = 0; k < expressions.variables.size(); ++k) {
            auto* formula = formulas[first_variable + k].compiled.get();
            if (expressions.variables[k].element < 0 && formula->GetMultiplicity() != 0) arrays.push_back(formula);
        }
    }

    [[nodiscard]] bool is_filler() const {
        const auto& formula = formulas[validity].compiled;
        return formula && formula->GetNdata() == 1 && formula->EvalInstance64(0) == 0;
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
    state.formulas.emplace_back(); // The validity, which depends on the file.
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
        state.instances = state.is_filler() ? 1 : state.count_instances();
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
    return !state_->is_filler() && (!formula.compiled || formula.counted(formula.evaluate(state_->instance)) >= 0.5);
}

bool EventReader::is_filler_that_passes_cut() {
    const auto& formula = state_->formulas[State::cut];
    return state_->is_filler() && (!formula.compiled || !(formula.evaluate(state_->instance) < 0.5));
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
