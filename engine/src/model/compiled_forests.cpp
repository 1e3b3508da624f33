#include "model/compiled_forests.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace hepboost {
namespace {

using namespace scoring;

constexpr std::size_t thresholds_per_column = 255;
constexpr int group_levels = 3;
constexpr float unreachable = NAN;

int depth_of(const Tree& tree, int index = 0) {
    const Node& node = tree.nodes[index];
    return node.is_leaf() ? 0 : 1 + std::max(depth_of(tree, node.left), depth_of(tree, node.left + 1));
}

std::uint32_t repeated(std::size_t byte) { return static_cast<std::uint32_t>(byte) * 0x01010101U; }

/// By node, the number of leaves below it.
std::vector<std::uint32_t> count_leaves(const Tree& tree) {
    std::vector<std::uint32_t> counts(tree.nodes.size(), 1);
    for (std::size_t index = counts.size(); index-- > 0;)
        if (const Node& node = tree.nodes[index]; !node.is_leaf())
            counts[index] = counts[node.left] + counts[node.left + 1];
    return counts;
}

} // namespace

struct CompiledForests::Compiler {
    CompiledForests& result;
    std::vector<std::vector<float>> thresholds; ///< By feature, those of all steps.
    std::vector<std::size_t> first_columns = {};

    /// All of them, unless the tree is so large that walking its lower levels costs less.
    [[nodiscard]] int swept_levels(const Tree& tree) const {
        constexpr int top = 7, deepest = Sweep::most_exits / 4;
        const int depth = depth_of(tree);
        // Events seldom go much deeper than a full tree of this size would.
        const int walked = std::min<int>(depth, 2 * std::bit_width(tree.nodes.size())) - top + 1;
        const bool is_small = std::ssize(tree.nodes) / 2 < (1 << top) + walked * result.kernels_.steps_per_level;
        return depth <= top || (is_small && depth <= deepest) ? depth : top;
    }

    void collect_thresholds(const Tree& tree, int index, int levels) {
        const Node& node = tree.nodes[index];
        if (node.is_leaf() || levels == 0) return;
        thresholds[node.feature].push_back(node.threshold);
        collect_thresholds(tree, node.left, levels - 1);
        collect_thresholds(tree, node.left + 1, levels - 1);
    }

    void add_byte_column(std::size_t feature, std::span<const float> sorted) {
        const auto levels = static_cast<std::uint32_t>(std::bit_width(sorted.size()));
        result.byte_columns_.push_back(
            {static_cast<std::uint32_t>(feature), levels, static_cast<std::uint32_t>(result.numbers_.size())});
        result.numbers_.push_back(unreachable);
        for (std::size_t step = std::size_t{1} << levels; step > 1; step /= 2)
            for (std::size_t rank = step / 2 - 1; rank < std::size_t{1} << levels; rank += step)
                result.numbers_.push_back(rank < sorted.size() ? sorted[rank] : unreachable);
    }

    void add_byte_columns() {
        for (std::size_t feature = 0; feature < thresholds.size(); ++feature) {
            auto& sorted = thresholds[feature];
            std::ranges::sort(sorted);
            sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
            first_columns.push_back(result.byte_columns_.size());
            for (std::size_t begin = 0; begin < sorted.size(); begin += thresholds_per_column)
                add_byte_column(feature, {&sorted[begin], std::min(thresholds_per_column, sorted.size() - begin)});
        }
    }

    /// Returns the root's index.
    std::uint32_t add_nodes(const Tree& tree) {
        const auto root = static_cast<std::int32_t>(result.nodes_.size());
        for (const Node& node : tree.nodes)
            result.nodes_.push_back(
                node.is_leaf() ? Node{0, unreachable, static_cast<std::int32_t>(result.nodes_.size()), node.value}
                               : Node{node.feature, node.threshold, root + node.left, 0});
        return root;
    }

    /// What one sweep holds of a tree: the leaves from `begin` to `end`, or the nodes above a level.
    struct Part {
        const Tree& tree;
        const std::vector<std::uint32_t>& leaves_below;
        std::uint32_t root;
        std::uint32_t begin;
        std::uint32_t end;
        std::size_t last_start; ///< Where in `numbers_` the latest step starts.
    };

    /// Adds a subtree to the last sweep. `first` counts the tree's leaves to its left.
    void add_steps(Part& part, int index, std::uint32_t first, int levels) {
        const Node& node = part.tree.nodes[index];
        Sweep& sweep = result.sweeps_.back();
        if (first >= part.end || first + part.leaves_below[index] <= part.begin) return result.numbers_.push_back(0);
        if (node.is_leaf() || levels == 0)
            return result.numbers_.push_back(sweep.levels_below > 0 ? std::bit_cast<float>(part.root + index)
                                                                    : node.value);

        const auto& sorted = thresholds[node.feature];
        const std::size_t rank = std::ranges::lower_bound(sorted, node.threshold) - sorted.begin();
        const std::size_t column = first_columns[node.feature] + rank / thresholds_per_column;
        const std::size_t step = result.steps_.size(), start = result.numbers_.size();
        result.steps_.push_back({static_cast<std::uint32_t>(column * block_events),
                                 repeated((rank % thresholds_per_column) ^ 0x80),
                                 repeated(start - std::exchange(part.last_start, start)), 0});
        ++sweep.steps;
        add_steps(part, node.left, first, levels - 1);
        result.steps_[step].length = repeated(result.numbers_.size() - start);
        add_steps(part, node.left + 1, first + part.leaves_below[node.left], levels - 1);
    }

