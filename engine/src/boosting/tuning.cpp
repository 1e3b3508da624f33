#include "boosting/tuning.hpp"

#include "boosting/booster.hpp"
#include "boosting/held_out_yields.hpp"
#include "data/shift.hpp"
#include "random.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

namespace hepboost {
namespace {

constexpr std::size_t folds = 3;
/// With fewer events of a class, cross-validation cannot tell candidates apart.
constexpr std::size_t least_events_to_tune = 20 * folds;

/// The two strengths of a method: λ_Cut and λ_Boost, or μ and ν.
using Point = std::array<double, 2>;

std::array<std::optional<double>*, 2> slots(Strengths& strengths, Method method) {
    if (method == Method::stable) return {&strengths.yield_strength, &strengths.pair_strength};
    return {&strengths.lambda_cut, &strengths.lambda_boost};
}

/// From no penalty to full invariance, so that neighbours on the path behave alike.
std::vector<Point> path_of(Method method, bool has_pairs) {
    // saBDT is invariant only at a huge λ_Cut: short of that, it takes cuts at which the shifts cancel by chance.
    if (method != Method::stable)
        return {{0, 0}, {0.03, 100}, {0.1, 300}, {0.3, 1e3}, {0.6, 3e3}, {1.2, 1e4}, {3, 3e4}, {1e4, 1e5}, {1e6, 1e5}};
    if (!has_pairs) return {{0, 0}, {0.003, 0}, {0.01, 0}, {0.03, 0}, {0.1, 0}, {0.3, 0}, {1, 0}, {3, 0}};
    return {{0, 0}, {0.03, 0.1}, {0.3, 1}, {3, 3}, {3, 15}, {2, 60}, {0.5, 250}, {0.3, 1e3}, {0.3, 5e3}, {0.3, 5e4}};
}

/// The user's own strengths stay as they are.
Strengths at_point(const BoostSettings& settings, const Point& point) {
    Strengths strengths = settings.strengths;
    for (std::size_t index = 0; auto* slot : slots(strengths, settings.method))
        *slot = slot->value_or(point[index++]);
    return strengths;
}

struct Fold {
    TrainingSet training;
    TrainingSet held_out;
};

/// Further folds only lower the noise of the figures, which is low enough once so many events are held out.
std::size_t folds_needed(const TrainingSet& events) {
    constexpr double enough_effective_events = 100'000;
    std::array<double, 2> sums{}, squares{};
    for (std::size_t event = 0; event < events.size(); ++event) {
        const double weight = events.weights()[event];
        sums[events.targets()[event] > 0] += weight;
        squares[events.targets()[event] > 0] += weight * weight;
    }
    const double in_each = std::min(sums[0] * sums[0] / squares[0], sums[1] * sums[1] / squares[1]) / folds;
    return static_cast<std::size_t>(std::min<double>(folds, std::ceil(enough_effective_events / in_each)));
}

/// Each class is dealt out evenly, in runs of `folds` events that start at a random fold.
std::vector<Fold> make_folds(const TrainingSet& events, std::uint64_t seed) {
    const std::uint64_t key = random_bits(seed, 3);
    const auto fold_of = [&](std::size_t index) { return (random_bits(key, index / folds) % folds + index) % folds; };
    std::vector<Fold> result;
    for (std::size_t fold = 0, needed = folds_needed(events); fold < needed; ++fold) {
        std::array<std::vector<std::uint32_t>, 2> rows;
        std::array<std::size_t, 2> dealt{};
        for (std::uint32_t event = 0; event < events.size(); ++event)
            rows[fold_of(dealt[events.targets()[event] > 0]++) == fold].push_back(event);
        result.push_back({events.take(rows[0], [&](std::size_t index) { return fold_of(index) != fold; }),
                          events.take(rows[1], [&](std::size_t index) { return fold_of(index) == fold; })});
    }
    return result;
}

/// Whether each fold can be trained on; negative weights may leave a part of a small class without a positive sum.
bool are_trainable(const std::vector<Fold>& parts) {
    return std::ranges::all_of(parts, [](const Fold& fold) {
        std::array<double, 2> sums{};
        for (std::size_t event = 0; event < fold.training.size(); ++event)
            sums[fold.training.targets()[event] > 0] += fold.training.weights()[event];
        return sums[0] > 0 && sums[1] > 0;
    });
}

std::array<double, 2> expected_yields(const TrainingSet& events, const BoostSettings& settings) {
    std::array<double, 2> sums{};
    for (std::size_t event = 0; event < events.size(); ++event)
        sums[events.targets()[event] > 0] += events.weights()[event] * events.weight_unit();
    return settings.expected_yields.value_or(sums);
}

struct Stopped : std::exception {};

void cross_validate(std::vector<Candidate>& candidates, const std::vector<Fold>& parts, const TrainingSet& events,
                    const BoostSettings& settings, ThreadPool& pool, const std::function<void(double)>& progress) {
    const std::size_t fits = candidates.size() * parts.size();
    std::vector<HeldOutYields> yields(fits);
    std::atomic<std::size_t> finished = 0;
    std::atomic<bool> stops = false;
    // Whole fits in parallel waste less than threads within a fit.
    pool.run(fits, [&](std::size_t fit, int worker) {
        BoostSettings trial = settings;
        trial.strengths = candidates[fit / parts.size()].strengths;
        if (settings.method == Method::stable && settings.trees >= 100 && settings.learning_rate <= 0.1) {
            // Fewer, larger steps rank the candidates alike.
            trial.trees /= 2;
            trial.learning_rate *= 2;
        }
        Hooks hooks;
        hooks.progress = [&](double share) {
            if (stops) throw Stopped{};
            if (worker == 0 && progress) progress((finished + share) / fits);
        };
        ThreadPool own(std::max<int>(1, pool.size() / fits));
        try {
            if (stops) return;
            const Fold& fold = parts[fit % parts.size()];
            yields[fit] = HeldOutYields(boost(fold.training, trial, own, hooks).forest, fold.held_out, own);
            ++finished;
        } catch (const Stopped&) { // NOLINT(bugprone-empty-catch): the fit that failed carries the error
        } catch (...) {
            stops = true;
            throw;
        }
    });
    const auto totals = expected_yields(events, settings);
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        HeldOutYields sum;
        for (std::size_t fold = 0; fold < parts.size(); ++fold)
            sum.add(yields[index * parts.size() + fold]);
        candidates[index].aams = sum.window_aams(events, totals, settings.b_reg);
    }
}

/// Each figure is noisy, so a candidate is judged together with its neighbours on the path. Of those
/// that do about equally well, the weakest penalty wins.
std::size_t best_on_path(std::span<const Candidate> candidates) {
    std::vector<double> smoothed;
    constexpr double side = 0.2, tolerance = 0.005;
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        const double before = candidates[index - (index > 0)].aams;
        const double after = candidates[std::min(index + 1, candidates.size() - 1)].aams;
        smoothed.push_back((1 - 2 * side) * candidates[index].aams + side * (before + after));
    }
    const double enough = (1 - tolerance) * std::ranges::max(smoothed);
    return std::ranges::find_if(smoothed, [&](double aams) { return aams >= enough; }) - smoothed.begin();
}

} // namespace

