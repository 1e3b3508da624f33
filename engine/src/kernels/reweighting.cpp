#include "kernels/reweighting.hpp"

#include "kernels/vector.hpp"

namespace hepboost::HEPBOOST_ISA {
namespace {

void weigh(float* __restrict current, const float* weights, const float* scores, std::size_t count, float saturation,
           bool is_original) {
    for (std::size_t i = 0; i < count; ++i) {
        // The bound keeps products away from denormal numbers, which are slow.
        const float multiplier = exponential(scores[i] < -30 ? -30 : (scores[i] > 30 ? 30 : scores[i]));
        current[i] = weights[i] * (is_original ? multiplier : 1) * ((saturation + 1) / (saturation + multiplier));
    }
}

} // namespace

const ReweightingKernels reweighting_kernels{weigh};

} // namespace hepboost::HEPBOOST_ISA
