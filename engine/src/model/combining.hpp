#pragma once

#include "hepboost/model.hpp"

namespace hepboost {

/// The sums of a model's forests, without their bias, for `events` events. Combining may overwrite them.
struct Sums {
    float* values;
    std::size_t forests; ///< A TreeSum may come in two parts.
    std::size_t events;
    std::size_t stride;

    [[nodiscard]] float* of(std::size_t forest) const { return values + forest * stride; }
};

/// None for a k-fold model, whose members have their own.
std::span<const Forest> forests_of(const Model::Kind& kind);

/// Writes each event's values of `output`, one event after another.
void combine(const Model::Kind& kind, const Sums& sums, Output output, double total_tree_weight, double* result);

} // namespace hepboost
