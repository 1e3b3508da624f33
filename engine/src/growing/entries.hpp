#pragma once

#include "growing/split.hpp"

namespace hepboost {

/// The selected events of one tree in fixed point, with their bins side by side in memory.
class Entries {
public:
    Entries(const BinnedTable& table, ThreadPool& pool) : table_(table), shape_(table.binning()), pool_(pool) {}

    void load(std::span<const float> first, std::span<const float> second, const Selection& selection);

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] const Units& units() const { return units_; }
    [[nodiscard]] const HistogramShape& shape() const { return shape_; }

    void fill(Sums* histogram, std::span<const std::uint32_t> positions) const;
    /// Keeps the positions that go left at the front, writes the others to `right`, and counts the former.
    std::size_t partition(std::span<std::uint32_t> positions, std::uint32_t* right, const Split& split) const;

private:
    const BinnedTable& table_;
    HistogramShape shape_;
    ThreadPool& pool_;
    std::size_t size_ = 0;
    bool is_copy_ = false;
    Units units_{};
    std::vector<Sums> values_;
    std::vector<std::uint8_t> rows_;
    std::vector<float> first_, second_;
};

/// The finest units in which sums of these sizes fit. They are powers of two, so that scaling is exact.
Units units_for(double absolute_first, double absolute_second, double count, double count_unit);

} // namespace hepboost
