#include "growing/routing.hpp"

#include "growing/sums.hpp"
#include "require.hpp"

#include <algorithm>

namespace hepboost {

void find_leaves(const Tree& tree, const Binning& binning, const Columns& columns, std::span<std::uint16_t> leaves,
                 ThreadPool& pool) {
    std::vector<Junction> junctions;
    std::vector<int> depths(tree.nodes.size());
    for (const Node& node : tree.nodes) {
        const auto index = static_cast<std::uint32_t>(junctions.size());
        if (node.is_leaf()) {
            junctions.push_back({columns[0], Binning::most_bins, index});
            continue;
        }
        const auto& thresholds = binning.thresholds.at(node.feature);
        const auto bin = std::ranges::upper_bound(thresholds, node.threshold) - thresholds.begin();
        junctions.push_back(
            {columns[node.feature], static_cast<std::uint32_t>(bin), static_cast<std::uint32_t>(node.left)});
        depths.at(node.left) = depths.at(node.left + 1) = depths[index] + 1;
    }
    const int depth = std::ranges::max(depths);
    pool.for_blocks(leaves.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        routing_kernels().find_leaves(leaves.data(), begin, end, junctions.data(), junctions.size(), depth);
    });
}

void add_by_leaf(const Tree& tree, std::span<const std::uint16_t> leaves, std::span<float> scores, ThreadPool& pool) {
    require(scores.size() == leaves.size(), "there are ", scores.size(), " scores for ", leaves.size(), " events");
    std::vector<float> values(tree.nodes.size());
    std::ranges::transform(tree.nodes, values.begin(), &Node::value);
    pool.for_blocks(leaves.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        routing_kernels().add_by_leaf(&scores[begin], &leaves[begin], end - begin, values.data(), values.size());
    });
}

void add_leaf_values(const Tree& tree, const BinnedTable& table, std::span<float> scores, ThreadPool& pool) {
    std::vector<std::uint16_t> leaves(table.rows());
    find_leaves(tree, table.binning(), columns_of(table), leaves, pool);
    add_by_leaf(tree, leaves, scores, pool);
}

std::vector<NodeStatistics> sum_by_node(const Tree& tree, std::span<const std::uint16_t> leaves,
                                        std::span<const float> first, std::span<const float> second,
                                        std::span<const float> draws, ThreadPool& pool) {
    const std::size_t nodes = tree.nodes.size(), events = leaves.size();
    require(first.size() == events && second.size() == events, "both values are needed for each of ", events,
            " events");
    std::vector<double> sums(2 * nodes);
    sum_parts(pool, events, sums, [&](double* part, std::size_t begin, std::size_t end) {
        routing_kernels().sum_by_leaf(part, nodes, leaves.data() + begin, first.data() + begin, second.data() + begin,
                                      draws.empty() ? nullptr : &draws[begin], end - begin);
    });
    std::vector<NodeStatistics> statistics(nodes);
    for (std::size_t index = nodes; index-- > 0;) {
        NodeStatistics& own = statistics[index];
        own.first = sums[2 * index];
        own.second = sums[2 * index + 1];
        if (const Node& node = tree.nodes[index]; !node.is_leaf()) {
            own.first = statistics[node.left].first + statistics[node.left + 1].first;
            own.second = statistics[node.left].second + statistics[node.left + 1].second;
        }
    }
    return statistics;
}

} // namespace hepboost
