#include "model/checks.hpp"

#include "model/transforming.hpp"

namespace hepboost {
namespace {

constexpr std::size_t most_features = 100'000;
constexpr std::size_t most_forests = 100'000;
constexpr std::size_t most_folds = 1000;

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
        require(depths[index] <= deepest_tree, "a tree is deeper than the limit of 200 levels");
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

void check_forests(const std::vector<Forest>& forests, std::size_t columns) {
    require(!forests.empty(), "the model has no forests");
    require(forests.size() <= most_forests, "the model has more than the limit of 100,000 forests");
    for (const Forest& forest : forests)
        check_forest(forest, columns);
}

void check_kind(const Committee& committee, const Model::Definition&, std::size_t columns) {
    check_forests(committee.forests, columns);
    require(committee.width >= 0 && committee.width < 1e38, "a committee's width must be finite and not negative");
}

void check_kind(const Multiclass& multiclass, const Model::Definition&, std::size_t columns) {
    check_forests(multiclass.forests, columns);
    require(multiclass.classes.size() > 1 && multiclass.classes.size() == multiclass.forests.size(),
            "a multiclass model needs at least two classes, and one forest for each");
}

void check_kind(const Median& median, const Model::Definition&, std::size_t columns) {
    check_forests(median.forests, columns);
    require(median.weights.size() == median.forests.size() && all_finite(median.weights),
            "a median needs one finite weight per forest");
}

void check_kind(const Folds& folds, const Model::Definition& definition, std::size_t) {
    require(!folds.members.empty(), "a k-fold model has no members");
    require(folds.members.size() <= most_folds, "the model has more than the limit of 1,000 folds");
    require(definition.transforms.empty(), "a k-fold model has no transforms of its own");
    const Model& first = folds.members.front();
    for (const Model& member : folds.members) {
        require(!member.needs_event_id(), "a member of a k-fold model cannot be a k-fold model");
        require(member.features() == definition.features, "the members of a k-fold model must share their features");
        require(member.definition().kind.index() == first.definition().kind.index() &&
                    member.quantity() == first.quantity() &&
                    member.width(Output::prediction) == first.width(Output::prediction),
                "the members of a k-fold model must be of one kind");
    }
}

} // namespace

std::size_t check(const Model::Definition& definition) {
    require(!definition.features.empty(), "a model needs at least one feature");
    require(definition.features.size() <= most_features, "the model has more than the limit of 100,000 features");
    std::size_t columns = definition.features.size();
    for (const Transform& transform : definition.transforms)
        columns = check(transform, columns);
    std::visit([&](const auto& kind) { check_kind(kind, definition, columns); }, definition.kind);
    return columns;
}

void check_file_size(std::size_t bytes) {
    require(bytes <= Model::most_file_bytes, "the model file is larger than the limit of 256 MiB");
}

} // namespace hepboost
