#pragma once

#include "hepboost/binning.hpp"
#include "hepboost/forest.hpp"
#include "hepboost/tree_settings.hpp"

#include <memory>
#include <span>

namespace hepboost {

struct NodeStatistics {
    double first = 0; ///< Summed over the node's events, as is `second`.
    double second = 0;
    double gain = 0; ///< Of the node's split, in the units of the sums; zero in a leaf.
    int bin = 0;     ///< The split's first bin on the right.
};

/// A tree whose leaf values are still to be set, and a statistic for each node.
struct GrownTree {
    Tree tree;
    std::vector<NodeStatistics> statistics;
};

class SplitAdviser;
struct Selection;

/// Grows one tree after another on a table, which must outlive it, as must the pool.
class Grower {
public:
    Grower(const BinnedTable& table, const TreeSettings& settings, ThreadPool& pool);
    ~Grower();
    Grower(const Grower&) = delete;
    Grower& operator=(const Grower&) = delete;

    /// Takes one finite value of each sum per event. With bagging, the statistics are those of the drawn events.
    GrownTree grow(std::span<const float> first, std::span<const float> second, SplitAdviser* adviser = nullptr);
    /// The same, with the splits searched on events that the caller chose.
    GrownTree grow(std::span<const float> first, std::span<const float> second, const Selection& selection,
                   SplitAdviser* adviser);

    /// The node that each event of the table reached in the last tree.
    [[nodiscard]] std::span<const std::uint16_t> leaves() const;
    /// Sums other values per node of the last tree, over the same events as its statistics.
    [[nodiscard]] std::vector<NodeStatistics> sum_by_node(const Tree& tree, std::span<const float> first,
                                                          std::span<const float> second) const;
    /// Adds to each event's score the value of its leaf in `tree`, which is the last tree.
    void add_leaf_values(const Tree& tree, std::span<float> scores) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Adds the leaf values of any tree that was grown with this table's binning, such as to held-out events.
void add_leaf_values(const Tree& tree, const BinnedTable& table, std::span<float> scores, ThreadPool& pool);

} // namespace hepboost
