#include "kernels/training.hpp"
#include "kernels/vector.hpp"

namespace hepboost::HEPBOOST_ISA {
namespace {

using Pair = VectorOf<std::int64_t, 2>;

struct Entries {
    const std::uint8_t* rows;
    std::size_t row_bytes;
    const Sums* values;
    const std::uint32_t* positions;
    std::size_t count;
};

template <std::size_t Stride, std::size_t Features>
[[gnu::always_inline]] inline void add_word(Sums* histogram, const std::uint8_t* bytes, Pair value) {
#pragma GCC unroll 8
    for (std::size_t feature = 0; feature < Features; ++feature) {
        Sums* bin = histogram + feature * Stride + bytes[feature];
        store(bin, load<Pair>(bin) + value);
    }
}

/// Fills `words` groups of eight features, and `Rest` more.
template <std::size_t Stride, std::size_t Rest>
void fill_panel(Sums* histogram, std::size_t words, const Entries entries) {
    constexpr std::size_t ahead = 12;
    for (std::size_t i = 0; i < entries.count; ++i) {
        const std::size_t coming = entries.positions[i + ahead < entries.count ? i + ahead : i];
        __builtin_prefetch(entries.rows + coming * entries.row_bytes);
        __builtin_prefetch(entries.values + coming);
        const std::size_t position = entries.positions[i];
        const std::uint8_t* bytes = entries.rows + position * entries.row_bytes;
        const auto value = load<Pair>(entries.values + position);
        Sums* bins = histogram;
        for (std::size_t word = 0; word < words; ++word, bytes += 8, bins += 8 * Stride)
            add_word<Stride, 8>(bins, bytes, value);
        add_word<Stride, Rest>(bins, bytes, value);
    }
}

/// Wide tables go in panels of features whose bins fit the first-level cache, over batches that fit the second.
template <std::size_t Bins>
void fill_in_panels(Sums* histogram, std::size_t features, const Entries& all) {
    constexpr std::size_t stride = Bins + bin_padding;
    constexpr std::size_t panel = 2048 / Bins;
    constexpr std::size_t batch = 2048;
    constexpr void (*by_rest[])(Sums*, std::size_t, Entries) = {
        fill_panel<stride, 0>, fill_panel<stride, 1>, fill_panel<stride, 2>, fill_panel<stride, 3>,
        fill_panel<stride, 4>, fill_panel<stride, 5>, fill_panel<stride, 6>, fill_panel<stride, 7>};
    for (std::size_t begin = 0; begin < all.count; begin += batch) {
        const std::size_t count = all.count - begin < batch ? all.count - begin : batch;
        for (std::size_t first = 0; first < features; first += panel) {
            const std::size_t width = features - first < panel ? features - first : panel;
            by_rest[width % 8](histogram + first * stride, width / 8,
                               {all.rows + first, all.row_bytes, all.values, all.positions + begin, count});
        }
    }
}

void fill(Sums* histogram, std::size_t features, std::size_t bins, const std::uint8_t* rows, std::size_t row_bytes,
          const Sums* values, const std::uint32_t* positions, std::size_t count) {
    const Entries entries{rows, row_bytes, values, positions, count};
    switch (bins) {
    case 16:
        return fill_in_panels<16>(histogram, features, entries);
    case 64:
        return fill_in_panels<64>(histogram, features, entries);
    case 128:
        return fill_in_panels<128>(histogram, features, entries);
    default:
        return fill_in_panels<256>(histogram, features, entries);
    }
}

template <int Sign>
void combine(Sums* __restrict histogram, const Sums* __restrict other, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i) {
        histogram[i].first += Sign * other[i].first;
        histogram[i].second_and_count += Sign * other[i].second_and_count;
    }
}

void cumulate(Sums* histogram, std::size_t features, std::size_t bins) {
    for (std::size_t feature = 0; feature < features; ++feature, histogram += bins + bin_padding) {
        Pair running = {};
#pragma GCC unroll 8
        for (std::size_t bin = 0; bin < bins; ++bin)
            store(histogram + bin, running += load<Pair>(histogram + bin));
    }
}

/// Rounds a double below 2^51 to an integer with additions, which every instruction set has in vector form.
inline std::int64_t nearest(double value) {
    constexpr double rounder = 0x1.8p52;
    return __builtin_bit_cast(std::int64_t, value + rounder) - __builtin_bit_cast(std::int64_t, rounder);
}

template <bool HasFactors>
void quantise_with(Sums* __restrict values, const float* first, const float* second, const float* factors,
                   std::size_t count, const Units units) {
    const double per_first = 1 / units.first, per_second = 1 / units.second, per_count = 1 / units.count;
    for (std::size_t i = 0; i < count; ++i) {
        const double factor = HasFactors ? factors[i] : 1.0, a = first[i], b = second[i];
        const double counted = __builtin_fabs(a) + __builtin_fabs(b) > 0 ? factor : 0.0;
        values[i].first = nearest(a * factor * per_first);
        values[i].second_and_count =
            (nearest(b * factor * per_second) << units.count_bits) + nearest(counted * per_count);
    }
}

void quantise(Sums* values, const float* first, const float* second, const float* factors, std::size_t count,
              const Units& units) {
    (factors ? quantise_with<true> : quantise_with<false>)(values, first, second, factors, count, units);
}

} // namespace

const HistogramKernels histogram_kernels{fill, combine<1>, combine<-1>, cumulate, quantise};

} // namespace hepboost::HEPBOOST_ISA
