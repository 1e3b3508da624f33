#include "boosting/losses.hpp"

#include "growing/sums.hpp"

#include <cmath>

namespace hepboost {
namespace {

double loss_of(Loss loss, float score, float target) {
    if (loss == Loss::squared) return std::pow(double{score} - target, 2); // A float's square may not fit a float.
    const float margin = target > 0 ? score : -score;
    if (loss == Loss::exponential) return std::exp(std::min(-margin / 2, 60.0F));
    return std::max(-margin, 0.0F) + std::log1p(std::exp(-std::abs(margin)));
}

} // namespace

double best_constant(Loss loss, std::span<const float> targets, std::span<const float> weights) {
    double weighted = 0, rest = 0, total = 0;
    for (std::size_t event = 0; event < targets.size(); ++event) {
        const double weight = weights[event];
        weighted += weight * targets[event];
        rest += weight * (1 - targets[event]);
        total += weight;
    }
    return loss == Loss::squared ? weighted / total : std::log(weighted / rest);
}

double mean_loss(Loss loss, std::span<const float> scores, std::span<const float> targets,
                 std::span<const float> weights, ThreadPool& pool) {
    const auto [weighted, total] = sum_blocks<2>(pool, scores.size(), [&](std::size_t begin, std::size_t end) {
        std::array<double, 2> sums{};
        for (std::size_t event = begin; event < end; ++event) {
            sums[0] += weights[event] * loss_of(loss, scores[event], targets[event]);
            sums[1] += weights[event];
        }
        return sums;
    });
    return weighted / total;
}

} // namespace hepboost
