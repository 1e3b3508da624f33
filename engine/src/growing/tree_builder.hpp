#pragma once

#include "growing/entries.hpp"
#include "hepboost/grower.hpp"

#include <deque>

namespace hepboost {

/// Finds a tree's splits. The threads share the work of each large node; below those, each takes whole subtrees.
/// Only the smaller child's histogram is filled: its sibling's is the parent's less that one.
class TreeBuilder {
public:
    TreeBuilder(const Binning& binning, const Entries& entries, const TreeSettings& settings, ThreadPool& pool);

    GrownTree build(const Selection& selection, SplitAdviser* adviser);

private:
    struct Branch {
        std::size_t begin = 0, end = 0; ///< Its range of positions.
        int depth = 0;
        std::uint64_t path = 1; ///< A 1, then a bit per turn.
        Sums total{};
        Sums* histogram = nullptr;
        std::unique_ptr<SplitAdviser::Notes> notes;
        Split split;
        std::unique_ptr<std::array<Branch, 2>> children;

        [[nodiscard]] std::size_t size() const { return end - begin; }
    };
    /// Histograms, allocated on first use and kept for the next tree.
    using Shelf = std::deque<std::vector<Sums>>;
    static constexpr int all_workers = -1;

    void expand(Branch& branch, int worker);
    [[nodiscard]] bool may_split(const Branch& branch) const;
    [[nodiscard]] std::vector<int> draw_features(const Branch& branch) const;
    [[nodiscard]] Split choose(Branch& branch, ThreadPool& pool) const;
    std::size_t partition(const Branch& branch, ThreadPool& pool);
    void fill(const Branch& branch, ThreadPool& pool);
    Sums* histogram_at(Shelf& shelf, std::size_t index) const;
    [[nodiscard]] GrownTree flatten(const Branch& root) const;

    const Binning& binning_;
    const Entries& entries_;
    TreeSettings settings_;
    ThreadPool& pool_;
    ThreadPool one_thread_{1};
    std::vector<int> features_;

    std::uint64_t trees_ = 0;
    SplitRules rules_{};
    SplitAdviser* adviser_ = nullptr;
    std::vector<std::uint32_t> positions_, spare_positions_;
    std::vector<Branch*> subtrees_;
    Shelf shared_;
    std::size_t shared_in_use_ = 0;
    std::vector<Shelf> by_worker_; ///< One histogram per depth.
};

} // namespace hepboost
