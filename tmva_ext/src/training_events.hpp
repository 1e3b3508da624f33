#pragma once

#include "hepboost/training_set.hpp"
#include "variations.hpp"

#include <functional>

namespace hepboost::tmva {

/// TMVA's training events, before any VarTransform.
struct TrainingEvents {
    std::size_t width = 0;
    std::vector<float> features;
    std::vector<float> labels;
    std::vector<double> weights; ///< After NormMode.
    std::vector<std::uint64_t> digests;
};

/// Applies VarTransform to rows of features, in place. Empty where there is none.
using Transform = std::function<void(std::span<float> features)>;

/// Bins the events and, unless `variations` is null, gives them their varied copies.
TrainingSet training_set(const TrainingEvents& events, const Variations* variations, const Transform& transform,
                         int max_bins, ThreadPool& pool);

/// The background and signal yields of all events that pass the cuts, before NormMode.
std::array<double, 2> expected_yields(const Variations& variations);

} // namespace hepboost::tmva
