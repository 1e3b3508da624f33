#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace hepboost {

/// An event goes right where `x[feature] >= threshold`, and otherwise left. So NaN goes left, and a threshold of
/// minus infinity separates absent from present values.
struct Node {
    std::int32_t feature = -1; ///< Negative in a leaf.
    float threshold = 0;
    std::int32_t left = 0; ///< The right child is `left + 1`. Children come after their parent.
    float value = 0;       ///< What a leaf adds to the score.

    [[nodiscard]] bool is_leaf() const { return feature < 0; }
};

struct Tree {
    std::vector<Node> nodes; ///< The root comes first.
};

/// The score is `bias` plus one leaf value per tree.
struct Forest {
    std::vector<Tree> trees;
    double bias = 0;

    [[nodiscard]] bool has_split() const {
        return std::ranges::any_of(trees, [](const Tree& tree) { return !tree.nodes[0].is_leaf(); });
    }
};

} // namespace hepboost
