#include "boosting/booster.hpp"
#include "boosting/losses.hpp"
#include "kernels/training.hpp"

#include <algorithm>

namespace hepboost {
namespace {

class GradientBooster final : public Booster {
public:
    explicit GradientBooster(const Job& job)
        : job_(job), settings_(job.settings), grower_(job.events.table(), job.tree, job.pool),
          weights_(job.starting(job.events.weights(), job.events.targets())),
          initial_score_(job.hooks.initial_score.value_or(
              settings_.tmva_gradient ? 0 : best_constant(loss(), job.events.targets(), weights_))),
          scores_(weights_.size(), static_cast<float>(initial_score_)), first_(weights_.size()),
          second_(weights_.size()) {}

    [[nodiscard]] double initial_score() const override { return initial_score_; }

    bool add_tree(TrainingResult& result, std::vector<double>& gains) override {
        differentiate();
        const bool like_tmva = settings_.tmva_gradient;
        GrownTree grown = grower_.grow(first_, like_tmva ? weights_ : second_);
        const auto sums = like_tmva ? grower_.sum_by_node(grown.tree, first_, second_) : grown.statistics;
        for (std::size_t index = 0; index < sums.size(); ++index)
            if (Node& node = grown.tree.nodes[index]; node.is_leaf())
                node.value = static_cast<float>(settings_.learning_rate * step(sums[index]));
        grower_.add_leaf_values(grown.tree, scores_);
        add_gains(grown, 1, gains);
        result.forest.trees.push_back(std::move(grown.tree));
        return true;
    }

private:
    [[nodiscard]] Loss loss() const { return settings_.loss; }

    void differentiate() {
        const LossKernels& kernels = loss_kernels();
        auto derivatives = settings_.tmva_gradient ? kernels.tmva_log : kernels.log;
        if (loss() != Loss::log) derivatives = loss() == Loss::squared ? kernels.squared : kernels.exponential;
        job_.pool.for_blocks(scores_.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
            derivatives(&first_[begin], &second_[begin], &scores_[begin], &job_.events.targets()[begin],
                        &weights_[begin], end - begin);
        });
        if (job_.hooks.adjust_derivatives) job_.hooks.adjust_derivatives(scores_, weights_, first_, second_);
    }

    [[nodiscard]] double step(const NodeStatistics& sums) const {
        const double curvature = sums.second + job_.tree.l2;
        if (!(curvature > 0)) return 0;
        if (loss() == Loss::squared) return sums.first / curvature;
        // Stock TMVA has no bound; this one only acts where negative weights have all but cancelled the curvature.
        const double bound = settings_.tmva_gradient ? 25 * largest_step : largest_step;
        return std::clamp(sums.first / curvature, -bound, bound);
    }

    const Job& job_;
    const BoostSettings& settings_;
    Grower grower_;
    std::vector<float> weights_;
    double initial_score_;
    std::vector<float> scores_, first_, second_;
};

} // namespace

std::unique_ptr<Booster> make_gradient_booster(const Job& job) { return std::make_unique<GradientBooster>(job); }

} // namespace hepboost
