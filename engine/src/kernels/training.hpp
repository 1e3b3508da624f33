#pragma once

#include "hepboost/tree_settings.hpp"
#include "kernels/dispatch.hpp"

#include <cstddef>
#include <cstdint>

namespace hepboost {

/// One histogram bin, or one event's entry, in fixed point. A single vector add updates all three sums, and integer
/// sums do not depend on their order, so neither does the model depend on the number of threads.
struct alignas(16) Sums {
    std::int64_t first;
    std::int64_t second_and_count; ///< The count takes the low bits.
};

/// What one step of each fixed-point sum is worth. Sums stay below 2^51 steps.
struct Units {
    double first;
    double second;
    double count;
    int count_bits;
};

struct SplitRules {
    Criterion criterion;
    Units units;
    double min_events;
    double min_weight;
    double l2;
};

/// A histogram gives each feature `bins + bin_padding` entries, where bins is 16, 64, 128 or 256. The padding keeps
/// equal bins of different features from sharing a cache set.
inline constexpr std::size_t bin_padding = 4;

struct HistogramKernels {
    /// Adds `values[p]` to the bins in row p of `rows`, for each p in `positions`.
    void (*fill)(Sums* histogram, std::size_t features, std::size_t bins, const std::uint8_t* rows,
                 std::size_t row_bytes, const Sums* values, const std::uint32_t* positions, std::size_t count);
    void (*add)(Sums* histogram, const Sums* other, std::size_t size);
    void (*subtract)(Sums* histogram, const Sums* other, std::size_t size);
    /// Turns each feature's bins into running sums.
    void (*cumulate)(Sums* histogram, std::size_t features, std::size_t bins);
    /// `factors` may be null, for 1. An event with two zero values does not count.
    void (*quantise)(Sums* values, const float* first, const float* second, const float* factors, std::size_t count,
                     const Units& units);
};
HEPBOOST_DECLARE_KERNELS(HistogramKernels, histogram_kernels)

struct GainKernels {
    /// Writes the gain of a split after each bin, or zero where it is not allowed, and returns the largest.
    double (*gains)(double* gains, const Sums* cumulative, std::size_t bins, Sums total, const SplitRules& rules);
    /// Newton gains where each child has `loose` more curvature, and a spring of stiffness `separated` joins the two.
    /// Both are running sums over the bins.
    double (*coupled_gains)(double* gains, const Sums* cumulative, const double* loose, const double* separated,
                            std::size_t bins, Sums total, const SplitRules& rules);
};
HEPBOOST_DECLARE_KERNELS(GainKernels, gain_kernels)

/// A node for binned events. A leaf has `bin` 256 and is its own left child, so a walk may overrun it.
struct Junction {
    const std::uint8_t* column;
    std::uint32_t bin;
    std::uint32_t left;
};

struct RoutingKernels {
    /// Counts the thresholds that each value reaches. Both arrays are padded to a multiple of 64.
    void (*bin)(std::uint8_t* bins, const float* values, std::size_t count, const float* thresholds, std::size_t size);
    /// Keeps in `positions` those whose byte is below `bin`, moves the others to `right`, and counts the former.
    std::size_t (*partition)(std::uint32_t* positions, std::uint32_t* right, std::size_t count,
                             const std::uint8_t* bytes, std::size_t stride, std::uint32_t bin);
    void (*find_leaves)(std::uint16_t* leaves, std::size_t begin, std::size_t end, const Junction* nodes,
                        std::size_t node_count, int depth);
    void (*add_by_leaf)(float* scores, const std::uint16_t* leaves, std::size_t count, const float* values,
                        std::size_t node_count);
    /// Adds to `sums[2 node]` and `sums[2 node + 1]`. `draws` may be null, for 1.
    void (*sum_by_leaf)(double* sums, std::size_t node_count, const std::uint16_t* leaves, const float* first,
                        const float* second, const float* draws, std::size_t count);
};
HEPBOOST_DECLARE_KERNELS(RoutingKernels, routing_kernels)

struct SamplingKernels {
    double (*sum)(const float* values, std::size_t count);
    double (*absolute_sum)(const float* values, std::size_t count);
    /// Sets how often each event is drawn: the number of `limits` that its uniform random number exceeds.
    void (*draw)(float* draws, std::uint32_t key, std::size_t begin, std::size_t end, const float* limits,
                 std::size_t limit_count);
    /// Keeps each event with probability `scales[0] |first| + scales[1] |second| + scales[2]`, and sets its factor to
    /// the inverse of that, or to zero. `factors` starts at event `begin`.
    void (*thin)(float* factors, std::uint32_t key, std::size_t begin, std::size_t end, const float* first,
                 const float* second, const float* scales);
    /// Packs the events whose factor is not zero, and counts them. Needs room for 16 more.
    std::size_t (*compact)(std::uint32_t* rows, float* factors, std::size_t begin, std::size_t count);
};
HEPBOOST_DECLARE_KERNELS(SamplingKernels, sampling_kernels)

struct LossKernels {
    /// Minus the gradient, and the curvature.
    using Derivatives = void (*)(float* first, float* second, const float* scores, const float* targets,
                                 const float* weights, std::size_t count);
    Derivatives log;
    Derivatives tmva_log; ///< With the curvature that stock TMVA takes, whose weights keep their sign.
    Derivatives exponential;
    Derivatives squared;
    /// Multiplies an event's weight, which is in `signal` or in `background`, by
    /// `factors[4 leaf + 2 is_background + is_negative]`.
    void (*boost)(float* signal, float* background, const std::uint16_t* leaves, std::size_t count,
                  const float* factors);
    void (*scale)(float* values, std::size_t count, float factor);
};
HEPBOOST_DECLARE_KERNELS(LossKernels, loss_kernels)

} // namespace hepboost
