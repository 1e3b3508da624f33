#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

class TTree;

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

/// Each varied column, without blanks, and its expression.
using Replacements = std::map<std::string, std::string>;

/// `nominal` with the columns replaced, all at once. Those that it does use are erased from `unused`.
Expressions with_replacements(Expressions nominal, Replacements given, TTree* tree, Replacements& unused);

/// The branches and variables that a variation could replace.
std::vector<std::string> column_names(const Expressions& expressions);

/// Evaluates expressions on a tree as TMVA does, but only on demand. Where variables are arrays, each element is an
/// event. Where one has no value, such as Jet_pt[1] with one jet, the entry has no event.
class EventReader {
public:
    /// `description` names the tree in errors.
    EventReader(TTree* tree, double tree_weight, Expressions expressions, std::string description);
    ~EventReader();
    EventReader(const EventReader&) = delete;
    EventReader& operator=(const EventReader&) = delete;

    /// Moves to the next event. After the last, it refuses any NaN or infinite value that was read.
    bool next();

    [[nodiscard]] std::uint64_t entry() const;
    [[nodiscard]] int instance() const;
    [[nodiscard]] std::uint64_t id();
    /// The filler of a varied Snapshot never does.
    [[nodiscard]] bool passes_cut();
    [[nodiscard]] bool is_filler_that_passes_cut();
    [[nodiscard]] float variable(std::size_t index);
    [[nodiscard]] float spectator(std::size_t index);
    [[nodiscard]] float weight();

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace hepboost::tmva
