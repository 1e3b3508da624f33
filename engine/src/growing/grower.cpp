#include "hepboost/grower.hpp"

#include "growing/routing.hpp"
#include "growing/tree_builder.hpp"
#include "require.hpp"

#include <cmath>

namespace hepboost {
namespace {

TreeSettings checked(const TreeSettings& settings) {
    require(settings.max_depth >= 1 && settings.max_depth <= TreeSettings::deepest, "the depth must be from 1 to ",
            TreeSettings::deepest, ", not ", settings.max_depth);
    require(settings.min_leaf_events >= 0 && settings.min_leaf_weight >= 0, "a leaf's least size must not be negative");
    require(settings.l2 >= 0 && std::isfinite(settings.l2), "the L2 penalty must be finite and not negative");
    const double largest_fraction = settings.with_replacement ? 100 : 1;
    require(settings.row_fraction > 0 && settings.row_fraction <= largest_fraction,
            "the share of events drawn for each tree must be above 0 and at most ", largest_fraction, ", not ",
            settings.row_fraction);
    require(settings.features_per_node >= 0, "the number of features drawn for each node must not be negative");
    require(settings.split_sample.value_or(0) >= 0, "the size of the sample for splits must not be negative");
    return settings;
}

} // namespace

struct Grower::State {
    State(const BinnedTable& table, const TreeSettings& settings, ThreadPool& pool)
        : table(table), pool(pool), columns(columns_of(table)), sampler(settings, pool), entries(table, pool),
          builder(table.binning(), entries, settings, pool), leaves(table.rows()) {}

    void check(const Tree& tree) const {
        require(tree.nodes.size() == last_tree_size, "this is not the tree that was grown last");
    }

    const BinnedTable& table;
    ThreadPool& pool;
    Columns columns;
    Sampler sampler;
    Entries entries;
    TreeBuilder builder;
    std::vector<std::uint16_t> leaves;
    std::span<const float> draws;
    std::size_t last_tree_size = 0;
};

Grower::Grower(const BinnedTable& table, const TreeSettings& settings, ThreadPool& pool)
    : state_(std::make_unique<State>(table, checked(settings), pool)) {}

Grower::~Grower() = default;

GrownTree Grower::grow(std::span<const float> first, std::span<const float> second, SplitAdviser* adviser) {
    const std::size_t events = state_->leaves.size();
    require(first.size() == events && second.size() == events, "both values are needed for each of ", events,
            " events");
    return grow(first, second, state_->sampler.next(first, second), adviser);
}

GrownTree Grower::grow(std::span<const float> first, std::span<const float> second, const Selection& selection,
                       SplitAdviser* adviser) {
    State& state = *state_;
    state.entries.load(first, second, selection);
    GrownTree grown = state.builder.build(selection, adviser);
    state.draws = selection.draws;
    state.last_tree_size = grown.tree.nodes.size();
    find_leaves(grown.tree, state.table.binning(), state.columns, state.leaves, state.pool);
    if (selection.is_thinned) {
        const auto exact = sum_by_node(grown.tree, first, second);
        for (std::size_t index = 0; index < exact.size(); ++index) {
            grown.statistics[index].first = exact[index].first;
            grown.statistics[index].second = exact[index].second;
        }
    }
    return grown;
}

std::span<const std::uint16_t> Grower::leaves() const { return state_->leaves; }

std::vector<NodeStatistics> Grower::sum_by_node(const Tree& tree, std::span<const float> first,
                                                std::span<const float> second) const {
    state_->check(tree);
    return hepboost::sum_by_node(tree, state_->leaves, first, second, state_->draws, state_->pool);
}

void Grower::add_leaf_values(const Tree& tree, std::span<float> scores) const {
    state_->check(tree);
    add_by_leaf(tree, state_->leaves, scores, state_->pool);
}

} // namespace hepboost
