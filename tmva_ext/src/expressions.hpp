#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

class TBranch;
class TTree;
class TTreeFormula;

namespace hepboost::tmva {

struct Variable {
    std::string label;
    std::string expression;
    int element = -1; ///< Its place in an array that AddVariablesArray declared.

    bool operator==(const Variable&) const = default;
};

/// What TMVA evaluates for the events of a class. The cut, the weight and the id may be empty.
struct Expressions {
    std::vector<Variable> variables;
    std::vector<std::string> spectators;
    std::string cut;
    std::string weight;
    std::string id;

    bool operator==(const Expressions&) const = default;
};

std::string without_blanks(std::string text);

/// The tree that holds the branches, which for a chain is that of its first file. Null where it has no entries.
TTree* first_tree(TTree* tree);

/// Null where the expression is not valid on the tree.
std::unique_ptr<TTreeFormula> compile(const std::string& expression, TTree* tree);

/// The branches and aliases that an expression names. For Expressions, those of the variables, the cut and the weight.
std::vector<std::string> mentions(const std::string& expression);
std::vector<std::string> mentions(const Expressions& expressions);

/// A formula loads its branches at the first element of an array, and so misses those that `?:` or Alt$ reaches only
/// at a later one. This loads the branches of such expressions.
class Preloader {
public:
    /// `tree` is no chain.
    void add(const std::string& expression, TTree* tree);
    /// After LoadTree.
    void load() const;

private:
    std::vector<TBranch*> branches_;
};

/// Each varied column, without blanks, and its expression.
using Replacements = std::map<std::string, std::string>;

/// `nominal` with the columns replaced, all at once. Those that it does use are erased from `unused`.
Expressions with_replacements(Expressions nominal, Replacements given, TTree* tree, Replacements& unused);

/// The branches and variables that a variation could replace.
std::vector<std::string> column_names(const Expressions& expressions);

} // namespace hepboost::tmva
