#pragma once

#include "growing/entries.hpp"
#include "hepboost/grower.hpp"

namespace hepboost {

/// Finds a tree's splits. Only the smaller child's histogram is filled: its sibling's is the parent's less that one.
///
/// The entries are dealt into one stripe per thread, where they stay while the upper levels grow, so that only
/// histograms travel between caches. Below those levels, each thread grows whole subtrees.
class TreeBuilder {
public:
    TreeBuilder(const Binning& binning, const Entries& entries, const TreeSettings& settings, ThreadPool& pool);

    GrownTree build(const Selection& selection, SplitAdviser* adviser);

private:
    struct Branch {
        int depth = 0;
        std::uint64_t path = 1; ///< A 1, then a bit per turn.
        Sums total{};
        std::vector<std::span<std::uint32_t>> positions; ///< By stripe.
        Sums* histogram = nullptr;
        std::unique_ptr<SplitAdviser::Notes> notes;
        Split split;
        std::unique_ptr<std::array<Branch, 2>> children;

        [[nodiscard]] std::size_t size() const;
        [[nodiscard]] Branch& smaller_child() const;
    };
    using Level = std::vector<Branch*>;
    /// Histograms, allocated on first use and kept for the next tree.
    using Shelf = std::vector<std::vector<Sums>>;

    void start(Branch& root);
    void grow_level(const Level& level);
    void grow_subtree(Branch& branch, int worker);

    [[nodiscard]] bool may_split(const Branch& branch) const;
    [[nodiscard]] bool may_grow_on(const Branch& branch) const;
    [[nodiscard]] std::vector<int> draw_features(const Branch& branch) const;
    void split(Branch& branch, ThreadPool& pool) const;
    void partition(Branch& parent, std::size_t stripe);
    void fill_in_stripes(const Level& branches);
    void gather_stripes(const Level& branches, std::size_t index);
    void derive_larger_child(Branch& parent) const;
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
    std::size_t stripes_ = 1;
    std::vector<std::uint32_t> positions_, spare_positions_;
    Shelf shared_;
    std::size_t shared_in_use_ = 0;
    std::vector<Shelf> by_thread_; ///< A stripe's part of each histogram of a level, or a worker's one per depth.
};

} // namespace hepboost
