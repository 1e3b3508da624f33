#include "growing/tree_builder.hpp"

#include "random.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hepboost {
namespace {

// Sharing a node's entries pays only if filling them takes longer than fetching another core's histogram.
constexpr std::size_t least_stripe_entries = 2000;
constexpr std::size_t least_shared_entries = 500; // per stripe
constexpr int widest_shared_level = 32;           // bounds the histograms that are held at once

Split best_split(const SplitSearch& search) {
    Split best;
    BinGains gains;
    for (const int feature : search.features)
        best.consider(feature, gains, search.gains(feature, gains));
    return best;
}

/// Counts the events of a process of unit rate up to the time `mean`.
int poisson(double mean, std::uint64_t key) {
    int count = 0;
    while ((mean += std::log1p(-random_uniform(key, count))) > 0)
        ++count;
    return count;
}

} // namespace

TreeBuilder::TreeBuilder(const Binning& binning, const Entries& entries, const TreeSettings& settings, ThreadPool& pool)
    : binning_(binning), entries_(entries), settings_(settings), pool_(pool), features_(binning.features()),
      by_thread_(pool.size()) {
    std::iota(features_.begin(), features_.end(), 0);
}

std::size_t TreeBuilder::Branch::size() const {
    return std::transform_reduce(positions.begin(), positions.end(), std::size_t{0}, std::plus(), std::ranges::size);
}

TreeBuilder::Branch& TreeBuilder::Branch::smaller_child() const {
    return (*children)[(*children)[1].size() < (*children)[0].size()];
}

GrownTree TreeBuilder::build(const Selection& selection, SplitAdviser* adviser) {
    ++trees_;
    rules_ = {settings_.criterion, entries_.units(), std::max(settings_.min_leaf_events, 0.5),
              settings_.min_leaf_weight, settings_.l2};
    adviser_ = adviser;
    Branch root;
    start(root);
    if (adviser) root.notes = adviser->root(selection, pool_);
    split(root, pool_);

    // Every branch in these lists has children that are still to be grown.
    Level level, subtrees;
    if (may_grow_on(root)) level.push_back(&root);
    while (!level.empty()) {
        grow_level(level);
        const bool is_wide = std::ssize(level) >= (stripes_ > 1 ? widest_shared_level : pool_.size());
        Level next;
        for (const Branch* parent : level)
            for (Branch& child : *parent->children) {
                if (!may_grow_on(child)) continue;
                const bool is_small = stripes_ > 1 && child.size() < least_shared_entries * stripes_;
                (is_wide || is_small ? subtrees : next).push_back(&child);
            }
        level = std::move(next);
    }
    pool_.run(subtrees.size(), [&](std::size_t task, int worker) { grow_subtree(*subtrees[task], worker); });
    return flatten(root);
}

void TreeBuilder::start(Branch& root) {
    const std::size_t entries = entries_.size();
    if (positions_.size() < entries) {
        positions_.resize(entries);
        spare_positions_.resize(entries);
    }
    stripes_ = std::clamp<std::size_t>(entries / least_stripe_entries, 1, pool_.size());
    for (std::size_t stripe = 0; stripe < stripes_; ++stripe)
        root.positions.emplace_back(positions_.data() + stripe * entries / stripes_,
                                    positions_.data() + (stripe + 1) * entries / stripes_);
    pool_.run(stripes_, [&](std::size_t stripe, int) {
        const std::span own = root.positions[stripe];
        std::iota(own.begin(), own.end(), static_cast<std::uint32_t>(own.data() - positions_.data()));
    });
    shared_in_use_ = 0;
    fill_in_stripes({&root});
    gather_stripes({&root}, 0);
    root.total = root.histogram[entries_.shape().bins - 1];
}

void TreeBuilder::grow_level(const Level& level) {
    pool_.run(stripes_, [&](std::size_t stripe, int) {
        for (Branch* parent : level)
            partition(*parent, stripe);
    });
    Level smaller;
    for (const Branch* parent : level)
        smaller.push_back(&parent->smaller_child());
    fill_in_stripes(smaller);

    const auto finish = [&](std::size_t index, ThreadPool& pool) {
        gather_stripes(smaller, index);
        derive_larger_child(*level[index]);
        for (Branch& child : *level[index]->children)
            split(child, pool);
    };
    // An adviser has work for the threads within each node.
    if (adviser_ && level.size() / 2 < static_cast<std::size_t>(pool_.size())) {
        for (std::size_t index = 0; index < level.size(); ++index)
            finish(index, pool_);
    } else {
        pool_.run(level.size(), [&](std::size_t index, int) { finish(index, one_thread_); });
    }
}

void TreeBuilder::grow_subtree(Branch& branch, int worker) {
    const HistogramShape& shape = entries_.shape();
    for (std::size_t stripe = 0; stripe < stripes_; ++stripe)
        partition(branch, stripe);
    Branch& smaller = branch.smaller_child();
    smaller.histogram = histogram_at(by_thread_[worker], branch.depth);
    std::fill_n(smaller.histogram, shape.size(), Sums{});
    for (const auto positions : smaller.positions)
        entries_.fill(smaller.histogram, positions);
    histogram_kernels().cumulate(smaller.histogram, shape.features, shape.bins);
    derive_larger_child(branch);
    for (Branch& child : *branch.children) {
        split(child, one_thread_);
        if (may_grow_on(child)) grow_subtree(child, worker);
    }
}

