#pragma once

#include "kernels/dispatch.hpp"

#include <cstddef>
#include <cstdint>

namespace hepboost {

/// StableBDT watches the background yield at this many cuts, which fill one vector.
inline constexpr std::size_t cut_count = 8;

/// The solve for the leaves grows as the cube of their number.
inline constexpr int deepest_stable_tree = 8;
inline constexpr std::size_t most_stable_nodes = 2 << deepest_stable_tree;

struct alignas(32) AtCuts {
    float at[cut_count];
};

/// A row's part in a yield.
struct Term {
    std::uint32_t row;
    float weight;
};

/// A row passes a cut with sigmoid((score - cut) / width) = 1 / (1 + by_cut × by_row). Dividing anew for each use is
/// faster than fetching a vector per row from memory.
struct Passing {
    AtCuts by_cut;
    const float* by_row;
};

struct StabilityKernels {
    /// factors[i] = exp((centre - values[i]) / width), with the exponent held within ±bound.
    void (*soft_factors)(float* factors, const float* values, std::size_t count, float centre, float width,
                         float bound);
    /// Adds weight × passing, or its square, to the sum at each cut.
    void (*sum_passing)(double* sums, const Passing& passing, const Term* terms, std::size_t count, bool squared);
    /// With slope = passing (1 - passing), adds weight × (slope · pulls) to each row's `first`.
    void (*add_pulls)(float* first, const Passing& passing, const Term* terms, std::size_t count, const AtCuts& pulls);
    /// Adds weight × slope to `sums[cut_count × leaf + k]`.
    void (*sum_slopes)(double* sums, std::size_t nodes, const Passing& passing, const Term* terms, std::size_t count,
                       const std::uint16_t* leaves);
    void (*probabilities)(float* probabilities, const float* scores, std::size_t count);
};
HEPBOOST_DECLARE_KERNELS(StabilityKernels, stability_kernels)

} // namespace hepboost
