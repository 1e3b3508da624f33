#pragma once

#include "hepboost/forest.hpp"
#include "hepboost/table.hpp"
#include "kernels/dispatch.hpp"

#include <cstddef>
#include <cstdint>

/// Arrays are scored a block of events at a time: values become bytes, and whole registers of them go down a tree
/// together, by blending columns where a plain walk would gather. A single event goes down sixteen trees at a time.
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

/// The top levels of a tree, filled up to be complete. Bit k of an event's path is its choice at level k, and the
/// split that it meets at level k is in slot 2^k + path. It goes right where its byte exceeds the split's limit.
struct Crown {
    std::uint32_t slots; ///< Where they start in Tables::columns and Tables::limits.
    std::uint32_t exits; ///< Where they start in Tables::numbers: leaf values or, with levels_below, node indices.
    std::uint32_t levels;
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
    const std::uint32_t* columns; ///< Offsets into a block's bytes.
    const std::int8_t* limits;
    const float* numbers;
    const Node* nodes; ///< Of all deep trees. A leaf is its own left child, with a threshold that nothing reaches.
};

struct Kernels {
    int crown_levels; ///< At most 8. Below them, walking each event on its own costs less than blending.
    /// Copies `count` events, of the listed rows or else from row `first` on, into a block's columns.
    void (*gather)(const TableView& table, std::size_t first, const std::uint32_t* rows, std::size_t count,
                   float* columns);
    void (*quantise)(const float* columns, const ByteColumn* byte_columns, std::size_t count, const float* numbers,
                     std::uint8_t* bytes);
    void (*sum_block)(const Tables& tables, const Crown* crowns, std::size_t trees, const float* columns,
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
