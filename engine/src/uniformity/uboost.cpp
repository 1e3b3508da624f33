#include "hepboost/grower.hpp"
#include "require.hpp"
#include "uniformity/score_levels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hepboost {
namespace {

constexpr double least_rate = 1e-4; ///< Of errors and purities, which keeps their logarithms finite.

double sum(const float* values, std::size_t count) {
    std::array<float, 16> lanes{};
    std::size_t index = 0;
    for (; index + lanes.size() <= count; index += lanes.size())
        for (std::size_t lane = 0; lane < lanes.size(); ++lane)
            lanes[lane] += values[index + lane];
    return std::accumulate(values + index, values + count, std::accumulate(lanes.begin(), lanes.end(), 0.0));
}

/// The boosted weights of one class, which are zero for the events of the other.
class ClassWeights {
public:
    ClassWeights(std::span<const float> labels, std::span<const float> weights, bool is_signal)
        : values(weights.size()), initial_(weights) {
        double total = 0;
        double negative = 0;
        for (std::size_t row = 0; row < weights.size(); ++row) {
            values[row] = weights[row] * (is_signal ? labels[row] : 1 - labels[row]);
            total += values[row];
            negative -= std::min(values[row], 0.0F);
        }
        // Unbounded, the trees would learn to misclassify negative events until those outweigh the rest. The bound
        // is the same for both signs, so they still cancel.
        const double most_boost = negative > 0 ? std::max(3.0, total / negative) : 1e12;
        bound_ = static_cast<float>(std::min(most_boost * target_total() / total, 1e30));
    }

    /// Scales the sum to half the number of events. Returns false where it is no longer positive.
    bool normalise(ThreadPool& pool) {
        std::vector<double> sums(ThreadPool::blocks(values.size()));
        pool.for_blocks(values.size(), [&](std::size_t block, std::size_t begin, std::size_t end) {
            sums[block] = sum(&values[begin], end - begin);
        });
        const auto scale = static_cast<float>(target_total() / std::accumulate(sums.begin(), sums.end(), 0.0));
        if (!(scale > 0 && std::isfinite(scale))) return false;
        pool.for_blocks(values.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
            std::transform(values.data() + begin, values.data() + end, &initial_[begin], &values[begin],
                           [scale, bound = bound_](float weight, float initial) {
                               const float size = std::min(std::abs(weight) * scale, std::abs(initial) * bound);
                               return std::copysign(size < 1e-20F ? 0 : size, weight); // Subnormals are slow.
                           });
        });
        return true;
    }

    std::vector<float> values;

private:
    [[nodiscard]] double target_total() const { return 0.5 * values.size(); }

    std::span<const float> initial_;
    float bound_;
};

struct Weights {
    ClassWeights signal, background;
};

double half_log_odds(double right, double wrong) {
    const double rate = std::clamp(right / (right + wrong), least_rate, 1 - least_rate);
    return right + wrong > 0 ? std::log(rate / (1 - rate)) / 2 : 0;
}

void set_votes(GrownTree& grown, const UBoostSettings& settings) {
    auto& nodes = grown.tree.nodes;
    double right = 0;
    double wrong = 0;
    for (std::size_t node = 0; node < nodes.size(); ++node) {
        if (!nodes[node].is_leaf()) continue;
        const auto& sums = grown.statistics[node];
        right += std::max({sums.first, sums.second, 0.0});
        wrong += std::max(std::min(sums.first, sums.second), 0.0);
    }
    const double alpha = half_log_odds(right, wrong);
    for (std::size_t node = 0; node < nodes.size(); ++node) {
        if (!nodes[node].is_leaf()) continue;
        const auto& sums = grown.statistics[node];
        // One more event of each class keeps a small, pure leaf from deciding alone.
        const double real_vote = half_log_odds(std::max(sums.first, 0.0) + 1, std::max(sums.second, 0.0) + 1);
        const double vote = settings.real_votes ? real_vote : (sums.first > sums.second ? alpha : -alpha);
        nodes[node].value = static_cast<float>(settings.learning_rate * vote);
    }
}

void boost_mistakes(const Tree& tree, std::span<const std::uint16_t> leaves, Weights& weights, ThreadPool& pool) {
    std::vector<std::array<float, 2>> factors;
    factors.reserve(tree.nodes.size());
    for (const Node& node : tree.nodes)
        factors.push_back({std::exp(-node.value), std::exp(node.value)});
    pool.for_blocks(leaves.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        for (auto row = begin; row < end; ++row) {
            const auto [signal, background] = factors[leaves[row]];
            weights.signal.values[row] *= signal;
            weights.background.values[row] *= background;
        }
    });
}

/// The uniforming step of one class.
class Uniformer {
public:
    Uniformer(const UniformClass& events, bool is_signal)
        : events_(events), is_signal_(is_signal), levels_(events, ScoreLevels::most), lags_(events.regions()) {}

    bool update(std::span<const float> scores, ThreadPool& pool) { return levels_.update(scores, pool); }

