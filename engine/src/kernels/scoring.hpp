#pragma once

#include "hepboost/forest.hpp"
#include "hepboost/table.hpp"
#include "kernels/dispatch.hpp"

#include <cstddef>
#include <cstdint>

/// Arrays are scored a block of events at a time: values become bytes, and every split of a tree is applied to whole
/// registers of them. A single event goes through the top levels of sixteen trees at a time instead.
///
/// Both add tree t to partial sum t % 16, and then add those in order, so that they agree to the last bit.
namespace hepboost::scoring {

inline constexpr std::size_t block_events = 256;
/// Floats between a block's columns. The padding keeps them from competing for the same cache sets.
inline constexpr std::size_t column_stride = block_events + 16;
inline constexpr std::size_t group_trees = 16;
inline constexpr std::size_t most_exits = 256;
/// Tables may be read this far past their end.
inline constexpr std::size_t table_padding = 256;

/// A column of bytes that count how many of up to 255 thresholds a feature reaches.
struct ByteColumn {
    std::uint32_t feature;
    std::uint32_t levels;
    std::uint32_t thresholds; ///< Where its search tree starts in Tables::numbers. Level k is at 2^k.
};

/// Exits are numbered from left to right, and an event's state is the first exit below its node. So in preorder a
/// split moves the events that are at `first`, and whose byte exceeds `limit`, to `right`. Each byte comes four times.
struct Split {
    std::uint32_t column;
    std::uint32_t limit;
    std::uint32_t first;
    std::uint32_t right;
};

/// A whole tree or, of one with too many leaves, the top levels.
struct Crown {
    std::uint32_t splits;     ///< Where they start in Tables::splits.
    std::uint32_t exits;      ///< Where they start in Tables::numbers: leaf values or, with levels_below, node indices.
    std::uint32_t exit_count; ///< One more than the splits.
    std::uint32_t levels_below;
};

/// The top three levels of sixteen trees, filled up to be complete. Node n has the children 2n + 1 and 2n + 2.
struct alignas(64) Group {
    std::uint32_t features[7][group_trees];
    float thresholds[7][group_trees];
    std::uint32_t exits[8][group_trees]; ///< Leaf values or, with levels_below, node indices.
    std::uint32_t trees;
    std::uint32_t levels_below;
};

struct Tables {
    const Split* splits;
    const float* numbers;
    const Node* nodes; ///< Of all deep trees. A leaf is its own left child, with a threshold that nothing reaches.
};

struct Kernels {
    /// Copies `count` events, of the listed rows or else from row `first` on, into a block's columns.
    void (*gather)(const TableView& table, std::size_t first, const std::uint32_t* rows, std::size_t count,
                   float* columns);
    void (*quantise)(const float* columns, const ByteColumn* byte_columns, std::size_t count, const float* numbers,
                     std::uint8_t* bytes);
    void (*sum_block)(const Tables& tables, const Crown* crowns, std::size_t trees, const float* columns,
                      const std::uint8_t* bytes, float* sums);
    float (*sum_event)(const Group* groups, std::size_t count, const Node* nodes, const float* event,
                       std::size_t features);
    /// Replaces each value by sigmoid(value / width) or, at width zero, by value > 0.
    void (*vote)(float* values, std::size_t count, float width);
};

} // namespace hepboost::scoring

namespace hepboost {
HEPBOOST_DECLARE_KERNELS(scoring::Kernels, scoring_kernels)
}
