#pragma once

#include "hepboost/grower.hpp"
#include "hepboost/training.hpp"

namespace hepboost {

/// Turns an event's weight into the one that training starts from. Varied copies get the nominal factors, since
/// scaling each sample on its own would erase uncertainties on the rate.
class StartingWeights {
public:
    /// Throws where a class, or the whole sample of a regression, has no positive weight.
    StartingWeights(const TrainingSet& events, const BoostSettings& settings);

    float operator()(float weight, float target) const {
        return ignores_negative_ && weight < 0 ? 0 : static_cast<float>(weight * factors_[target > 0]);
    }
    [[nodiscard]] std::vector<float> operator()(std::span<const float> weights, std::span<const float> targets) const;

    /// The sum of the starting weights, which is the number of events where none is negative.
    [[nodiscard]] double total() const { return total_; }
    /// The mean size of the starting weights in the class where that is less.
    [[nodiscard]] double lighter_mean() const { return lighter_mean_; }

private:
    bool ignores_negative_;
    std::array<double, 2> factors_{1, 1};
    double total_ = 0;
    double lighter_mean_ = 1;
};

/// One training's input. Its strengths are all set.
struct Job {
    const TrainingSet& events;
    const BoostSettings& settings;
    const Hooks& hooks;
    ThreadPool& pool;
    StartingWeights starting{events, settings};
    TreeSettings tree = tree_settings();

    /// With the least node size turned into events and weight, and with the defaults that depend on the sample.
    [[nodiscard]] TreeSettings tree_settings() const;
};

/// A boosting method, which adds one tree at a time.
class Booster {
public:
    virtual ~Booster() = default;
    [[nodiscard]] virtual double initial_score() const { return 0; }
    /// Appends at most one tree to `result`, and its splits' gains to `gains`. False once no more trees can help.
    virtual bool add_tree(TrainingResult& result, std::vector<double>& gains) = 0;
};

inline void add_gains(const GrownTree& grown, double weight, std::vector<double>& gains) {
    for (std::size_t index = 0; index < grown.statistics.size(); ++index)
        if (const Node& node = grown.tree.nodes[index]; !node.is_leaf())
            gains[node.feature] += weight * grown.statistics[index].gain;
}

std::unique_ptr<Booster> make_ada_booster(const Job& job);
std::unique_ptr<Booster> make_gradient_booster(const Job& job);
std::unique_ptr<Booster> make_stable_booster(const Job& job);

/// Trains with the strengths as they are set.
TrainingResult boost(const TrainingSet& events, const BoostSettings& settings, ThreadPool& pool, const Hooks& hooks);

} // namespace hepboost
