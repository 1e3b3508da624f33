#pragma once

#include "hepboost/forest.hpp"
#include "hepboost/training_set.hpp"
#include "hepboost/tree_settings.hpp"

#include <array>
#include <functional>
#include <optional>

namespace hepboost {

enum class Method {
    ada_boost,      ///< saBDT; with both penalties at zero, TMVA's AdaBoost. Leaves vote ±1.
    real_ada_boost, ///< The same with UseYesNoLeaf=False. Leaves vote 2 purity - 1.
    gradient,
    stable,
};

enum class Loss { log, exponential, squared };

enum class NegativeWeights {
    inverse_boost, ///< AdaBoost divides them where it multiplies positive ones. Other methods use them as they are.
    as_they_are,   ///< TMVA's Pray.
    ignore,
};

/// The strengths of the penalties on variations. An empty one is chosen by cross-validation.
struct Strengths {
    std::optional<double> lambda_cut;     ///< AdaBoost
    std::optional<double> lambda_boost;   ///< AdaBoost
    std::optional<double> yield_strength; ///< StableBDT's μ
    std::optional<double> pair_strength;  ///< StableBDT's ν

    bool operator==(const Strengths&) const = default;
};

/// Weights are scaled to a mean of 1 before training, and `l2` and `min_leaf_weight` are on that scale.
struct BoostSettings {
    Method method = Method::gradient;
    Loss loss = Loss::log; ///< For Method::gradient.
    int trees = 200;
    double learning_rate = 0.1; ///< TMVA's Shrinkage, or AdaBoostBeta.
    TreeSettings tree;
    double min_node_fraction = 0; ///< TMVA's MinNodeSize: a child's least share of the events and of the weight.
    /// The classes' starting weights are scaled to this ratio of signal to background. Empty leaves them alone.
    std::optional<double> signal_to_background;
    /// TMVA's Grad: start from zero, split by the residuals' variance, and take unbounded Newton steps.
    bool tmva_gradient = false;
    double purity_limit = 0.5; ///< TMVA's NodePurityLimit.
    NegativeWeights negative_weights = NegativeWeights::inverse_boost;

    Strengths strengths;
    /// Background and signal yields of the whole analysis, for the AAMS that chooses strengths. By default, the sums
    /// of the training weights.
    std::optional<std::array<double, 2>> expected_yields;
    double b_reg = 10;

    int early_stopping_rounds = 0; ///< With a validation set, stop after this many trees without a lower loss.

    /// The defaults of a method. Only the Factory departs from them, to keep MethodBDT's.
    static BoostSettings defaults(Method method);
};

struct Candidate {
    Strengths strengths;
    double aams = 0;
};

struct TrainingResult {
    /// Scores are log-odds of signal, or the prediction for Loss::squared. An AdaBoost leaf holds its tree's weight
    /// times its vote.
    Forest forest;
    std::vector<double> tree_weights;         ///< AdaBoost: α, or 2 α for the real kind.
    std::vector<std::vector<float>> purities; ///< AdaBoost: by tree and node.
    std::vector<double> importances;          ///< Each feature's share of the gain.
    std::vector<double> validation_losses;    ///< After each tree that was grown.
    Strengths strengths;                      ///< Those that the method used.
    std::vector<Candidate> candidates;        ///< Empty unless strengths were chosen.
};

/// Where a caller steps into the training. Each is optional, is called on the calling thread, and may throw to stop.
struct Hooks {
    std::function<void(double share_done)> progress;

    /// Gradient boosting and StableBDT call this before each tree, with the nominal events' scores and weights, and
    /// with minus the gradient and the curvature of the built-in loss, weights included. A loss of the caller's
    /// overwrites those two, and a penalty adds to them. The fits that choose strengths do not call it.
    std::function<void(std::span<const float> scores, std::span<const float> weights, std::span<float> first,
                       std::span<float> second)>
        adjust_derivatives;
    std::optional<double> initial_score; ///< In place of the built-in loss's best constant.

    const TrainingSet* validation = nullptr; ///< Shares the binning of the training events.
    std::function<double(std::span<const float> scores)> validation_loss; ///< In place of the built-in loss.
};

/// Throws std::invalid_argument, with the cause, for bad settings or input.
TrainingResult train(const TrainingSet& events, const BoostSettings& settings, ThreadPool& pool,
                     const Hooks& hooks = {});

} // namespace hepboost
