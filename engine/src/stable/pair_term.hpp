#pragma once

#include "growing/split.hpp"
#include "stable/leaf_system.hpp"
#include "stable/pooled_events.hpp"

namespace hepboost {

/// Ties the score of each varied copy to that of its event with a spring. As an adviser, it makes a split pay for the
/// springs that it stretches.
class PairTerm final : public SplitAdviser {
public:
    PairTerm(const PooledEvents& pooled, double strength, ThreadPool& pool);

    /// Sets the springs anew, and adds minus the gradient for each row of the pooled table.
    void add_pulls(std::span<const float> scores, std::span<float> first);
    /// For the tree that was grown after add_pulls.
    void add_curvature(LeafSystem& system, std::span<const std::uint16_t> leaves, std::size_t nodes) const;

    std::unique_ptr<Notes> root(const Selection& selection, ThreadPool& pool) override;
    Split choose(Notes& notes, const SplitSearch& search) const override;
    std::unique_ptr<Notes> divide(Notes& notes, const Split& split, ThreadPool& pool) const override;

private:
    struct Spring {
        std::uint32_t event;
        std::uint32_t copy;
        std::uint32_t shift;
        float stiffness;
    };
    struct NodeSprings;

    /// Adds each spring at its lower bin and takes it off at its higher, so that running sums give what a cut
    /// stretches.
    void fill_spans(std::vector<double>& histogram, std::span<const Spring> springs, ThreadPool& pool) const;
    void fill_ends(std::vector<double>& histogram, std::span<const Term> ends, ThreadPool& pool) const;

    const PooledEvents& pooled_;
    HistogramShape shape_;
    std::optional<Split> shelter_;
    std::size_t trees_ = 0;
    double strength_;
    ThreadPool& pool_;
    std::vector<float> probabilities_, stiffness_;
    mutable std::vector<Spring> selected_, spare_; ///< Each node changes only its own range.
};

} // namespace hepboost
