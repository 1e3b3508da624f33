#include "model/combining.hpp"

#include "kernels/scoring.hpp"
#include "model/scratch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hepboost {
namespace {

/// AdaBoost's response is the weighted mean of the votes or of the purities.
double tmva_response(const TreeSum& sum, double score, double total_tree_weight) {
    if (sum.votes == Votes::none) return sum.link == Link::logistic ? 2 / (1 + std::exp(-score)) - 1 : score;
    if (total_tree_weight <= std::numeric_limits<double>::epsilon()) return 0;
    const double vote = std::clamp((score - sum.forest.bias) / total_tree_weight, -1.0, 1.0);
    return sum.votes == Votes::purity ? (vote + 1) / 2 : vote;
}

void combine_kind(const TreeSum& sum, const Sums& sums, Output output, double total_tree_weight, double* result) {
    for (std::size_t event = 0; event < sums.events; ++event) {
        const double remainder = sums.forests > 1 ? sums.of(1)[event] : 0;
        const double score = std::clamp(sum.forest.bias + sums.of(0)[event] + remainder, sum.lowest, sum.highest);
        if (output == Output::tmva) {
            result[event] = tmva_response(sum, score, total_tree_weight);
        } else if (output == Output::raw || sum.link == Link::identity) {
            result[event] = score;
        } else if (sum.link == Link::exponential) {
            result[event] = std::exp(score);
        } else {
            const double odds_against = std::exp(std::min(-score, 700.0));
            const double signal = 1 / (1 + odds_against);
            if (output == Output::probabilities) {
                result[2 * event] = odds_against * signal;
                result[2 * event + 1] = signal;
            } else {
                result[event] = signal;
            }
        }
    }
}

void combine_kind(const Committee& committee, const Sums& sums, Output output, double* result) {
    const std::size_t members = committee.forests.size();
    for (std::size_t member = 0; member < members; ++member) {
        const auto bias = static_cast<float>(committee.forests[member].bias);
        std::for_each_n(sums.of(member), sums.events, [&](float& value) { value += bias; });
    }
    scoring_kernels().vote(sums.values, members * sums.stride, static_cast<float>(committee.width));
    Scratch<double> totals(sums.events);
    std::ranges::fill(totals, 0);
    for (std::size_t member = 0; member < members; ++member)
        std::transform(totals.begin(), totals.end(), sums.of(member), totals.begin(), std::plus());
    for (std::size_t event = 0; event < sums.events; ++event) {
        const double vote = totals[event] / static_cast<double>(members);
        if (output == Output::probabilities) {
            result[2 * event] = 1 - vote;
            result[2 * event + 1] = vote;
        } else {
            constexpr double margin = 1e-12; // Keeps the logit of a unanimous vote finite.
            result[event] = output == Output::raw ? std::log((vote + margin) / (1 - vote + margin)) : vote;
        }
    }
}

void combine_kind(const Multiclass& multiclass, const Sums& sums, Output output, double* result) {
    const std::size_t classes = multiclass.forests.size();
    for (std::size_t event = 0; event < sums.events; ++event) {
        const std::span scores(result + event * classes, classes);
        for (std::size_t k = 0; k < classes; ++k)
            scores[k] = multiclass.forests[k].bias + sums.of(k)[event];
        if (output == Output::raw) continue;
        const double highest = std::ranges::max(scores);
        for (double& score : scores)
            score = std::exp(score - highest);
        const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
        for (double& score : scores)
            score /= total;
    }
}

void combine_kind(const Median& median, const Sums& sums, double* result) {
    const std::size_t size = median.forests.size();
    const double half = std::accumulate(median.weights.begin(), median.weights.end(), 0.0) / 2;
    Scratch<std::pair<double, std::size_t>> sorted(size);
    for (std::size_t event = 0; event < sums.events; ++event) {
        for (std::size_t k = 0; k < size; ++k)
            sorted[k] = {median.forests[k].bias + sums.of(k)[event], k};
        std::ranges::sort(sorted);
        std::size_t passed = 0;
        for (double weight = 0; passed < size && (passed == 0 || weight <= half); ++passed)
            weight += median.weights[sorted[passed].second];
        // TMVA's unsigned arithmetic leaves its window undefined where it would start below the first tree.
        const std::size_t begin = passed - std::min(passed, size / 6 + 1), end = std::min(size, passed + size / 6);
        double total = 0;
        for (std::size_t k = begin; k < end; ++k)
            total += sorted[k].first;
        result[event] = total / static_cast<double>(end - begin);
    }
}

} // namespace

std::span<const Forest> forests_of(const Model::Kind& kind) {
    return std::visit(
        [](const auto& alternative) -> std::span<const Forest> {
            if constexpr (requires { alternative.forest; }) return {&alternative.forest, 1};
            if constexpr (requires { alternative.forests; }) return alternative.forests;
            return {};
        },
        kind);
}

void combine(const Model::Kind& kind, const Sums& sums, Output output, double total_tree_weight, double* result) {
    if (const auto* sum = std::get_if<TreeSum>(&kind))
        combine_kind(*sum, sums, output, total_tree_weight, result);
    else if (const auto* committee = std::get_if<Committee>(&kind))
        combine_kind(*committee, sums, output, result);
    else if (const auto* multiclass = std::get_if<Multiclass>(&kind))
        combine_kind(*multiclass, sums, output, result);
    else
        combine_kind(std::get<Median>(kind), sums, result);
}

} // namespace hepboost
