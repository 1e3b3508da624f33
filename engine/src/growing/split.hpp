#pragma once

#include "growing/selection.hpp"
#include "hepboost/binning.hpp"
#include "kernels/training.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <span>

namespace hepboost {

using BinGains = std::array<double, Binning::most_bins>;

struct Split {
    int feature = -1; ///< Negative where no split is worth making.
    int bin = 0;      ///< The last bin on the left.
    double gain = 0;

    /// Moves to the first bin with a feature's `largest` gain, if that is better.
    void consider(int other, const BinGains& gains, double largest) {
        if (largest > gain)
            *this = {other, static_cast<int>(std::ranges::find(gains, largest) - gains.begin()), largest};
    }
};

inline Sums operator-(Sums whole, Sums part) {
    return {whole.first - part.first, whole.second_and_count - part.second_and_count};
}
inline double first_of(Sums sums, const Units& units) { return sums.first * units.first; }
inline double second_of(Sums sums, const Units& units) {
    return (sums.second_and_count >> units.count_bits) * units.second;
}
inline double count_of(Sums sums, const Units& units) {
    return (sums.second_and_count & ((std::int64_t{1} << units.count_bits) - 1)) * units.count;
}

/// The shape of a histogram over all features.
struct HistogramShape {
    std::size_t features;
    std::size_t bins = 16;

    explicit HistogramShape(const Binning& binning) : features(binning.features()) {
        for (const auto& thresholds : binning.thresholds)
            while (bins <= thresholds.size())
                bins = bins == 16 ? 64 : 2 * bins;
    }
    [[nodiscard]] std::size_t stride() const { return bins + bin_padding; }
    [[nodiscard]] std::size_t size() const { return features * stride(); }
};

/// What there is to know about a node when its split is chosen.
struct SplitSearch {
    const Sums* histogram; ///< Of running sums.
    HistogramShape shape;
    Sums total;
    const SplitRules& rules;
    std::span<const int> features; ///< Those that the node may split on, in order.
    ThreadPool& pool;              ///< Of one thread where nodes already run in parallel.

    [[nodiscard]] const Sums* cumulative(int feature) const { return histogram + feature * shape.stride(); }
    /// Whether both children are large enough, and the split has any gain.
    [[nodiscard]] bool allows(const Split& split) const {
        BinGains all;
        gains(split.feature, all);
        return all[split.bin] > 0;
    }
    double gains(int feature, BinGains& gains) const {
        return gain_kernels().gains(gains.data(), cumulative(feature), shape.bins, total, rules);
    }
};

/// Chooses splits in the grower's place, by more than the two sums. Different nodes may be handled concurrently.
class SplitAdviser {
public:
    /// What the adviser keeps for a node.
    struct Notes {
        virtual ~Notes() = default;
    };

    virtual ~SplitAdviser() = default;
    virtual std::unique_ptr<Notes> root(const Selection& selection, ThreadPool& pool) = 0;
    virtual Split choose(Notes& notes, const SplitSearch& search) const = 0;
    /// Turns `notes` into the left child's, and returns the right child's.
    virtual std::unique_ptr<Notes> divide(Notes& notes, const Split& split, ThreadPool& pool) const = 0;
};

} // namespace hepboost
