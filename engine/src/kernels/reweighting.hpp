#pragma once

#include "kernels/dispatch.hpp"

#include <cstddef>

namespace hepboost {

struct ReweightingKernels {
    /// Sets `current` to weight × (saturation + 1) / (saturation + m), times m = exp(score) for original events.
    void (*weigh)(float* current, const float* weights, const float* scores, std::size_t count, float saturation,
                  bool is_original);
};

HEPBOOST_DECLARE_KERNELS(ReweightingKernels, reweighting_kernels)

} // namespace hepboost