    void add_sweeps(const Tree& tree, std::uint32_t root) {
        const auto leaves_below = count_leaves(tree);
        const std::uint32_t leaves = leaves_below[0], depth = depth_of(tree), levels = swept_levels(tree);
        // On either side of a part, each level adds at most one exit of zero.
        const std::uint32_t size =
            levels < depth || leaves <= Sweep::most_exits ? leaves : Sweep::most_exits - 2 * depth;
        for (std::uint32_t begin = 0; begin < leaves; begin += size) {
            result.sweeps_.push_back({static_cast<std::uint32_t>(result.steps_.size()), 0,
                                      static_cast<std::uint32_t>(result.numbers_.size()), depth - levels});
            Part part{tree, leaves_below, root, begin, begin + size, result.numbers_.size()};
            add_steps(part, 0, 0, static_cast<int>(levels));
        }
        result.first_sweeps_.push_back(result.sweeps_.size());
    }

    /// A leaf above the last level becomes splits that nothing passes.
    static void fill_twig(Twig& twig, const Tree& tree, int index, std::size_t slot) {
        const Node& node = tree.nodes[index];
        if (constexpr std::size_t splits = (1U << Twig::most_levels) - 1; slot >= splits) {
            twig.leaves[slot - splits] = node.value;
            return;
        }
        twig.features[slot] = node.is_leaf() ? 0 : node.feature;
        twig.thresholds[slot] = node.is_leaf() ? unreachable : node.threshold;
        fill_twig(twig, tree, node.is_leaf() ? index : node.left, 2 * slot + 1);
        if (!node.is_leaf()) fill_twig(twig, tree, node.left + 1, 2 * slot + 2);
    }

    std::uint32_t exit_to(const Group& group, const Tree& tree, std::uint32_t root, int index) {
        if (group.levels_below == 0) return std::bit_cast<std::uint32_t>(tree.nodes[index].value);
        if (group.levels_below > Twig::most_levels) return root + index;
        fill_twig(result.twigs_.emplace_back(), tree, index, 0);
        return result.twigs_.size() - 1;
    }

    /// Leaves are filled up as in a twig.
    void fill_lane(Group& group, std::size_t lane, const Tree& tree, std::uint32_t root, int index, std::size_t slot) {
        const Node& node = tree.nodes[index];
        if (slot >= std::size(group.features)) {
            group.exits[slot - std::size(group.features)][lane] = exit_to(group, tree, root, index);
            return;
        }
        group.features[slot][lane] = node.is_leaf() ? 0 : node.feature;
        group.thresholds[slot][lane] = node.is_leaf() ? unreachable : node.threshold;
        fill_lane(group, lane, tree, root, node.is_leaf() ? index : node.left, 2 * slot + 1);
        if (!node.is_leaf()) fill_lane(group, lane, tree, root, node.left + 1, 2 * slot + 2);
    }

    void add_group(std::span<const Tree> trees) {
        Group& group = result.groups_.emplace_back();
        group.trees = trees.size();
        int deepest = group_levels;
        for (const Tree& tree : trees)
            deepest = std::max(deepest, depth_of(tree));
        group.levels_below = deepest - group_levels;
        for (std::size_t lane = 0; lane < trees.size(); ++lane) {
            const Tree& tree = trees[lane];
            const std::uint32_t root = group.levels_below > 0 ? add_nodes(tree) : 0;
            fill_lane(group, lane, tree, root, 0, 0);
            add_sweeps(tree, root);
        }
    }
};

CompiledForests::CompiledForests(std::span<const Forest> forests, std::size_t columns) : columns_(columns) {
    Compiler compiler{*this, std::vector<std::vector<float>>(columns)};
    for (const Forest& forest : forests)
        for (const Tree& tree : forest.trees)
            compiler.collect_thresholds(tree, 0, compiler.swept_levels(tree));
    compiler.add_byte_columns();

    // Where a group's unused lanes end.
    nodes_.push_back({0, unreachable, 0, 0});
    twigs_.emplace_back();
    for (const Forest& forest : forests) {
        for (std::size_t begin = 0; begin < forest.trees.size(); begin += group_trees)
            compiler.add_group({&forest.trees[begin], std::min(group_trees, forest.trees.size() - begin)});
        first_trees_.push_back(first_sweeps_.size() - 1);
        first_groups_.push_back(groups_.size());
    }
    numbers_.resize(numbers_.size() + table_padding);
}

void CompiledForests::fill(Block& block, const TableView& table, std::size_t first, const std::uint32_t* rows,
                           std::size_t count) const {
    // They only grow, because the members of a k-fold model take turns with one block.
    block.columns.resize(std::max(block.columns.size(), columns_));
    block.byte_columns.resize(std::max(block.byte_columns.size(), byte_columns_.size()));
    auto* columns = reinterpret_cast<float*>(block.columns.data());
    kernels_.gather(table, first, rows, count, columns);
    kernels_.quantise(columns, byte_columns_.data(), byte_columns_.size(), numbers_.data(),
                      reinterpret_cast<std::uint8_t*>(block.byte_columns.data()));
}

void CompiledForests::sum(std::size_t forest, const Block& block, float* sums) const {
    kernels_.sum_block({numbers_.data(), sweeps_.data(), steps_.data(), nodes_.data()},
                       first_sweeps_.data() + first_trees_[forest], first_trees_[forest + 1] - first_trees_[forest],
                       reinterpret_cast<const float*>(block.columns.data()),
                       reinterpret_cast<const std::uint8_t*>(block.byte_columns.data()), sums);
}

} // namespace hepboost
