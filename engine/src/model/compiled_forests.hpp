#pragma once

#include "hepboost/forest.hpp"
#include "hepboost/table.hpp"

#include <span>

namespace hepboost {

/// Forests laid out for scoring. Sums leave out the bias.
class CompiledForests {
public:
    CompiledForests(std::span<const Forest> forests) : forests_(forests) {}

    [[nodiscard]] float sum(std::size_t forest, const float* event) const {
        float total = 0;
        for (const Tree& tree : forests_[forest].trees) {
            const Node* node = tree.nodes.data();
            while (!node->is_leaf())
                node = &tree.nodes[node->left + (event[node->feature] >= node->threshold)];
            total += node->value;
        }
        return total;
    }

private:
    std::span<const Forest> forests_;
};

} // namespace hepboost
