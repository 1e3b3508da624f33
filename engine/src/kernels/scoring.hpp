#pragma once

#include "hepboost/forest.hpp"
#include "hepboost/table.hpp"
#include "kernels/dispatch.hpp"

#include <cstddef>
#include <cstdint>

/// Arrays are scored a block of events at a time: values become bytes, and whole registers of them meet each split
/// together, where a plain walk would gather. A single event goes down sixteen trees at a time.
///
/// Both add tree t to partial sum t % 16, and then add those in order, so that they agree to the last bit.
namespace hepboost::scoring {

inline constexpr std::size_t block_events = 256;
/// Floats between a block's columns. The padding keeps them from competing for the same cache sets.
inline constexpr std::size_t column_stride = block_events + 16;
inline constexpr std::size_t group_trees = 16;
/// Tables may be read this far past their end.
inline constexpr std::size_t table_padding = 256;

/// A column of bytes that count how many of up to 255 thresholds a feature reaches.
struct ByteColumn {
    std::uint32_t feature;
    std::uint32_t levels;
    std::uint32_t thresholds; ///< Where its search tree starts in Tables::numbers. Level k is at 2^k.
};

/// A split, as a move between two exits: from the first below it to the first below its right child. An event takes it
/// where its byte exceeds the limit. A word repeats one byte, since loading a word fills a register at no further cost.
struct Step {
    std::uint32_t column; ///< An offset into a block's bytes.
    std::uint32_t limit;
    std::uint32_t advance; ///< From the exit at which the step before starts, to this one's.
    std::uint32_t length;
};

/// A tree with up to 256 exits, numbered from the left. Every event starts at exit 0 and meets every step, parents
/// first. A larger tree is a sum of sweeps, each with zeros in place of the others' leaves. Of a tree that is much
/// larger, the sweep has only the top levels.
struct Sweep {
    static constexpr std::uint32_t most_exits = 256;

    std::uint32_t first_step;
    std::uint32_t steps;
    std::uint32_t exits; ///< Where they start in Tables::numbers: leaf values or, with levels_below, node indices.
    std::uint32_t levels_below;
};

/// The top three levels of sixteen trees, filled up to be complete. Node n has the children 2n + 1 and 2n + 2.
struct alignas(64) Group {
    std::uint32_t features[7][group_trees];
    float thresholds[7][group_trees];
    std::uint32_t exits[8][group_trees]; ///< Leaf values or, with levels_below, indices of twigs or nodes.
    std::uint32_t trees;
    std::uint32_t levels_below;
};

/// What follows an exit of a group with at most three levels below, filled up to be complete and numbered like the
/// group's nodes. An event meets all seven splits at once.
struct alignas(32) Twig {
    static constexpr std::uint32_t most_levels = 3;

    std::uint32_t features[8];
    float thresholds[8];
    float leaves[8];
};

struct Tables {
    const float* numbers;
    const Sweep* sweeps;
    const Step* steps;
    const Node* nodes; ///< Of all deep trees. A leaf is its own left child, with a threshold that nothing reaches.
};

struct Kernels {
    int steps_per_level; ///< So many steps cost as much as walking each event on its own down one level.
    /// Copies `count` events, of the listed rows or else from row `first` on, into a block's columns.
    void (*gather)(const TableView& table, std::size_t first, const std::uint32_t* rows, std::size_t count,
                   float* columns);
    void (*quantise)(const float* columns, const ByteColumn* byte_columns, std::size_t count, const float* numbers,
                     std::uint8_t* bytes);
    /// Tree t has the sweeps from first_sweeps[t] up to first_sweeps[t + 1].
    void (*sum_block)(const Tables& tables, const std::uint32_t* first_sweeps, std::size_t trees, const float* columns,
                      const std::uint8_t* bytes, float* sums);
    float (*sum_event)(const Group* groups, std::size_t count, const Twig* twigs, const Node* nodes, const float* event,
                       std::size_t features);
    /// Replaces each value by sigmoid(value / width) or, at width zero, by value > 0.
    void (*vote)(float* values, std::size_t count, float width);
};

} // namespace hepboost::scoring

namespace hepboost {
HEPBOOST_DECLARE_KERNELS(scoring::Kernels, scoring_kernels)
}
