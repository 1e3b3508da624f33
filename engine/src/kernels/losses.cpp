#include "kernels/training.hpp"
#include "kernels/vector.hpp"

namespace hepboost::HEPBOOST_ISA {
namespace {

template <bool LikeTmva>
void log_loss(float* __restrict first, float* __restrict second, const float* scores, const float* targets,
              const float* weights, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        const float sign = 2 * targets[i] - 1, weight = weights[i];
        const float margin = sign * scores[i];
        // The bound keeps products away from denormal numbers, which are slow.
        const float odds = exponential(margin < -30 ? -30 : (margin > 30 ? 30 : margin));
        const float miss = 1 / (1 + odds), curvature = miss * (odds * miss);
        first[i] = weight * sign * miss;
        // An event of negative weight gains from being misclassified ever more. Its curvature does not vanish on the
        // way, so that no step is larger than one on its account.
        second[i] = LikeTmva || weight >= 0 ? weight * curvature : -weight * miss;
    }
}

/// AdaLoss, exp(-y F / 2), whose best score F is the log-odds.
void exponential_loss(float* __restrict first, float* __restrict second, const float* scores, const float* targets,
                      const float* weights, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        const float half_sign = targets[i] - 0.5F, power = -half_sign * scores[i];
        // Uncapped, the loss of a misclassified event of negative weight would run away exponentially.
        const float most = weights[i] < 0 ? 2.0F : 30.0F;
        const float loss = weights[i] * exponential(power < -30 ? -30 : (power > most ? most : power));
        first[i] = half_sign * loss;
        second[i] = 0.25F * __builtin_fabsf(loss);
    }
}

void squared_loss(float* __restrict first, float* __restrict second, const float* scores, const float* targets,
                  const float* weights, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        first[i] = weights[i] * (targets[i] - scores[i]);
        second[i] = __builtin_fabsf(weights[i]);
    }
}

void boost(float* __restrict signal, float* __restrict background, const std::uint16_t* leaves, std::size_t count,
           const float* factors) {
    for (std::size_t i = 0; i < count; ++i) {
        const int index = 4 * leaves[i] + (background[i] != 0 ? 2 : 0) + (signal[i] + background[i] < 0 ? 1 : 0);
        const float factor = factors[index];
        signal[i] *= factor;
        background[i] *= factor;
    }
}

void scale(float* values, std::size_t count, float factor) {
    for (std::size_t i = 0; i < count; ++i) {
        // The floor keeps a weight that boosting shrinks for ever away from denormal numbers.
        const float value = values[i] * factor;
        values[i] = value != 0 && __builtin_fabsf(value) < 1e-25F ? __builtin_copysignf(1e-25F, value) : value;
    }
}

} // namespace

const LossKernels loss_kernels{log_loss<false>, log_loss<true>, exponential_loss, squared_loss, boost, scale};

} // namespace hepboost::HEPBOOST_ISA
