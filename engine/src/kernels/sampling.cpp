#include "kernels/training.hpp"
#include "kernels/vector.hpp"

#if HEPBOOST_VECTOR_BYTES == 64
#include <immintrin.h>
#endif

namespace hepboost::HEPBOOST_ISA {
namespace {

/// In the same number of partial sums on every instruction set, so that all round alike.
template <bool Absolute>
double sum(const float* values, std::size_t count) {
    constexpr std::size_t ways = 32;
    double partial[ways] = {};
    const auto term = [&](std::size_t i) { return Absolute ? __builtin_fabsf(values[i]) : values[i]; };
    std::size_t i = 0;
    for (; i + ways <= count; i += ways)
        for (std::size_t way = 0; way < ways; ++way)
            partial[way] += term(i + way);
    double total = 0;
    for (; i < count; ++i)
        total += term(i);
    for (const double part : partial)
        total += part;
    return total;
}

/// A uniform number in [0, 1) that depends on the key and the event alone.
inline float uniform(std::uint32_t key, std::uint32_t event) {
    std::uint32_t bits = event * 0x9E3779B1U + key;
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
    bits = (bits ^ (bits >> 13) ^ key) * 0xC2B2AE35U;
    return static_cast<float>(static_cast<std::int32_t>(bits >> 8)) * 0x1p-24F;
}

void draw(float* __restrict draws, std::uint32_t key, std::size_t begin, std::size_t end, const float* limits,
          std::size_t limit_count) {
    constexpr std::uint32_t batch = 512;
    for (; begin < end; begin += batch) {
        const std::uint32_t count = end - begin < batch ? end - begin : batch, first_event = begin;
        float numbers[batch], times[batch] = {};
        for (std::uint32_t i = 0; i < batch; ++i)
            numbers[i] = uniform(key, first_event + i);
        for (std::size_t limit = 0; limit < limit_count; ++limit)
            for (std::uint32_t i = 0; i < batch; ++i)
                times[i] += numbers[i] >= limits[limit] ? 1.0F : 0.0F;
        __builtin_memcpy(draws + begin, times, count * sizeof(float));
    }
}

void thin(float* __restrict factors, std::uint32_t key, std::size_t begin, std::size_t end, const float* first,
          const float* second, const float* scales) {
    const std::uint32_t count = end - begin, first_event = begin;
    first += begin;
    second += begin;
    for (std::uint32_t i = 0; i < count; ++i) {
        const float wish = scales[0] * __builtin_fabsf(first[i]) + scales[1] * __builtin_fabsf(second[i]) + scales[2];
        const float probability = wish < 1 ? wish : 1;
        factors[i] = uniform(key, first_event + i) < probability ? 1 / probability : 0;
    }
}

std::size_t compact(std::uint32_t* rows, float* factors, std::size_t begin, std::size_t count) {
    std::size_t kept = 0, i = 0;
#if HEPBOOST_VECTOR_BYTES == 64
    const __m512i offsets = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; i + 16 <= count; i += 16) {
        const __m512 factor = _mm512_loadu_ps(factors + i);
        const __mmask16 keep = _mm512_cmp_ps_mask(factor, _mm512_setzero_ps(), _CMP_NEQ_OQ);
        const __m512i events = _mm512_add_epi32(offsets, _mm512_set1_epi32(static_cast<int>(begin + i)));
        _mm512_storeu_si512(rows + kept, _mm512_maskz_compress_epi32(keep, events));
        _mm512_storeu_ps(factors + kept, _mm512_maskz_compress_ps(keep, factor));
        kept += __builtin_popcount(keep);
    }
#endif
    for (; i < count; ++i) {
        const float factor = factors[i];
        rows[kept] = begin + i;
        factors[kept] = factor;
        kept += factor > 0;
    }
    return kept;
}

} // namespace

const SamplingKernels sampling_kernels{sum<false>, sum<true>, draw, thin, compact};

} // namespace hepboost::HEPBOOST_ISA
