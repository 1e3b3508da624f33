#include "boosting/booster.hpp"
#include "boosting/purity_penalty.hpp"
#include "growing/routing.hpp"
#include "growing/sums.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace hepboost {
namespace {

constexpr double least_error = 1e-10;
constexpr double least_alpha = 1e-7;

double purity(const NodeStatistics& sums) {
    const double total = sums.first + sums.second;
    return total > 0 ? std::clamp(sums.first / total, 0.0, 1.0) : 0.5;
}

/// The weight that a tree's votes get wrong, and all the weight. A vote between -1 and 1 is partly wrong.
struct Errors {
    double wrong = 0;
    double total = 0;

    void add(const Tree& tree, std::span<const NodeStatistics> sums) {
        for (std::size_t index = 0; index < sums.size(); ++index)
            if (const Node& node = tree.nodes[index]; node.is_leaf())
                wrong += (sums[index].first * (1.0 - node.value) + sums[index].second * (1.0 + node.value)) / 2;
        total += sums[0].first + sums[0].second;
    }
    [[nodiscard]] double rate() const {
        return total > 0 ? std::clamp(wrong / total, least_error, 1 - least_error) : 0.5;
    }
};

/// Makes one leaf of each pair of leaves with the same vote, as TMVA does, and drops the unused nodes.
void merge_equal_votes(GrownTree& grown) {
    auto& nodes = grown.tree.nodes;
    for (std::size_t index = nodes.size(); index-- > 0;) {
        if (nodes[index].is_leaf()) continue;
        const Node left = nodes[nodes[index].left], right = nodes[nodes[index].left + 1];
        if (left.is_leaf() && right.is_leaf() && left.value == right.value) nodes[index] = left;
    }
    GrownTree merged{{{nodes[0]}}, {grown.statistics[0]}};
    for (std::size_t index = 0; index < merged.tree.nodes.size(); ++index) {
        if (merged.tree.nodes[index].is_leaf()) continue;
        const int left = std::exchange(merged.tree.nodes[index].left, static_cast<int>(merged.tree.nodes.size()));
        for (const int child : {left, left + 1}) {
            merged.tree.nodes.push_back(nodes[child]);
            merged.statistics.push_back(grown.statistics[child]);
        }
    }
    grown = std::move(merged);
}

class AdaBooster final : public Booster {
public:
    explicit AdaBooster(const Job& job)
        : job_(job), settings_(job.settings), is_real_(settings_.method == Method::real_ada_boost),
          lambda_boost_(settings_.strengths.lambda_boost.value_or(0)), grower_(job.events.table(), job.tree, job.pool),
          nominal_(start({{}, job.events.targets(), job.events.weights(), true})) {
        const double lambda_cut = settings_.strengths.lambda_cut.value_or(0);
        if (lambda_cut == 0 && lambda_boost_ == 0) return;
        for (const auto& shift : job.events.shifts()) {
            BoostedShift& boosted = shifts_.emplace_back(BoostedShift{shift.get(), {}});
            for (const Sample& sample : samples_of(*shift, job.events)) {
                boosted.samples.push_back(start(sample));
                boosted.samples.back().leaves.resize(sample.targets.size());
            }
        }
        if (lambda_cut > 0 && !shifts_.empty()) penalty_ = std::make_unique<PurityPenalty>(shifts_, lambda_cut);
    }

    bool add_tree(TrainingResult& result, std::vector<double>& gains) override {
        GrownTree grown = grower_.grow(nominal_.weights[1], nominal_.weights[0], penalty_.get());
        for (std::size_t index = 0; index < grown.statistics.size(); ++index)
            if (Node& node = grown.tree.nodes[index]; node.is_leaf())
                node.value = vote(purity(grown.statistics[index]));

        // The bag grows the tree, but every event judges it.
        const bool bags = settings_.tree.row_fraction != 1 || settings_.tree.with_replacement;
        Errors errors;
        errors.add(grown.tree, bags ? sums_of(grown.tree, nominal_, grower_.leaves()) : grown.statistics);
        const double error = errors.rate();
        const double alpha = settings_.learning_rate * std::log((1 - error) / error) *
                             std::exp(-lambda_boost_ / 2 * route_variations(grown.tree, error));

        const bool is_useful = alpha > least_alpha;
        if (is_useful) {
            boost_weights(grown.tree, alpha);
            add_gains(grown, alpha, gains);
        }
        if (is_useful || result.forest.trees.empty()) record(std::move(grown), std::max(alpha, least_alpha), result);
        const bool next_tree_differs = is_useful || bags || settings_.tree.features_per_node > 0;
        return next_tree_differs && error > least_error;
    }

private:
    [[nodiscard]] BoostedSample start(const Sample& sample) const {
        BoostedSample boosted{sample.columns, sample.is_row_for_row, {}, {}};
        for (auto& weights : boosted.weights)
            weights.resize(sample.targets.size());
        for (std::size_t event = 0; event < sample.targets.size(); ++event)
            boosted.weights[sample.targets[event] > 0][event] =
                job_.starting(sample.weights[event], sample.targets[event]);
        return boosted;
    }

