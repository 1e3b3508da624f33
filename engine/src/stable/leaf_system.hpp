#pragma once

#include "hepboost/forest.hpp"

#include <vector>

namespace hepboost {

/// The Gauss-Newton equations for a tree's leaf values, which StableBDT's penalties couple.
class LeafSystem {
public:
    explicit LeafSystem(const Tree& tree);

    [[nodiscard]] std::size_t size() const { return nodes_.size(); }
    [[nodiscard]] std::size_t node_of(std::size_t leaf) const { return nodes_[leaf]; }
    double& curvature(std::size_t row, std::size_t column) { return matrix_[row * size() + column]; }

    /// The step for each leaf, given minus the gradient. The matrix must be symmetric; it is used up.
    std::vector<double> solve(std::vector<double> pulls);

private:
    std::vector<std::size_t> nodes_;
    std::vector<double> matrix_;
};

} // namespace hepboost
