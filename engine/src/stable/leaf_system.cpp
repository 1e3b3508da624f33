#include "stable/leaf_system.hpp"

namespace hepboost {

LeafSystem::LeafSystem(const Tree& tree) {
    for (std::size_t index = 0; index < tree.nodes.size(); ++index)
        if (tree.nodes[index].is_leaf()) nodes_.push_back(index);
    matrix_.resize(size() * size());
}

// Gaussian elimination, which needs no pivoting on a positive definite matrix.
std::vector<double> LeafSystem::solve(std::vector<double> pulls) {
    for (std::size_t pivot = 0; pivot < size(); ++pivot)
        for (std::size_t row = pivot + 1; row < size() && curvature(pivot, pivot) > 0; ++row) {
            const double ratio = curvature(pivot, row) / curvature(pivot, pivot);
            for (std::size_t column = row; column < size(); ++column)
                curvature(row, column) -= ratio * curvature(pivot, column);
            pulls[row] -= ratio * pulls[pivot];
        }
    for (std::size_t row = size(); row-- > 0;) {
        for (std::size_t column = row + 1; column < size(); ++column)
            pulls[row] -= curvature(row, column) * pulls[column];
        pulls[row] = curvature(row, row) > 0 ? pulls[row] / curvature(row, row) : 0;
    }
    return pulls;
}

} // namespace hepboost
