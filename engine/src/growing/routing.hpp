#pragma once

#include "data/shift.hpp"
#include "hepboost/grower.hpp"

namespace hepboost {

/// Writes the leaf that each event reaches. `tree` was grown with `binning`.
void find_leaves(const Tree& tree, const Binning& binning, const Columns& columns, std::span<std::uint16_t> leaves,
                 ThreadPool& pool);

void add_by_leaf(const Tree& tree, std::span<const std::uint16_t> leaves, std::span<float> scores, ThreadPool& pool);

/// The sums of two values in every node. An event counts `draws` times, or once where that is empty.
std::vector<NodeStatistics> sum_by_node(const Tree& tree, std::span<const std::uint16_t> leaves,
                                        std::span<const float> first, std::span<const float> second,
                                        std::span<const float> draws, ThreadPool& pool);

} // namespace hepboost
