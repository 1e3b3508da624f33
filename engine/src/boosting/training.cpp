#include "hepboost/training.hpp"

#include "boosting/booster.hpp"
#include "boosting/tuning.hpp"
#include "require.hpp"

#include <cmath>

namespace hepboost {
namespace {

constexpr int most_trees = 1'000'000;

void check(const BoostSettings& settings) {
    require(settings.trees >= 1 && settings.trees <= most_trees, "the number of trees must be from 1 to ", most_trees,
            ", not ", settings.trees);
    require(settings.learning_rate > 0 && std::isfinite(settings.learning_rate),
            "the learning rate must be positive, not ", settings.learning_rate);
    require(settings.min_node_fraction >= 0 && settings.min_node_fraction < 0.5,
            "the least node size must be from 0 to below 50% of the events, not ", 100 * settings.min_node_fraction,
            "%");
    const double ratio = settings.signal_to_background.value_or(1);
    require(ratio > 0 && std::isfinite(ratio), "the ratio of signal to background must be positive, not ", ratio);
    require(settings.purity_limit > 0 && settings.purity_limit < 1, "the purity limit must be between 0 and 1");
    require(settings.b_reg >= 0, "b_reg must not be negative");
    for (const double yield : settings.expected_yields.value_or(std::array{1.0, 1.0}))
        require(yield > 0 && std::isfinite(yield), "an expected yield must be positive, not ", yield);
    const bool is_ada_boost = settings.method == Method::ada_boost || settings.method == Method::real_ada_boost;
    require(!is_ada_boost || settings.tree.criterion != Criterion::newton, "AdaBoost needs a separation index");

    const auto check_strength = [](const char* name, std::optional<double> given, bool applies, const char* advice) {
        const double strength = given.value_or(0);
        require(strength >= 0 && std::isfinite(strength), name, " must be finite and not negative, but is ", strength);
        require(applies || strength == 0, name, advice);
    };
    const char* ada_boost_only = " is a penalty of AdaBoost; for gradient boosting with variations, use StableBDT";
    check_strength("λ_Cut", settings.strengths.lambda_cut, is_ada_boost, ada_boost_only);
    check_strength("λ_Boost", settings.strengths.lambda_boost, is_ada_boost, ada_boost_only);
    const bool is_stable = settings.method == Method::stable;
    check_strength("the yield strength", settings.strengths.yield_strength, is_stable, " belongs to StableBDT");
    check_strength("the pair strength", settings.strengths.pair_strength, is_stable, " belongs to StableBDT");
}

} // namespace

BoostSettings BoostSettings::defaults(Method method) {
    BoostSettings settings;
    settings.method = method;
    switch (method) {
    case Method::ada_boost:
    case Method::real_ada_boost:
        // TMVA's 800 trees at β = 0.5 overtrain on samples of common size. The other defaults are MethodBDT's.
        settings.trees = 400;
        settings.learning_rate = 0.2;
        settings.tree.criterion = Criterion::gini;
        settings.min_node_fraction = 0.05;
        settings.signal_to_background = 1;
        break;
    case Method::gradient:
        settings.tree.max_depth = 4;
        settings.tree.min_leaf_events = 20;
        settings.tree.l2 = 1;
        break;
    case Method::stable:
        settings.trees = 400;
        settings.learning_rate = 0.05;
        settings.tree.max_depth = 5;
        settings.tree.min_leaf_events = 20;
        settings.tree.l2 = 50;
        settings.signal_to_background = 1;
        break;
    }
    return settings;
}

TrainingResult train(const TrainingSet& events, const BoostSettings& settings, ThreadPool& pool, const Hooks& hooks) {
    check(settings);
    require(events.size() >= 2, "training needs at least 2 events, but got ", events.size());
    const StartingWeights checks_the_classes(events, settings);

    constexpr double tuning_share = 0.9; // of the work, where strengths are chosen
    const auto report = [&](double share) {
        if (hooks.progress) hooks.progress(share);
    };
    Choice choice = choose_strengths(events, settings, pool, [&](double share) { report(tuning_share * share); });
    const double done = choice.candidates.empty() ? 0 : tuning_share;
    BoostSettings chosen = settings;
    Hooks last_fit = hooks;
    last_fit.progress = [&](double share) { report(done + (1 - done) * share); };
    TrainingResult result;
    // Where the uncertainty is large, not cutting at all can have the best AAMS, but that is no classifier.
    do {
        chosen.strengths = choice.strengths;
        result = boost(events, chosen, pool, last_fit);
    } while (!result.forest.has_split() && choice.weaken());
    result.candidates = std::move(choice.candidates);
    return result;
}

} // namespace hepboost
