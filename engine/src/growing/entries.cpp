#include "growing/entries.hpp"

#include "growing/sums.hpp"
#include "require.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace hepboost {

Units units_for(double absolute_first, double absolute_second, double count, double count_unit) {
    require(std::isfinite(absolute_first + absolute_second), "a gradient or a curvature is NaN or infinite");
    const auto unit = [](double total, int bits) {
        return total > 0 ? std::ldexp(1.0, std::ilogb(total) + 1 - bits) : 1.0;
    };
    // Rounding may add a little to each event's count.
    const int count_bits = std::bit_width(static_cast<std::uint64_t>(1.25 * count / count_unit) + 1);
    return {unit(absolute_first, 50), unit(absolute_second, std::min(50, 62 - count_bits)), count_unit, count_bits};
}

void Entries::load(std::span<const float> first, std::span<const float> second, const Selection& selection) {
    is_copy_ = !selection.is_everything;
    size_ = is_copy_ ? selection.rows.size() : first.size();
    if (values_.size() < size_) values_.resize(size_);
    if (is_copy_) {
        const std::size_t row_bytes = table_.row_bytes();
        if (first_.size() < size_) {
            rows_.resize(size_ * row_bytes);
            first_.resize(size_);
            second_.resize(size_);
        }
        const auto [firsts, seconds, count] = sum_blocks<3>(pool_, size_, [&](std::size_t begin, std::size_t end) {
            constexpr std::size_t ahead = 24;
            const std::uint32_t* rows = selection.rows.data();
            const std::uint8_t* from = table_.row(0);
            std::uint8_t* to = rows_.data();
            std::array<double, 3> sums{};
            for (std::size_t i = begin; i < end; ++i) {
                const std::size_t row = rows[i], coming = rows[std::min(i + ahead, end - 1)];
                __builtin_prefetch(from + coming * row_bytes);
                for (std::size_t byte = 0; byte < row_bytes; byte += 8)
                    std::memcpy(to + i * row_bytes + byte, from + row * row_bytes + byte, 8);
                const double factor = selection.factors[i];
                sums[0] += factor * std::abs(first_[i] = first[row]);
                sums[1] += factor * std::abs(second_[i] = second[row]);
                sums[2] += factor;
            }
            return sums;
        });
        units_ = units_for(firsts, seconds, count, selection.is_thinned ? 0.125 : 1.0);
        first = first_;
        second = second_;
    } else {
        const auto [firsts, seconds] = absolute_sums(first, second, pool_);
        units_ = units_for(firsts, seconds, size_, 1.0);
    }
    Units uncounted = units_;
    uncounted.count = std::numeric_limits<double>::infinity();
    pool_.for_blocks(size_, [&](std::size_t, std::size_t begin, std::size_t end) {
        const auto quantise = [&](std::size_t from, std::size_t to, const Units& units) {
            histogram_kernels().quantise(values_.data() + from, first.data() + from, second.data() + from,
                                         is_copy_ ? selection.factors.data() + from : nullptr, to - from, units);
        };
        const std::size_t first_copy = std::clamp(size_ - selection.copies, begin, end);
        quantise(begin, first_copy, units_);
        quantise(first_copy, end, uncounted);
    });
}

void Entries::fill(Sums* histogram, std::span<const std::uint32_t> positions) const {
    histogram_kernels().fill(histogram, shape_.features, shape_.bins, is_copy_ ? rows_.data() : table_.row(0),
                             table_.row_bytes(), values_.data(), positions.data(), positions.size());
}

std::size_t Entries::partition(std::span<std::uint32_t> positions, std::uint32_t* right, const Split& split) const {
    const std::uint8_t* bytes = is_copy_ ? rows_.data() + split.feature : table_.column(split.feature);
    return routing_kernels().partition(positions.data(), right, positions.size(), bytes,
                                       is_copy_ ? table_.row_bytes() : 1, split.bin + 1);
}

} // namespace hepboost
