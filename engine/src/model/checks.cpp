#include "model/checks.hpp"

#include <algorithm>
#include <cmath>

namespace hepboost {
namespace {

bool all_finite(const std::vector<double>& values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// Returns the largest size of a leaf's value.
float check_tree(const Tree& tree, std::size_t columns) {
    const auto size = std::ssize(tree.nodes);
    require(size > 0, "a tree has no nodes");
    std::vector<int> depths(size, 0); // The root's is 1, so 0 marks a node that nothing points to.
    depths[0] = 1;
    float largest = 0;
    for (std::ptrdiff_t index = 0; index < size; ++index) {
        const Node& node = tree.nodes[index];
        require(depths[index] > 0, "a tree has a node without a parent");
        if (node.is_leaf()) {
            require(std::isfinite(node.value), "a leaf's value is not finite");
            largest = std::max(largest, std::abs(node.value));
            continue;
        }
        require(static_cast<std::size_t>(node.feature) < columns, "a node cuts on a feature that the model lacks");
        require(!std::isnan(node.threshold), "a threshold is not a number");
        require(node.left > index && node.left < size - 1, "a node's children must follow it within its tree");
        require(depths[node.left] == 0 && depths[node.left + 1] == 0, "a tree has a node with two parents");
        require(depths[index] <= deepest_tree, "a tree is deeper than the limit of 256 levels");
        depths[node.left] = depths[node.left + 1] = depths[index] + 1;
    }
    return largest;
}

void check_forest(const Forest& forest, std::size_t columns) {
    require(std::isfinite(forest.bias), "a forest's bias is not finite");
    double largest_sum = 0;
    for (const Tree& tree : forest.trees)
        largest_sum += check_tree(tree, columns);
    require(largest_sum < 1e38, "a forest's leaves are too large to add up in single precision");
}

void check_kind(const TreeSum& sum, const Model::Definition&, std::size_t columns) {
    check_forest(sum.forest, columns);
    require(sum.lowest <= sum.highest && sum.lowest < HUGE_VAL && sum.highest > -HUGE_VAL,
            "the limits of the score leave no value");
    require(sum.tree_weights.size() == (sum.votes == Votes::none ? 0 : sum.forest.trees.size()),
            "an AdaBoost forest needs one weight per tree, and other forests have none");
    require(all_finite(sum.tree_weights), "a tree's weight is not finite");
    require(sum.votes == Votes::none || sum.link == Link::logistic, "an AdaBoost forest needs the logistic link");
}

void check_kind(const Committee& committee, const Model::Definition&, std::size_t columns) {
    const std::size_t size = committee.forests.size();
    require(size > 0 && committee.cuts.size() == size && committee.widths.size() == size,
            "a committee needs at least one forest, and a cut and a width for each");
    require(all_finite(committee.widths) && std::ranges::min(committee.widths) >= 0,
            "a committee's widths must be finite and not negative");
    require(all_finite(committee.cuts), "a committee's cut is not finite");
    for (const Forest& forest : committee.forests)
        check_forest(forest, columns);
}

void check_kind(const Grid& grid, const Model::Definition&, std::size_t columns) {
    require(grid.edges.size() == columns, "a grid needs a list of edges for each feature");
    double cells = 1;
    for (const auto& edges : grid.edges) {
        require(std::ranges::none_of(edges, [](float edge) { return std::isnan(edge); }) &&
                    std::ranges::is_sorted(edges),
                "a grid's edges must be numbers in rising order");
        cells *= static_cast<double>(edges.size() + 1);
    }
    require(cells == static_cast<double>(grid.values.size()), "a grid needs one value per cell");
    require(all_finite(grid.values), "a grid's value is not finite");
}

void check_kind(const Folds& folds, const Model::Definition& definition, std::size_t) {
    require(!folds.members.empty(), "a k-fold model has no members");
    const Model::Kind& first = folds.members.front().definition().kind;
    for (const Model& member : folds.members) {
        const Model::Kind& kind = member.definition().kind;
        require(!member.needs_event_id(), "a member of a k-fold model cannot be a k-fold model");
        require(member.features() == definition.features, "the members of a k-fold model must share their features");
        const auto* sum = std::get_if<TreeSum>(&kind);
        require(kind.index() == first.index() && (!sum || sum->link == std::get<TreeSum>(first).link),
                "the members of a k-fold model must be of one kind");
    }
}

} // namespace

void check(const Model::Definition& definition) {
    require(!definition.features.empty(), "a model needs at least one feature");
    require(definition.features.size() <= most_features, "the model has more than the limit of 100,000 features");
    const std::size_t columns = definition.features.size();
    std::visit([&](const auto& kind) { check_kind(kind, definition, columns); }, definition.kind);
}

void check_file_size(std::size_t bytes) {
    require(bytes <= Model::most_file_bytes, "the model file is larger than the limit of 256 MiB");
}

} // namespace hepboost
