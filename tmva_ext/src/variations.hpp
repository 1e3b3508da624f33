#pragma once

#include "event_reader.hpp"

#include <array>
#include <optional>
#include <span>

namespace hepboost::tmva {

// What the loader was told. Arrays of two hold the background and then the signal, or up and then down.

struct NominalTree {
    TTree* tree;
    double weight;
    bool is_signal;
    bool is_test; ///< Added as Types::kTesting.

    bool operator==(const NominalTree&) const = default;
};

/// One call that added a variation. Either the trees or the expressions are set.
struct Declaration {
    std::string source;
    std::string class_name = {};
    TTree* nominal_tree = nullptr;
    std::array<TTree*, 2> trees = {};
    std::array<std::optional<double>, 2> tree_weights = {};
    bool independent = false;
    std::string column = {}; ///< Empty where the expressions are weights.
    std::array<std::string, 2> expressions = {};
    bool two_sided = false; ///< Otherwise down is a copy of up.

    bool operator==(const Declaration&) const = default;
};

enum class SplitMode { random, block, alternate };

struct Input {
    std::array<std::string, 2> class_names;
    std::array<Expressions, 2> expressions;
    std::vector<NominalTree> trees;
    std::vector<Declaration> declarations;
    SplitMode split_mode = SplitMode::random;

    bool operator==(const Input&) const = default;
};

// What the trees hold. A row is a nominal event that passes the cut, whether TMVA trains or tests on it.

/// A TMVA::Event has no entry number, so it finds its row by this digest of its values.
std::uint64_t digest(bool is_signal, std::span<const float> variables, std::span<const float> spectators);

struct Row {
    std::uint64_t digest;
    float weight; ///< Before TMVA's NormMode.
    std::uint32_t tree;
};

/// Varied events without a row: they fail the cut unless varied, or are in no nominal tree.
struct Arrivals {
    std::vector<std::uint32_t> trees; ///< The nominal trees whose share of training events they take.
    bool independent = false;
    std::vector<float> features = {};
    std::vector<float> weights = {};
    std::vector<std::uint64_t> ids = {};
};

/// How one direction of a source differs from the rows. Each column has a value for every row.
struct Difference {
    std::map<int, std::vector<float>> columns;
    std::vector<float> weights; ///< Empty where none changes.
    std::vector<bool> lost;
    std::vector<Arrivals> arrivals;
};

struct Source {
    std::string name;
    std::vector<Difference> directions; ///< Up and, unless one-sided, down.
};

struct Variations {
    Input input;
    std::vector<Row> rows;
    /// The rows by digest and weight. Of rows that are alike, those that TMVA takes for training come first.
    std::vector<std::uint32_t> sorted_rows;
    std::vector<Source> sources;
};

Variations read_variations(Input input);

} // namespace hepboost::tmva