bool Choice::weaken() {
    const std::span weaker(candidates.begin(), std::ranges::find(candidates, strengths, &Candidate::strengths));
    if (!weaker.empty()) strengths = weaker[best_on_path(weaker)].strengths;
    return !weaker.empty();
}

Choice choose_strengths(const TrainingSet& events, const BoostSettings& settings, ThreadPool& pool,
                        const std::function<void(double)>& progress) {
    if (settings.method == Method::gradient) return {settings.strengths, {}};
    Choice choice{at_point(settings, {0, 0}), {}};
    bool background_varies = false, has_pairs = false;
    for (const auto& shift : events.shifts()) {
        background_varies |= shift->affects[0];
        has_pairs |= std::ranges::any_of(shift->bins, [](const auto& bins) { return !bins.empty(); });
    }
    const std::size_t signal = std::ranges::count(events.targets(), 1.0F);
    if (!background_varies || std::min(signal, events.size() - signal) < least_events_to_tune) return choice;

    std::vector<Candidate> candidates;
    for (const Point& point : path_of(settings.method, has_pairs))
        if (const Strengths strengths = at_point(settings, point);
            candidates.empty() || strengths != candidates.back().strengths)
            candidates.push_back({strengths, 0});
    if (candidates.size() == 1) return choice;
    const std::vector<Fold> parts = make_folds(events, settings.tree.seed);
    if (!are_trainable(parts)) return choice;

    cross_validate(candidates, parts, events, settings, pool, progress);
    return {candidates[best_on_path(candidates)].strengths, candidates};
}

} // namespace hepboost
