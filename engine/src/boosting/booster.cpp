#include "boosting/booster.hpp"

#include "boosting/losses.hpp"
#include "require.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hepboost {
namespace {

bool is_regression(const BoostSettings& settings) {
    return settings.method == Method::gradient && settings.loss == Loss::squared;
}

float median_size(std::vector<float> weights) {
    std::erase(weights, 0.0F);
    const auto middle = weights.begin() + std::ssize(weights) / 2;
    std::ranges::nth_element(weights, middle, {}, [](float weight) { return std::abs(weight); });
    return std::abs(*middle);
}

/// Follows the loss on held-out events.
class Validator {
public:
    Validator(const Job& job, const TrainingSet& events, double initial_score)
        : job_(job), events_(events), weights_(job.starting(events.weights(), events.targets())),
          scores_(events.size(), static_cast<float>(initial_score)) {
        require(events.table().binning().thresholds == job.events.table().binning().thresholds,
                "the validation events must share the binning of the training events");
        require(std::reduce(weights_.begin(), weights_.end(), 0.0) > 0,
                "the validation events have no positive weight");
    }

    double loss_with(const Tree& tree) {
        add_leaf_values(tree, events_.table(), scores_, job_.pool);
        if (job_.hooks.validation_loss) return job_.hooks.validation_loss(scores_);
        const Loss loss = job_.settings.method == Method::gradient ? job_.settings.loss : Loss::log;
        return mean_loss(loss, scores_, events_.targets(), weights_, job_.pool);
    }

private:
    const Job& job_;
    const TrainingSet& events_;
    std::vector<float> weights_;
    std::vector<float> scores_;
};

std::unique_ptr<Booster> make_booster(const Job& job) {
    if (job.settings.method == Method::gradient) return make_gradient_booster(job);
    return job.settings.method == Method::stable ? make_stable_booster(job) : make_ada_booster(job);
}

void keep_first_trees(TrainingResult& result, std::size_t count) {
    result.forest.trees.resize(count);
    result.tree_weights.resize(std::min(count, result.tree_weights.size()));
    result.purities.resize(result.tree_weights.size());
}

} // namespace

StartingWeights::StartingWeights(const TrainingSet& events, const BoostSettings& settings)
    : ignores_negative_(settings.negative_weights == NegativeWeights::ignore) {
    std::array<double, 2> sums{}, sizes{}, counts{};
    std::size_t odd_targets = 0;
    for (std::size_t event = 0; event < events.size(); ++event) {
        const float target = events.targets()[event], weight = (*this)(events.weights()[event], target);
        const std::array<double, 2> in_class{target > 0 ? 0.0 : 1.0, target > 0 ? 1.0 : 0.0};
        for (const int label : {0, 1}) {
            sums[label] += in_class[label] * weight;
            sizes[label] += in_class[label] * std::abs(weight);
            counts[label] += in_class[label] * (weight != 0);
        }
        odd_targets += target != 0 && target != 1;
    }
    if (is_regression(settings)) {
        require(sums[0] + sums[1] > 0, "the weights of the ", events.size(), " events sum to zero or less");
    } else {
        require(odd_targets == 0, odd_targets, " events have a label that is neither 0 nor 1");
        for (const int label : {0, 1}) {
            const char* name = label == 1 ? "signal" : "background";
            require(counts[label] > 0, "there are no ", name, " events with a weight to train on");
            require(sums[label] > 0, "the weights of the ", counts[label], " ", name, " events sum to ",
                    sums[label] * events.weight_unit(), ", but a class needs a positive sum");
        }
        if (settings.signal_to_background) factors_[1] = *settings.signal_to_background * sums[0] / sums[1];
    }
    const double to_mean_one = (counts[0] + counts[1]) / (factors_[0] * sizes[0] + factors_[1] * sizes[1]);
    for (const int label : {0, 1})
        total_ += (factors_[label] *= to_mean_one) * sums[label];
    if (!is_regression(settings))
        lighter_mean_ = std::min(factors_[0] * sizes[0] / counts[0], factors_[1] * sizes[1] / counts[1]);
}

std::vector<float> StartingWeights::operator()(std::span<const float> weights, std::span<const float> targets) const {
    std::vector<float> starting(weights.size());
    std::ranges::transform(weights, targets, starting.begin(),
                           [&](float w, float target) { return (*this)(w, target); });
    return starting;
}

TreeSettings Job::tree_settings() const {
    TreeSettings fitted = settings.tree;
    const bool is_ada_boost = settings.method == Method::ada_boost || settings.method == Method::real_ada_boost;
    if (!is_ada_boost) fitted.criterion = Criterion::newton;
    // All curvature is on the scale of the lighter class, such as a rare signal, so the penalty must not dwarf that.
    fitted.l2 *= std::min(1.0, 100 * starting.lighter_mean());
    if (settings.method == Method::stable) {
        // Where a few events hold most of the weight, a penalty on the scale of the mean would starve the others.
        fitted.l2 *= std::min(1.0F, 2 * median_size(starting(events.weights(), events.targets())));
        // Chance in the choice of splits smooths the score, so that fewer events cross a cut when they are varied.
        const auto features = static_cast<int>(events.table().features());
        if (fitted.features_per_node == 0) fitted.features_per_node = std::max(5, features / 2);
        if (!fitted.split_sample) fitted.split_sample = std::clamp<std::int64_t>(events.size() / 5, 3500, 1 << 16);
    }
    // The margin lets a child of exactly the least size pass, whatever the rounding of its weights.
    const double share = settings.min_node_fraction * fitted.row_fraction * (1 - 1e-7);
    const auto counted =
        std::ranges::count_if(events.weights(), [&](float weight) { return starting(weight, 0) != 0; });
    fitted.min_leaf_events = std::max(fitted.min_leaf_events, share * counted);
    // Elsewhere the second sum is a curvature, and not the weight.
    if (is_ada_boost || settings.tmva_gradient || is_regression(settings))
        fitted.min_leaf_weight = std::max(fitted.min_leaf_weight, share * starting.total());
    return fitted;
}

TrainingResult boost(const TrainingSet& events, const BoostSettings& settings, ThreadPool& pool, const Hooks& hooks) {
    const Job job{events, settings, hooks, pool};
    const auto booster = make_booster(job);
    TrainingResult result;
    result.strengths = settings.strengths;
    result.forest.bias = booster->initial_score();
    std::optional<Validator> validator;
    if (hooks.validation) validator.emplace(job, *hooks.validation, result.forest.bias);
    const bool stops_early = validator && settings.early_stopping_rounds > 0;

    const auto& trees = result.forest.trees;
    auto& losses = result.validation_losses;
    std::vector<double> gains(events.table().features());
    std::size_t kept = 0;
    result.importances = gains;
    for (int round = 0; round < settings.trees; ++round) {
        const bool goes_on = booster->add_tree(result, gains);
        if (validator && losses.size() < trees.size()) losses.push_back(validator->loss_with(trees.back()));
        if (!stops_early || kept == 0 || losses.back() < losses[kept - 1]) {
            kept = trees.size();
            result.importances = gains;
        }
        if (hooks.progress) hooks.progress((round + 1.0) / settings.trees);
        if (!goes_on || (stops_early && trees.size() >= kept + settings.early_stopping_rounds)) break;
    }
    keep_first_trees(result, kept);
    if (const double total = std::reduce(result.importances.begin(), result.importances.end()); total > 0)
        for (double& importance : result.importances)
            importance /= total;
    return result;
}

} // namespace hepboost
