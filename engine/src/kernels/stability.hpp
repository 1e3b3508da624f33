#pragma once

#include "kernels/dispatch.hpp"

#include <cstddef>
#include <cstdint>

namespace hepboost {

/// StableBDT watches the background yield at this many cuts, which fill one vector.
inline constexpr std::size_t cut_count = 8;

struct alignas(32) AtCuts {
    float at[cut_count];
};

/// A row's part in a yield.
struct Term {
    std::uint32_t row;
    float weight;
};

struct StabilityKernels {
    /// passing[i][k] = sigmoid((scores[i] - cuts[k]) / width)
    void (*soft_cuts)(AtCuts* passing, const float* scores, std::size_t count, const AtCuts& cuts, float width);
    /// Adds weight × passing, or its square, to the sum at each cut.
    void (*sum_passing)(double* sums, const AtCuts* passing, const Term* terms, std::size_t count, bool squared);
    /// With slope = passing (1 - passing), adds weight × (slope · pulls) to each row's `first`.
    void (*add_pulls)(float* first, const AtCuts* passing, const Term* terms, std::size_t count, const AtCuts& pulls);
    /// Adds weight × slope to `sums[cut_count × leaf + k]`.
    void (*sum_slopes)(double* sums, const AtCuts* passing, const Term* terms, std::size_t count,
                       const std::uint16_t* leaves);
    void (*probabilities)(float* probabilities, const float* scores, std::size_t count);
};
HEPBOOST_DECLARE_KERNELS(StabilityKernels, stability_kernels)

} // namespace hepboost