bool TreeBuilder::may_split(const Branch& branch) const {
    const bool is_pure = branch.total.first == 0 || second_of(branch.total, rules_.units) == 0;
    if (is_pure && rules_.criterion == Criterion::significance) return false; // the others find no gain there
    return branch.depth < settings_.max_depth && count_of(branch.total, rules_.units) >= 2 * rules_.min_events;
}

bool TreeBuilder::may_grow_on(const Branch& branch) const {
    return branch.children && (may_split((*branch.children)[0]) || may_split((*branch.children)[1]));
}

std::vector<int> TreeBuilder::draw_features(const Branch& branch) const {
    const std::uint64_t key = random_bits(random_bits(random_bits(settings_.seed, 2), trees_), branch.path);
    const int wanted =
        settings_.poisson_features ? poisson(settings_.features_per_node, ~key) : settings_.features_per_node;
    std::vector<int> drawn;
    std::size_t missing = std::clamp<std::size_t>(wanted, 1, features_.size());
    for (std::size_t index = 0; missing > 0; ++index)
        if (random_bits(key, index) % (features_.size() - index) < missing) {
            drawn.push_back(features_[index]);
            --missing;
        }
    return drawn;
}

void TreeBuilder::split(Branch& branch, ThreadPool& pool) const {
    if (!may_split(branch)) return;
    const std::vector<int> drawn = settings_.features_per_node > 0 ? draw_features(branch) : std::vector<int>{};
    const SplitSearch search{
        branch.histogram, entries_.shape(), branch.total, rules_, drawn.empty() ? features_ : drawn, pool};
    branch.split = adviser_ ? adviser_->choose(*branch.notes, search) : best_split(search);
    if (branch.split.feature < 0) return;

    branch.children = std::make_unique<std::array<Branch, 2>>();
    auto& [left, right] = *branch.children;
    left.depth = right.depth = branch.depth + 1;
    left.path = 2 * branch.path;
    right.path = left.path + 1;
    left.total = search.cumulative(branch.split.feature)[branch.split.bin];
    right.total = branch.total - left.total;
    if (!may_grow_on(branch)) return;

    left.positions.resize(stripes_);
    right.positions.resize(stripes_);
    if (adviser_) {
        right.notes = adviser_->divide(*branch.notes, branch.split, pool);
        left.notes = std::move(branch.notes);
    }
}

void TreeBuilder::partition(Branch& parent, std::size_t stripe) {
    const std::span positions = parent.positions[stripe];
    std::uint32_t* const spare = spare_positions_.data() + (positions.data() - positions_.data());
    const std::size_t on_left = entries_.partition(positions, spare, parent.split);
    std::copy_n(spare, positions.size() - on_left, positions.begin() + on_left);
    (*parent.children)[0].positions[stripe] = positions.first(on_left);
    (*parent.children)[1].positions[stripe] = positions.subspan(on_left);
}

void TreeBuilder::fill_in_stripes(const Level& branches) {
    for (Branch* branch : branches)
        branch->histogram = histogram_at(shared_, shared_in_use_++);
    pool_.run(stripes_, [&](std::size_t stripe, int) {
        for (std::size_t index = 0; index < branches.size(); ++index) {
            Sums* part = histogram_at(by_thread_[stripe], index);
            std::fill_n(part, entries_.shape().size(), Sums{});
            entries_.fill(part, branches[index]->positions[stripe]);
        }
    });
}

void TreeBuilder::gather_stripes(const Level& branches, std::size_t index) {
    const HistogramShape& shape = entries_.shape();
    Sums* const histogram = branches[index]->histogram;
    std::ranges::copy(by_thread_[0][index], histogram);
    for (std::size_t stripe = 1; stripe < stripes_; ++stripe)
        histogram_kernels().add(histogram, by_thread_[stripe][index].data(), shape.size());
    histogram_kernels().cumulate(histogram, shape.features, shape.bins);
}

void TreeBuilder::derive_larger_child(Branch& parent) const {
    const Branch& smaller = parent.smaller_child();
    histogram_kernels().subtract(parent.histogram, smaller.histogram, entries_.shape().size());
    for (Branch& child : *parent.children)
        if (&child != &smaller) child.histogram = parent.histogram;
}

Sums* TreeBuilder::histogram_at(Shelf& shelf, std::size_t index) const {
    if (shelf.size() <= index) shelf.resize(index + 1);
    shelf[index].resize(entries_.shape().size());
    return shelf[index].data();
}

GrownTree TreeBuilder::flatten(const Branch& root) const {
    GrownTree grown;
    std::vector<const Branch*> order{&root};
    for (std::size_t index = 0; index < order.size(); ++index) {
        const Branch& branch = *order[index];
        Node& node = grown.tree.nodes.emplace_back();
        NodeStatistics& statistics = grown.statistics.emplace_back();
        statistics.first = first_of(branch.total, rules_.units);
        statistics.second = second_of(branch.total, rules_.units);
        if (!branch.children) continue;
        const Split& split = branch.split;
        node.feature = split.feature;
        node.threshold = binning_.thresholds[split.feature][split.bin];
        node.left = static_cast<std::int32_t>(order.size());
        statistics.gain = split.gain;
        statistics.bin = split.bin + 1;
        for (const Branch& child : *branch.children)
            order.push_back(&child);
    }
    return grown;
}

} // namespace hepboost
