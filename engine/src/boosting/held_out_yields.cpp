#include "boosting/held_out_yields.hpp"

#include "growing/routing.hpp"
#include "hepboost/significance.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace hepboost {
namespace {

constexpr double least_effective_events = 25;

std::vector<float> score(const Forest& forest, const Binning& binning, const Sample& sample, ThreadPool& pool) {
    std::vector<float> scores(sample.targets.size());
    std::vector<std::uint16_t> leaves(scores.size());
    for (const Tree& tree : forest.trees) {
        find_leaves(tree, binning, sample.columns, leaves, pool);
        add_by_leaf(tree, leaves, scores, pool);
    }
    return scores;
}

/// Falling cuts that keep even steps of the signal.
std::vector<float> signal_quantiles(std::span<const float> scores, const TrainingSet& events, std::size_t count) {
    std::vector<std::pair<float, float>> signal;
    double total = 0;
    for (std::size_t event = 0; event < scores.size(); ++event)
        if (events.targets()[event] > 0) total += signal.emplace_back(scores[event], events.weights()[event]).second;
    std::ranges::sort(signal, std::greater());
    std::vector<float> cuts;
    double kept = 0;
    for (const auto [value, weight] : signal)
        for (kept += weight; cuts.size() < count && kept >= total * (cuts.size() + 1) / count;)
            cuts.push_back(value);
    cuts.resize(count, signal.empty() ? 0 : signal.back().first);
    return cuts;
}

} // namespace

HeldOutYields::HeldOutYields(const Forest& forest, const TrainingSet& events, ThreadPool& pool)
    : rows_(first_shift + 2 * events.shifts().size()) {
    const Binning& binning = events.table().binning();
    const std::vector<float> nominal =
        score(forest, binning, {columns_of(events.table()), events.targets(), {}, true}, pool);
    const std::vector<float> thresholds = signal_quantiles(nominal, events, cuts);
    const auto add = [&](std::size_t row, float value, double weight) {
        rows_[row][std::ranges::lower_bound(thresholds, value, std::greater()) - thresholds.begin()] += weight;
    };
    const auto square = [](double weight) { return weight * weight; };

    for (std::size_t event = 0; event < events.size(); ++event) {
        const float weight = events.weights()[event];
        add(events.targets()[event] > 0 ? signal : background, nominal[event], weight);
        if (events.targets()[event] == 0) add(background_squares, nominal[event], square(weight));
    }
    for (std::size_t row = first_shift; const auto& shift : events.shifts()) {
        for (const Sample& sample : samples_of(*shift, events)) {
            const std::vector<float> varied = score(forest, binning, sample, pool);
            for (std::size_t event = 0; event < varied.size(); ++event) {
                if (sample.targets[event] > 0) continue;
                const float weight = sample.weights[event];
                add(row, varied[event], weight);
                if (!sample.is_row_for_row)
                    add(row + 1, varied[event], square(weight));
                else if (weight == 0)
                    add(row + 1, nominal[event], square(events.weights()[event]));
            }
        }
        row += 2;
    }
    for (auto& sums : rows_)
        std::partial_sum(sums.begin(), sums.end(), sums.begin());
}

void HeldOutYields::add(const HeldOutYields& other) {
    rows_.resize(other.rows_.size());
    for (std::size_t row = 0; row < rows_.size(); ++row)
        std::ranges::transform(rows_[row], other.rows_[row], rows_[row].begin(), std::plus());
}

double HeldOutYields::window_aams(const TrainingSet& events, const std::array<double, 2>& totals, double b_reg) const {
    const double per_background = totals[0] / rows_[background].back(), per_signal = totals[1] / rows_[signal].back();
    constexpr std::size_t window = 21;
    std::vector<double> curve;
    for (std::size_t cut = 0; cut < cuts; ++cut) {
        const double b = rows_[background][cut];
        const bool has_enough = b > 0 && b * b >= least_effective_events * rows_[background_squares][cut];
        // The loosest cuts always count, so that a tiny sample has a figure too.
        if (!has_enough && cut + window < cuts) {
            curve.clear();
            continue;
        }
        std::map<int, double> by_source;
        for (std::size_t row = first_shift; const auto& shift : events.shifts()) {
            const double difference = rows_[row][cut] - b, noise = rows_[row + 1][cut];
            by_source[shift->source] += shift->sides * std::sqrt(std::max(difference * difference - noise, 0.0)) / 2;
            row += 2;
        }
        double variance = 0;
        for (const auto& [source, sigma] : by_source)
            variance += sigma * sigma;
        const double value =
            aams(per_signal * rows_[signal][cut], per_background * b, per_background * std::sqrt(variance), b_reg);
        curve.push_back(std::isnan(value) ? 0 : value);
    }
    double best = 0;
    for (auto from = curve.begin(); from + window <= curve.end(); ++from)
        best = std::max(best, std::reduce(from, from + window) / window);
    return best;
}

} // namespace hepboost
