#pragma once

#include <cstddef>
#include <cstdint>

namespace hepboost::HEPBOOST_ISA {

template <class T, std::size_t Lanes>
using VectorOf [[gnu::vector_size(sizeof(T) * Lanes)]] = T;

template <class T>
inline constexpr std::size_t lanes = HEPBOOST_VECTOR_BYTES / sizeof(T);

/// The widest register of this instruction set.
template <class T>
using Vector = VectorOf<T, lanes<T>>;

template <class V>
inline V load(const void* address) {
    V vector;
    __builtin_memcpy(&vector, address, sizeof vector);
    return vector;
}

template <class V>
inline void store(void* address, V vector) {
    __builtin_memcpy(address, &vector, sizeof vector);
}

/// e^x to about two units in the last place, for x clamped to ±80. Loops that call it vectorise.
inline float exponential(float x) {
    x = x < -80.0F ? -80.0F : (x > 80.0F ? 80.0F : x);
    constexpr float rounder = 12582912.0F; // 1.5 × 2^23: adding it leaves the nearest integer in the low bits
    const float shifted = x * 1.44269504F + rounder;
    const float power = shifted - rounder;
    const float r = (x - power * 0.693359375F) + power * 2.12194440e-4F;
    const float series =
        1.0F + r * (1.0F + r * (1.0F / 2 + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
    return __builtin_bit_cast(float, __builtin_bit_cast(std::uint32_t, series) +
                                         (__builtin_bit_cast(std::uint32_t, shifted) << 23));
}

} // namespace hepboost::HEPBOOST_ISA
