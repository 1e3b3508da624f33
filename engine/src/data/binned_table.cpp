#include "data/bin_values.hpp"
#include "hepboost/binning.hpp"
#include "require.hpp"

#include <cstdlib>
#include <cstring>
#include <new>

#include <sys/mman.h>

namespace hepboost {
namespace {

constexpr std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

/// Large tables ask for huge pages, which save most page faults and most misses in address translation.
std::uint8_t* allocate(std::size_t bytes) {
    constexpr std::size_t huge_page = 2 << 20, cache_line = 64;
    const std::size_t alignment = bytes >= 2 * huge_page ? huge_page : cache_line;
    const std::size_t size = round_up(bytes + 1, alignment);
    void* memory = std::aligned_alloc(alignment, size);
    if (!memory) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    if (alignment == huge_page) madvise(memory, size, MADV_HUGEPAGE);
#endif
    return static_cast<std::uint8_t*>(memory);
}

std::size_t checked_capacity(std::size_t rows) {
    require(rows <= BinnedTable::most_rows, rows, " events are more than the limit of ", BinnedTable::most_rows);
    return rows;
}

} // namespace

BinnedTable::BinnedTable(Binning binning, std::size_t capacity)
    : binning_(std::move(binning)), capacity_(checked_capacity(capacity)), row_bytes_(round_up(features(), 8)),
      column_bytes_(round_up(capacity, 64)), by_row_(allocate(capacity * row_bytes_), std::free),
      by_column_(allocate(features() * column_bytes_), std::free) {
    for (const auto& thresholds : binning_.thresholds)
        require(thresholds.size() < Binning::most_bins, "a feature has more than ", Binning::most_bins, " bins");
}

BinnedTable BinnedTable::from_table(const TableView& table, int max_bins, ThreadPool& pool) {
    BinnedTable binned(Binning::from_quantiles(table, max_bins, pool), table.rows);
    binned.append(table, pool);
    return binned;
}

void BinnedTable::check_room(std::size_t rows) const {
    require(rows_ + rows <= capacity_, "the table was made for ", capacity_, " events, but got ", rows_ + rows);
}

void BinnedTable::append(const TableView& chunk, ThreadPool& pool) {
    require(chunk.columns == features(), "expected ", features(), " features, but got ", chunk.columns);
    check_room(chunk.rows);
    pool.for_blocks(chunk.rows, [&](std::size_t, std::size_t begin, std::size_t end) {
        const std::size_t stride = row_bytes_;
        for (; begin < end; begin += binning_batch) {
            const std::size_t count = std::min(binning_batch, end - begin), first_row = rows_ + begin;
            for (std::size_t feature = 0; feature < features(); ++feature) {
                const auto bins = bin_values(chunk, feature, begin, count, binning_.thresholds[feature]);
                std::memcpy(by_column_.get() + feature * column_bytes_ + first_row, bins.data(), count);
                std::uint8_t* in_rows = by_row_.get() + first_row * stride + feature;
                for (std::size_t i = 0; i < count; ++i)
                    in_rows[i * stride] = bins[i];
            }
        }
    });
    rows_ += chunk.rows;
}

void BinnedTable::append_rows(const BinnedTable& source, std::span<const std::uint32_t> rows,
                              std::span<const std::uint8_t* const> replaced) {
    check_room(rows.size());
    const std::size_t stride = row_bytes_;
    std::uint8_t* const new_rows = by_row_.get() + rows_ * stride;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        require(rows[i] < source.rows(), "there is no row ", rows[i], " in a table of ", source.rows());
        std::memcpy(new_rows + i * stride, source.row(rows[i]), stride);
    }
    for (std::size_t feature = 0; feature < features(); ++feature) {
        const bool is_replaced = feature < replaced.size() && replaced[feature] != nullptr;
        const std::uint8_t* from = is_replaced ? replaced[feature] : source.column(feature);
        std::uint8_t* to = by_column_.get() + feature * column_bytes_ + rows_;
        for (std::size_t i = 0; i < rows.size(); ++i)
            to[i] = from[rows[i]];
        for (std::size_t i = 0; is_replaced && i < rows.size(); ++i)
            new_rows[i * stride + feature] = to[i];
    }
    rows_ += rows.size();
}

BinnedTable BinnedTable::take(std::span<const std::uint32_t> rows) const {
    BinnedTable taken(binning_, rows.size());
    taken.append_rows(*this, rows);
    return taken;
}

} // namespace hepboost
