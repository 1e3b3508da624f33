#include "hepboost/binning.hpp"

#include "random.hpp"
#include "require.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace hepboost {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// A radix sort: a comparison sort would take longer than a small training.
void sort_values(std::vector<float>& values) {
    const auto key = [](float value) {
        const auto bits = std::bit_cast<std::int32_t>(value);
        return static_cast<std::uint32_t>(bits ^ ((bits >> 31) | std::numeric_limits<std::int32_t>::min()));
    };
    constexpr int digit_bits = 11;
    constexpr std::uint32_t digit_mask = (1U << digit_bits) - 1;
    std::vector<float> sorted(values.size());
    for (int shift = 0; shift < 32; shift += digit_bits) {
        std::array<std::uint32_t, digit_mask + 1> starts{};
        for (const float value : values)
            ++starts[(key(value) >> shift) & digit_mask];
        std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
        for (const float value : values)
            sorted[starts[(key(value) >> shift) & digit_mask]++] = value;
        values.swap(sorted);
    }
}

/// A threshold that `high` reaches and `low` does not.
float between(float low, float high) {
    if (high == infinity) return std::nextafter(low, infinity);
    const float middle = std::midpoint(low, high);
    return middle > low ? middle : high;
}

/// Even shares, with the outermost bins halved a few times, because selections live in the tails.
std::vector<double> quantile_levels(int cuts) {
    const int halvings = std::min(cuts / 16, 4);
    const int even_bins = cuts - 2 * halvings + 1;
    std::vector<double> levels;
    for (int cut = 1; cut < even_bins; ++cut)
        levels.push_back(static_cast<double>(cut) / even_bins);
    for (int halving = 1; halving <= halvings; ++halving) {
        const double tail = std::ldexp(1.0 / even_bins, -halving);
        levels.insert(levels.end(), {tail, 1 - tail});
    }
    std::ranges::sort(levels);
    return levels;
}

/// For each distinct value, whether a bin starts at it.
std::vector<bool> choose_cuts(const std::vector<std::size_t>& counts, int bins) {
    const std::size_t distinct = counts.size();
    std::vector<bool> starts(distinct + 1, distinct <= static_cast<std::size_t>(bins));
    if (starts[0]) return starts;

    const std::size_t total = std::reduce(counts.begin(), counts.end());
    std::vector<double> below(distinct + 1); // counts the events of rare values only
    for (std::size_t i = 0; i < distinct; ++i) {
        const bool is_frequent = counts[i] * bins > 2 * total;
        if (is_frequent) starts[i] = starts[i + 1] = true;
        below[i + 1] = below[i] + (is_frequent ? 0 : counts[i]);
    }
    const auto used = static_cast<int>(std::count(starts.begin() + 1, starts.end() - 1, true));
    for (const double level : quantile_levels(bins - 1 - used)) {
        const double wanted = level * below.back();
        const auto above = std::lower_bound(below.begin() + 1, below.end(), wanted);
        starts[above - below.begin() - (wanted - above[-1] < *above - wanted)] = true;
    }
    return starts;
}

std::vector<float> thresholds_of(std::vector<float>& values, int max_bins) {
    std::erase_if(values, [](float value) { return std::isnan(value); });
    sort_values(values);
    std::vector<std::size_t> counts;
    for (const float value : values) {
        if (counts.empty() || value != values[counts.size() - 1]) {
            values[counts.size()] = value;
            counts.push_back(0);
        }
        ++counts.back();
    }
    const std::vector<bool> starts = choose_cuts(counts, max_bins - 1);
    std::vector<float> thresholds{-infinity};
    for (std::size_t i = 1; i < counts.size(); ++i)
        if (starts[i]) thresholds.push_back(between(values[i - 1], values[i]));
    return thresholds;
}

} // namespace

Binning Binning::from_quantiles(const TableView& table, int max_bins, ThreadPool& pool) {
    require(max_bins >= 3 && max_bins <= most_bins, "the number of bins must be from 3 to ", most_bins, ", not ",
            max_bins);
    require(table.columns > 0, "there are no features");

    // One row from each stretch of the table, at a random place, so that no period in the file is picked up.
    std::vector<std::size_t> rows(std::min(table.rows, sample_rows));
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::size_t begin = i * table.rows / rows.size(), end = (i + 1) * table.rows / rows.size();
        rows[i] = begin + random_bits(0, i) % (end - begin);
    }

    Binning binning;
    binning.thresholds.resize(table.columns);
    constexpr std::size_t group = 4; // neighbouring features share their cache misses
    pool.run((table.columns + group - 1) / group, [&](std::size_t task, int) {
        const std::size_t first = task * group;
        std::vector values(std::min(group, table.columns - first), std::vector<float>(rows.size()));
        for (std::size_t i = 0; i < rows.size(); ++i)
            for (std::size_t member = 0; member < values.size(); ++member)
                values[member][i] = table.at(rows[i], first + member);
        for (std::size_t member = 0; member < values.size(); ++member)
            binning.thresholds[first + member] = thresholds_of(values[member], max_bins);
    });
    return binning;
}

} // namespace hepboost
