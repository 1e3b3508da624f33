#pragma once

#include "hepboost/table.hpp"
#include "kernels/training.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace hepboost {

/// Rows are binned in batches that stay in the cache while their features are read in turn.
inline constexpr std::size_t binning_batch = 256;

/// The bins of one column for up to binning_batch rows from `begin`.
inline std::array<std::uint8_t, binning_batch> bin_values(const TableView& table, std::size_t column, std::size_t begin,
                                                          std::size_t count, std::span<const float> thresholds) {
    std::array<float, binning_batch> values{};
    for (std::size_t i = 0; i < count; ++i)
        values[i] = table.at(begin + i, column);
    std::array<std::uint8_t, binning_batch> bins{};
    routing_kernels().bin(bins.data(), values.data(), count, thresholds.data(), thresholds.size());
    return bins;
}

} // namespace hepboost
