#pragma once

#include "stable/leaf_system.hpp"
#include "stable/pooled_events.hpp"

namespace hepboost {

/// Penalises r = ln(varied / nominal) of the background yields that pass soft cuts on the score.
class YieldTerm {
public:
    /// `strength` is μ times the number of events.
    YieldTerm(const PooledEvents& pooled, double strength, ThreadPool& pool);

    /// Places the cuts anew, and adds minus the gradient for each row of the pooled table.
    void add_pulls(std::span<const float> scores, std::span<float> first);
    /// For the tree that was grown after add_pulls.
    void add_curvature(LeafSystem& system, std::span<const std::uint16_t> leaves, std::size_t nodes) const;

private:
    using ByCut = std::array<double, cut_count>;
    struct Residual {
        ByCut yields{};
        ByCut stiffness{}; ///< The factor of r² / 2.
    };

    [[nodiscard]] AtCuts place_cuts(std::span<const float> scores) const;
    [[nodiscard]] ByCut sum_passing(std::span<const Term> terms, bool squared) const;
    void pull(std::span<const Term> terms, const ByCut& pulls, std::span<float> first) const;
    [[nodiscard]] std::vector<double> slopes(std::span<const Term> terms, std::span<const std::uint16_t> leaves,
                                             std::size_t nodes) const;

    const PooledEvents& pooled_;
    double strength_;
    ThreadPool& pool_;
    std::vector<float> row_factors_;
    Passing passing_;
    ByCut nominal_{};
    std::vector<Residual> residuals_;
};

} // namespace hepboost
