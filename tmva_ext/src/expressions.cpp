#include "expressions.hpp"

#include "varied_snapshot.hpp"

#include <TError.h>
#include <TLeaf.h>
#include <TTree.h>
#include <TTreeFormula.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

namespace hepboost::tmva {
namespace {

/// A name in an expression, such as `jet.pt` in `2*jet.pt[0]`, and the subscripts that follow it.
struct Mention {
    std::string name;
    std::string subscripts;
};

bool is_in_name(unsigned char letter) {
    return std::isalnum(letter) || letter == '_' || letter == '.' || letter == '$';
}

/// Rewrites each mention of a branch or alias. Numbers, strings and the names of functions stay as they are.
std::string rewrite(const std::string& expression, const auto& rewritten) {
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
        const std::string_view rest(name_end, end);
        const bool is_column = (std::isalpha(static_cast<unsigned char>(*start)) || *start == '_') &&
                               *(name_end - 1) != '$' && !rest.starts_with('(') && !rest.starts_with("::");
        result += is_column ? rewritten(Mention{{start, name_end}, {name_end, at}}) : std::string(start, at);
    }
    return result;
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

/// Replaces the `given` columns, and those of `following` unless an expression names the varied copy itself.
Expressions replace(Expressions nominal, const Replacements& given, const Replacements& following, TTree* tree,
                    Replacements& unused) {
    const auto vary = [&](std::string& expression) {
        const auto named = mentions(expression);
        Replacements all = given;
        for (const auto& replacement : following)
            if (std::ranges::count(named, replacement.second) == 0) all.insert(replacement);
        expression = substitute(expression, all, tree, unused);
    };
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

/// Adds every word of `text` and of its aliases, also those of methods and subscripts. Returns whether one has a
/// choice.
bool collect_words(const std::string& text, TTree* tree, std::set<std::string>& words) {
    bool has_choice = text.find_first_of("?$") != std::string::npos;
    for (auto start = text.begin(), end = start; (start = std::find_if(end, text.end(), is_in_name)) != text.end();) {
        const auto [word, is_new] = words.emplace(start, end = std::find_if_not(start, text.end(), is_in_name));
        if (const char* alias = is_new ? tree->GetAlias(word->c_str()) : nullptr)
            has_choice |= collect_words(alias, tree, words);
    }
    return has_choice;
}

/// The branch of the longest start of `word` that has one: for `jet.Pt` that of `jet`.
TBranch* branch_of(std::string word, TTree* tree) {
    for (auto end = word.size(); end != std::string::npos; end = word.rfind('.')) {
        word.resize(end);
        if (TBranch* branch = tree->FindBranch(word.c_str())) return branch;
        if (const TLeaf* leaf = tree->FindLeaf(word.c_str())) return leaf->GetBranch();
    }
    return nullptr;
}

} // namespace

std::string without_blanks(std::string text) {
    std::erase_if(text, [](unsigned char letter) { return std::isspace(letter); });
    return text;
}

TTree* first_tree(TTree* tree) { return tree->LoadTree(0) >= 0 ? tree->GetTree() : nullptr; }

std::unique_ptr<TTreeFormula> compile(const std::string& expression, TTree* tree) {
    const int level = std::exchange(gErrorIgnoreLevel, kFatal);
    auto formula = std::make_unique<TTreeFormula>("hepboost", expression.c_str(), tree);
    gErrorIgnoreLevel = level;
    return formula->GetNdim() > 0 ? std::move(formula) : nullptr;
}

std::vector<std::string> mentions(const std::string& expression) {
    std::vector<std::string> names;
    rewrite(expression, [&](const Mention& mention) { return names.emplace_back(mention.name); });
    return names;
}

std::vector<std::string> mentions(const Expressions& expressions) {
    std::string all = expressions.cut + " " + expressions.weight;
    for (const auto& variable : expressions.variables)
        all += " " + variable.expression;
    return mentions(all);
}

void Preloader::add(const std::string& expression, TTree* tree) {
    std::set<std::string> words;
    if (!collect_words(expression, tree, words)) return;
    for (const auto& word : words)
        if (TBranch* branch = branch_of(word, tree); branch && std::ranges::count(branches_, branch) == 0)
            branches_.push_back(branch);
}

void Preloader::load() const {
    for (TBranch* branch : branches_)
        branch->GetEntry(branch->GetTree()->GetReadEntry());
}

Expressions with_replacements(Expressions nominal, Replacements given, TTree* tree, Replacements& unused) {
    tree = first_tree(tree);
    if (!tree) return nominal;
    // A cut on a Snapshot's mask holds only for the nominal events. The reader finds the bit for the varied ones.
    for (const auto& name : mentions(nominal))
        if (VariedSnapshot::is_mask(name)) given.emplace(name, "1");
    // An event that passes only when varied has filler in the nominal copy of every column that varies.
    const auto following = VariedSnapshot(tree).varied_with(mentions(replace(nominal, given, {}, tree, unused)));
    return replace(std::move(nominal), given, following, tree, unused);
}

std::vector<std::string> column_names(const Expressions& expressions) {
    auto names = mentions(expressions);
    for (const auto& variable : expressions.variables)
        names.push_back(variable.label);
    return names;
}

} // namespace hepboost::tmva
