#include "boosting/losses.hpp"
#include "growing/routing.hpp"
#include "require.hpp"
#include "stable/pair_term.hpp"
#include "stable/yield_term.hpp"

#include <algorithm>
#include <cmath>

namespace hepboost {
namespace {

/// Log-loss gradient boosting on the nominal events, with penalties on how variations move the background.
class StableBooster final : public Booster {
public:
    explicit StableBooster(const Job& job)
        : job_(job), pooled_(job), sampler_(job.tree, job.pool), grower_(pooled_.table, job.tree, job.pool),
          weights_(job.starting(job.events.weights(), job.events.targets())),
          initial_score_(job.hooks.initial_score.value_or(best_constant(Loss::log, job.events.targets(), weights_))),
          scores_(pooled_.table.rows(), static_cast<float>(initial_score_)), first_(scores_.size()),
          second_(scores_.size()) {
        const Strengths& strengths = job.settings.strengths;
        if (const double mu = strengths.yield_strength.value_or(0); mu > 0)
            yields_.emplace(pooled_, mu * job.starting.total(), job.pool);
        if (const double nu = strengths.pair_strength.value_or(0); nu > 0 && !pooled_.pairs.empty())
            pairs_.emplace(pooled_, nu, job.pool);
    }

    [[nodiscard]] double initial_score() const override { return initial_score_; }

    bool add_tree(TrainingResult& result, std::vector<double>& gains) override {
        differentiate();
        select();
        GrownTree grown = grower_.grow(first_, second_, selection_, pairs_ ? &*pairs_ : nullptr);
        set_leaves(grown);
        grower_.add_leaf_values(grown.tree, scores_);
        add_gains(grown, 1, gains);
        result.forest.trees.push_back(std::move(grown.tree));
        return true;
    }

private:
    void differentiate() {
        const std::size_t events = weights_.size();
        job_.pool.for_blocks(events, [&](std::size_t, std::size_t begin, std::size_t end) {
            loss_kernels().log(&first_[begin], &second_[begin], &scores_[begin], &job_.events.targets()[begin],
                               &weights_[begin], end - begin);
        });
        if (job_.hooks.adjust_derivatives)
            job_.hooks.adjust_derivatives(std::span(scores_).first(events), weights_, std::span(first_).first(events),
                                          std::span(second_).first(events));
        std::fill(first_.begin() + events, first_.end(), 0.0F);
        if (yields_) yields_->add_pulls(scores_, first_);
        if (pairs_) pairs_->add_pulls(scores_, first_);
    }

    /// A copy is selected with its event: the penalties pull the two in opposite ways, which must cancel in a node
    /// that holds both.
    void select() {
        const std::size_t events = pooled_.first_copy;
        const auto& pairs = pooled_.pairs;
        selection_ = sampler_.next(std::span(first_).first(events), std::span(second_).first(events));
        if (selection_.is_everything) {
            selection_.copies = pairs.size();
            return;
        }
        // The penalties' solve takes every event, so the leaves' sums do too.
        selection_.draws.clear();
        factors_.assign(events, 0.0F);
        const std::size_t selected = selection_.rows.size();
        for (std::size_t i = 0; i < selected; ++i)
            factors_[selection_.rows[i]] = selection_.factors[i];
        selection_.rows.resize(selected + pairs.size());
        selection_.factors.resize(selected + pairs.size());
        std::size_t count = selected;
        for (std::size_t index = 0; index < pairs.size(); ++index) {
            selection_.rows[count] = events + index;
            count += (selection_.factors[count] = factors_[pairs[index].event]) > 0;
        }
        selection_.rows.resize(count);
        selection_.factors.resize(count);
        selection_.copies = count - selected;
    }

    void set_leaves(GrownTree& grown) {
        const bool sums_are_whole = selection_.is_everything || selection_.is_thinned;
        const auto sums = sums_are_whole ? grown.statistics : grower_.sum_by_node(grown.tree, first_, second_);
        LeafSystem system(grown.tree);
        std::vector<double> pulls(system.size());
        for (std::size_t leaf = 0; leaf < system.size(); ++leaf) {
            pulls[leaf] = sums[system.node_of(leaf)].first;
            system.curvature(leaf, leaf) = sums[system.node_of(leaf)].second + job_.tree.l2;
        }
        if (yields_) yields_->add_curvature(system, grower_.leaves(), sums.size());
        if (pairs_) pairs_->add_curvature(system, grower_.leaves(), sums.size());
        const std::vector<double> steps = system.solve(std::move(pulls));

        // One factor bounds all steps, since bounding each would break the balance between them.
        double largest = largest_step;
        for (const double step : steps)
            largest = std::max(largest, std::abs(step));
        for (std::size_t leaf = 0; leaf < system.size(); ++leaf)
            grown.tree.nodes[system.node_of(leaf)].value =
                static_cast<float>(job_.settings.learning_rate * steps[leaf] * largest_step / largest);
    }

    const Job& job_;
    PooledEvents pooled_;
    Sampler sampler_;
    Grower grower_;
    std::vector<float> weights_;
    double initial_score_;
    std::vector<float> scores_, first_, second_, factors_;
    Selection selection_;
    std::optional<YieldTerm> yields_;
    std::optional<PairTerm> pairs_;
};

} // namespace

std::unique_ptr<Booster> make_stable_booster(const Job& job) {
    require(job.settings.tree.max_depth <= deepest_stable_tree, "StableBDT's depth is at most ", deepest_stable_tree,
            ", not ", job.settings.tree.max_depth);
    const Strengths& strengths = job.settings.strengths;
    const bool is_penalised = strengths.yield_strength.value_or(0) > 0 || strengths.pair_strength.value_or(0) > 0;
    const bool background_varies =
        std::ranges::any_of(job.events.shifts(), [](auto& shift) { return shift->affects[0]; });
    if (!is_penalised || !background_varies) return make_gradient_booster(job);
    return std::make_unique<StableBooster>(job);
}

} // namespace hepboost
