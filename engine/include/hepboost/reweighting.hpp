#pragma once

#include "hepboost/grower.hpp"
#include "hepboost/model.hpp"

#include <span>
#include <vector>

namespace hepboost {

struct ReweightSettings {
    TreeSettings tree; ///< The criterion is always the symmetrised χ².
    double learning_rate = 0.1;
    double regularisation = 5; ///< Added to both sums of a leaf.
    /// With multiplier m, both samples' weights get the factor (saturation + 1) / (saturation + m). The best m
    /// stays the same, but a region of large m no longer outweighs the rest. A value of 1 gives the log loss.
    double saturation = 1;
    int random_cuts = 0; ///< Each node tries this many cuts per feature, placed at random; 0 means every cut.
    /// A leaf whose two sums differ by z standard deviations is scaled by z² / (z² + noise_damping).
    double noise_damping = 0;
};

/// Boosts the logarithm of a multiplier that makes the original events look like the target's.
class ReweightBooster {
public:
    /// The table, which must outlive this as must the pool, holds `originals` original events and then the target.
    /// Both samples' weights have equal totals. An event of zero weight is only scored.
    ReweightBooster(const BinnedTable& table, std::size_t originals, std::span<const float> weights,
                    const ReweightSettings& settings, ThreadPool& pool);

    /// Grows a tree at the events' `scores`, and adds it to them.
    Tree add_tree(std::span<float> scores);

    /// The χ² that the splits on each feature have gained so far.
    [[nodiscard]] const std::vector<double>& gains() const { return gains_; }

private:
    void weigh(std::span<const float> scores);
    [[nodiscard]] double leaf_value(const NodeStatistics& sums, const NodeStatistics& variances) const;

    std::size_t originals_;
    std::vector<float> weights_;
    ReweightSettings settings_;
    ThreadPool& pool_;
    Grower grower_;
    std::uint64_t trees_ = 0;
    std::vector<float> target_, original_; ///< Each event's current weight, or zero if it is of the other sample.
    /// The squares of all current weights, and of the negative original ones. Empty where no leaf needs them.
    std::vector<float> squares_, negative_squares_;
    std::vector<double> gains_;
};

/// A forest with the exponential link, with each multiplier m turned into `scale * min(m, cap)`.
Model limited_multipliers(const Model& model, double cap, double scale);

} // namespace hepboost
