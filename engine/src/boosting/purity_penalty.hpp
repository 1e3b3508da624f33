#pragma once

#include "boosting/boosted_sample.hpp"
#include "growing/split.hpp"

namespace hepboost {

/// saBDT's λ_Cut: lowers a split's gain by how far the variations move its children's purities.
///
/// The penalty only lowers gains. So features are tried in the order of their plain gain, and varied histograms are
/// filled only while a feature can still win; the result is that of a full search.
class PurityPenalty final : public SplitAdviser {
public:
    PurityPenalty(const std::vector<BoostedShift>& shifts, double lambda_cut);

    std::unique_ptr<Notes> root(const Selection& selection, ThreadPool& pool) override;
    Split choose(Notes& notes, const SplitSearch& search) const override;
    std::unique_ptr<Notes> divide(Notes& notes, const Split& split, ThreadPool& pool) const override;

private:
    struct Entry {
        std::uint32_t row;
        float weight;
    };
    /// The events of one class in one part of a varied sample.
    struct Group {
        const BoostedSample* sample;
        std::size_t shift;
        int label;
        std::vector<Entry> entries, spare;
    };
    struct Ranges : Notes {
        std::vector<std::span<Entry>> by_group;
    };

    /// Δsys2(p_left) + Δsys2(p_right) for each bin of a feature.
    void purity_shifts(const Ranges& ranges, const SplitSearch& search, int feature, BinGains& squares) const;

    const std::vector<BoostedShift>& shifts_;
    double lambda_cut_;
    mutable std::vector<Group> groups_; ///< Each node changes only its own ranges.
};

} // namespace hepboost
