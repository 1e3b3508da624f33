#pragma once

#include "hepboost/table.hpp"
#include "hepboost/thread_pool.hpp"

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace hepboost {

/// A value's bin is the number of its feature's thresholds that it reaches. The first threshold is always minus
/// infinity, so bin 0 holds NaN alone.
struct Binning {
    static constexpr int default_bins = 64;
    static constexpr int most_bins = 256;
    /// Quantiles come from a sample of this many rows.
    static constexpr std::size_t sample_rows = 1 << 16;

    std::vector<std::vector<float>> thresholds;

    /// At most `max_bins` bins per feature, that of NaN included, with about equal numbers of events. Frequent values
    /// get a bin of their own.
    static Binning from_quantiles(const TableView& table, int max_bins, ThreadPool& pool);

    [[nodiscard]] std::size_t features() const { return thresholds.size(); }
};

/// Events as one byte per feature, held both by row, for histograms, and by column, for routing.
class BinnedTable {
public:
    static constexpr std::size_t most_rows = std::size_t{1} << 28;

    /// Reserves room for `capacity` rows. Memory is touched only as they are appended.
    BinnedTable(Binning binning, std::size_t capacity);

    /// Bins the whole of `table` by its own quantiles.
    static BinnedTable from_table(const TableView& table, int max_bins, ThreadPool& pool);

    void append(const TableView& chunk, ThreadPool& pool);
    /// Appends the listed rows of a table with the same binning. `replaced[f]`, where given and not null, is a column
    /// that stands in for feature f.
    void append_rows(const BinnedTable& source, std::span<const std::uint32_t> rows,
                     std::span<const std::uint8_t* const> replaced = {});
    [[nodiscard]] BinnedTable take(std::span<const std::uint32_t> rows) const;

    [[nodiscard]] const Binning& binning() const { return binning_; }
    [[nodiscard]] std::size_t rows() const { return rows_; }
    [[nodiscard]] std::size_t features() const { return binning_.features(); }
    [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }
    [[nodiscard]] const std::uint8_t* row(std::size_t index) const { return by_row_.get() + index * row_bytes_; }
    [[nodiscard]] const std::uint8_t* column(std::size_t feature) const {
        return by_column_.get() + feature * column_bytes_;
    }

private:
    using Bytes = std::unique_ptr<std::uint8_t[], void (*)(void*)>;
    void check_room(std::size_t rows) const;

    Binning binning_;
    std::size_t rows_ = 0;
    std::size_t capacity_;
    std::size_t row_bytes_;
    std::size_t column_bytes_;
    Bytes by_row_;
    Bytes by_column_;
};

} // namespace hepboost
