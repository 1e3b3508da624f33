#pragma once

#include "hepboost/training.hpp"

namespace hepboost {

/// The method's strengths with the empty ones set, and the candidates that were tried for them.
struct Choice {
    Strengths strengths;
    std::vector<Candidate> candidates;

    /// Chooses again among the candidates before the chosen one. Returns false where there is none.
    bool weaken();
};

/// Chooses by cross-validated AAMS on `events` alone. Where no variation moves the background, there is nothing to
/// gain, and the empty strengths are zero without a trial.
Choice choose_strengths(const TrainingSet& events, const BoostSettings& settings, ThreadPool& pool,
                        const std::function<void(double)>& progress);

} // namespace hepboost