    [[nodiscard]] float vote(double purity) const {
        if (is_real_) return static_cast<float>(2 * purity - 1);
        return static_cast<float>(purity) > settings_.purity_limit ? 1 : -1;
    }

    std::vector<NodeStatistics> sums_of(const Tree& tree, const BoostedSample& sample,
                                        std::span<const std::uint16_t> leaves) const {
        return sum_by_node(tree, leaves, sample.weights[1], sample.weights[0], {}, job_.pool);
    }

    /// Sends the varied events through the tree, and returns Δsys2 of its error rate if λ_Boost needs that.
    double route_variations(const Tree& tree, double nominal_error) {
        double squares = 0;
        for (BoostedShift& shift : shifts_) {
            Errors errors;
            for (BoostedSample& sample : shift.samples) {
                find_leaves(tree, job_.events.table().binning(), sample.columns, sample.leaves, job_.pool);
                if (lambda_boost_ > 0) errors.add(tree, sums_of(tree, sample, sample.leaves));
            }
            if (lambda_boost_ > 0) squares += shift.shift->sides * std::pow(errors.rate() - nominal_error, 2);
        }
        return squares;
    }

    void boost_weights(const Tree& tree, double alpha) {
        const bool divides_negative = settings_.negative_weights == NegativeWeights::inverse_boost;
        std::vector<float> factors;
        for (const Node& node : tree.nodes)
            for (const double sign : {1.0, -1.0}) {
                const double agreement = sign * node.value;
                // The bound keeps weights finite at any β.
                const double power = std::clamp(is_real_ ? -alpha * agreement : alpha * (agreement < 0), -25.0, 25.0);
                factors.push_back(static_cast<float>(std::exp(power)));
                factors.push_back(static_cast<float>(std::exp(divides_negative ? -power : power)));
            }

        const double total = multiply(nominal_, grower_.leaves(), factors);
        const auto to_start = static_cast<float>(total > 0 ? job_.starting.total() / total : 1);
        job_.pool.for_blocks(job_.events.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
            for (auto& weights : nominal_.weights)
                loss_kernels().scale(&weights[begin], end - begin, to_start);
        });
        for (BoostedShift& shift : shifts_)
            for (BoostedSample& sample : shift.samples)
                job_.pool.for_blocks(sample.leaves.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
                    auto& [background, signal] = sample.weights;
                    loss_kernels().boost(&signal[begin], &background[begin], &sample.leaves[begin], end - begin,
                                         factors.data());
                    for (auto& weights : sample.weights)
                        loss_kernels().scale(&weights[begin], end - begin, to_start);
                });
    }

    /// Returns the new sum of weights.
    double multiply(BoostedSample& sample, std::span<const std::uint16_t> leaves,
                    const std::vector<float>& factors) const {
        return sum_blocks<1>(job_.pool, leaves.size(), [&](std::size_t begin, std::size_t end) {
            float *background = &sample.weights[0][begin], *signal = &sample.weights[1][begin];
            loss_kernels().boost(signal, background, &leaves[begin], end - begin, factors.data());
            return std::array{sampling_kernels().sum(signal, end - begin) +
                              sampling_kernels().sum(background, end - begin)};
        })[0];
    }

    void record(GrownTree grown, double alpha, TrainingResult& result) const {
        if (!is_real_) merge_equal_votes(grown);
        // Real AdaBoost moves the weights both ways, so its step in log-odds is twice α.
        const double tree_weight = is_real_ ? 2 * alpha : alpha;
        auto& purities = result.purities.emplace_back();
        for (std::size_t index = 0; index < grown.statistics.size(); ++index) {
            grown.tree.nodes[index].value = static_cast<float>(tree_weight * grown.tree.nodes[index].value);
            purities.push_back(static_cast<float>(purity(grown.statistics[index])));
        }
        result.tree_weights.push_back(tree_weight);
        result.forest.trees.push_back(std::move(grown.tree));
    }

    const Job& job_;
    const BoostSettings& settings_;
    bool is_real_;
    double lambda_boost_;
    Grower grower_;
    BoostedSample nominal_;
    std::vector<BoostedShift> shifts_;
    std::unique_ptr<PurityPenalty> penalty_;
};

} // namespace

std::unique_ptr<Booster> make_ada_booster(const Job& job) { return std::make_unique<AdaBooster>(job); }

} // namespace hepboost
