#pragma once

#include "hepboost/training.hpp"

namespace hepboost {

/// The largest step in log-odds, before the learning rate. Where the curvature vanishes, Newton's has no bound.
inline constexpr double largest_step = 4;

double best_constant(Loss loss, std::span<const float> targets, std::span<const float> weights);

double mean_loss(Loss loss, std::span<const float> scores, std::span<const float> targets,
                 std::span<const float> weights, ThreadPool& pool);

} // namespace hepboost