    /// The score at which `efficiency` of this class is classified correctly.
    [[nodiscard]] double cut_for(double efficiency) const {
        const double failing = is_signal_ ? 1 - efficiency : efficiency;
        double below = 0;
        for (int level = 0; level < levels_.count(); ++level) {
            const double share = levels_.shares()[level];
            if (share > 0 && below + share >= failing)
                return levels_.lowest() + levels_.spacing() * (level + (failing - below) / share);
            below += share;
        }
        return levels_.lowest() + levels_.spacing() * levels_.count();
    }

    /// Multiplies each weight by exp(β (ε_global - ε_region)).
    void boost_lagging_regions(double cut, double rate, Weights& weights, ThreadPool& pool) {
        const double mean_lag = find_lags(cut, pool);
        const double beta = rate * -std::log(std::clamp(mean_lag, least_rate, 1.0)) / 2;
        const std::size_t layers = events_.layers();
        const auto exponent = static_cast<float>(beta / layers);
        for (float& lag : lags_)
            lag = std::exp(std::clamp(exponent * lag, -10.0F, 10.0F));
        auto& boosted = (is_signal_ ? weights.signal : weights.background).values;
        pool.for_blocks(events_.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
            for (std::size_t layer = 0; layer < layers; ++layer)
                for (auto event = begin; event < end; ++event)
                    boosted[events_.rows[event]] *= lags_[events_.homes[layer * events_.size() + event]];
        });
    }

private:
    /// Returns the mean size of the lags.
    double find_lags(double cut, ThreadPool& pool) {
        // Events at the level of the cut count in part, so ties favour no region.
        std::array<float, ScoreLevels::most> correct{};
        double overall = 0;
        for (int level = 0; level < levels_.count(); ++level) {
            const double failing = std::clamp((cut - levels_.lowest()) / levels_.spacing() - level, 0.0, 1.0);
            correct[level] = static_cast<float>(is_signal_ ? 1 - failing : failing);
            overall += correct[level] * levels_.shares()[level];
        }
        const std::uint8_t* levels = levels_.of_events();
        for_regions(events_, pool, [&](std::size_t region) {
            double inside = 0;
            for (auto entry = events_.starts[region]; entry < events_.starts[region + 1]; ++entry)
                inside += events_.member_weights[entry] * correct[levels[events_.members[entry]]];
            const double lag = (overall * events_.totals[region] - inside) / events_.sizes[region];
            lags_[region] = static_cast<float>(std::clamp(lag, -1.0, 1.0));
        });
        double sum = 0;
        double total = 0;
        for (std::size_t region = 0; region < lags_.size(); ++region) {
            sum += events_.sizes[region] * std::abs(lags_[region]);
            total += events_.sizes[region];
        }
        return sum / total;
    }

    const UniformClass& events_;
    bool is_signal_;
    ScoreLevels levels_;
    std::vector<float> lags_;
};

} // namespace

UBoostResult train_uboost(const BinnedTable& table, std::span<const float> labels, std::span<const float> weights,
                          std::span<const UniformClass* const> uniform, const UBoostSettings& settings,
                          ThreadPool& pool, const std::function<void()>& after_tree) {
    const std::size_t rows = table.rows();
    const auto fits = [&](const UniformClass* events) { return events != nullptr && events->table_rows <= rows; };
    require(labels.size() == rows && weights.size() == rows && !uniform.empty() && std::ranges::all_of(uniform, fits),
            "the labels, weights and uniform classes do not fit the table");

    Weights boosted{{labels, weights, true}, {labels, weights, false}};
    std::vector<Uniformer> classes;
    classes.reserve(uniform.size());
    for (const UniformClass* events : uniform)
        classes.emplace_back(*events, labels[events->rows.front()] > 0);

    TreeSettings tree_settings = settings.tree;
    tree_settings.criterion = Criterion::gini;
    Grower grower(table, tree_settings, pool);
    UBoostResult result{{}, std::vector<float>(rows), std::vector<double>(table.features())};
    while (std::ssize(result.forest.trees) < settings.trees && boosted.signal.normalise(pool) &&
           boosted.background.normalise(pool)) {
        GrownTree grown = grower.grow(boosted.signal.values, boosted.background.values);
        set_votes(grown, settings);
        grower.add_leaf_values(grown.tree, result.scores);
        boost_mistakes(grown.tree, grower.leaves(), boosted, pool);
        if (classes.front().update(result.scores, pool)) {
            const double cut = classes.front().cut_for(settings.target_efficiency);
            for (Uniformer& events : classes)
                if (&events == &classes.front() || events.update(result.scores, pool))
                    events.boost_lagging_regions(cut, settings.uniforming_rate, boosted, pool);
        }
        for (std::size_t node = 0; node < grown.tree.nodes.size(); ++node)
            if (const Node& split = grown.tree.nodes[node]; !split.is_leaf())
                result.gains[split.feature] += grown.statistics[node].gain;
        result.forest.trees.push_back(std::move(grown.tree));
        if (after_tree) after_tree();
    }
    return result;
}

} // namespace hepboost
