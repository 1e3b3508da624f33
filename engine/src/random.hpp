#pragma once

#include <cstdint>

namespace hepboost {

/// Random bits that depend on their arguments alone, and so not on the thread that asks or on the standard library.
/// This is SplitMix64. Saved k-fold models depend on it, so it never changes.
constexpr std::uint64_t random_bits(std::uint64_t key, std::uint64_t counter) {
    std::uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
    return bits ^ (bits >> 31);
}

constexpr double random_uniform(std::uint64_t key, std::uint64_t counter) {
    return static_cast<double>(random_bits(key, counter) >> 11) * 0x1p-53;
}

} // namespace hepboost
