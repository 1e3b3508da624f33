#include "growing/tree_builder.hpp"

#include "random.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hepboost {
namespace {

/// Below this many histogram updates, sharing a node's work costs more than it saves.
constexpr std::size_t updates_per_task = 1 << 15;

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
      by_worker_(pool.size()) {
    std::iota(features_.begin(), features_.end(), 0);
}

GrownTree TreeBuilder::build(const Selection& selection, SplitAdviser* adviser) {
    ++trees_;
    rules_ = {settings_.criterion, entries_.units(), std::max(settings_.min_leaf_events, 0.5),
              settings_.min_leaf_weight, settings_.l2};
    adviser_ = adviser;
    if (positions_.size() < entries_.size()) {
        positions_.resize(entries_.size());
        spare_positions_.resize(entries_.size());
    }
    std::iota(positions_.begin(), positions_.begin() + entries_.size(), 0U);
    subtrees_.clear();
    shared_in_use_ = 0;

    Branch root;
    root.end = entries_.size();
    root.histogram = histogram_at(shared_, shared_in_use_++);
    fill(root, pool_);
    root.total = root.histogram[entries_.shape().bins - 1];
    if (adviser) root.notes = adviser->root(selection, pool_);
    expand(root, all_workers);

    std::ranges::sort(subtrees_, std::greater(), &Branch::size);
    pool_.run(subtrees_.size(), [&](std::size_t task, int worker) { expand(*subtrees_[task], worker); });
    return flatten(root);
}

bool TreeBuilder::may_split(const Branch& branch) const {
    const bool is_pure = branch.total.first == 0 || second_of(branch.total, rules_.units) == 0;
    if (is_pure && rules_.criterion == Criterion::significance) return false; // the others find no gain there
    return branch.depth < settings_.max_depth && count_of(branch.total, rules_.units) >= 2 * rules_.min_events;
}

void TreeBuilder::expand(Branch& branch, int worker) {
    if (!may_split(branch)) return;
    const bool is_shared = worker == all_workers;
    if (is_shared && branch.size() * 2 * pool_.size() <= entries_.size()) return subtrees_.push_back(&branch);
    ThreadPool& pool = is_shared ? pool_ : one_thread_;

    branch.split = choose(branch, pool);
    if (branch.split.feature < 0) return;
    branch.children = std::make_unique<std::array<Branch, 2>>();
    auto& [left, right] = *branch.children;
    left.depth = right.depth = branch.depth + 1;
    left.path = 2 * branch.path;
    right.path = left.path + 1;
    left.total = branch.histogram[branch.split.feature * entries_.shape().stride() + branch.split.bin];
    right.total = branch.total - left.total;
    if (!may_split(left) && !may_split(right)) return;

    left.begin = branch.begin;
    left.end = right.begin = branch.begin + partition(branch, pool);
    right.end = branch.end;
    if (adviser_) {
        right.notes = adviser_->divide(*branch.notes, branch.split, pool);
        left.notes = std::move(branch.notes);
    }
    Branch& smaller = left.size() <= right.size() ? left : right;
    Branch& larger = left.size() <= right.size() ? right : left;
    smaller.histogram =
        is_shared ? histogram_at(shared_, shared_in_use_++) : histogram_at(by_worker_[worker], branch.depth);
    fill(smaller, pool);
    larger.histogram = branch.histogram;
    histogram_kernels().subtract(larger.histogram, smaller.histogram, entries_.shape().size());
    expand(smaller, worker);
    expand(larger, worker);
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

Split TreeBuilder::choose(Branch& branch, ThreadPool& pool) const {
    const std::vector<int> drawn = settings_.features_per_node > 0 ? draw_features(branch) : std::vector<int>{};
    const SplitSearch search{
        branch.histogram, entries_.shape(), branch.total, rules_, drawn.empty() ? features_ : drawn, pool};
    return adviser_ ? adviser_->choose(*branch.notes, search) : best_split(search);
}

std::size_t TreeBuilder::partition(const Branch& branch, ThreadPool& pool) {
    const std::span positions(&positions_[branch.begin], branch.size());
    std::uint32_t* const spare = &spare_positions_[branch.begin];
    const std::size_t parts = std::min<std::size_t>(pool.size(), ThreadPool::blocks(branch.size()));
    const auto start = [&](std::size_t part) { return part * branch.size() / parts; };
    std::vector<std::size_t> kept(parts);
    pool.run(parts, [&](std::size_t part, int) {
        kept[part] = entries_.partition(positions.subspan(start(part), start(part + 1) - start(part)),
                                        spare + start(part), branch.split);
    });
    std::uint32_t* out = positions.data() + kept[0];
    for (std::size_t part = 1; part < parts; ++part)
        out = std::copy_n(positions.data() + start(part), kept[part], out);
    const std::size_t on_left = out - positions.data();
    for (std::size_t part = 0; part < parts; ++part)
        out = std::copy(spare + start(part), spare + start(part + 1) - kept[part], out);
    return on_left;
}

void TreeBuilder::fill(const Branch& branch, ThreadPool& pool) {
    const HistogramShape& shape = entries_.shape();
    const std::span positions(positions_.data() + branch.begin, branch.size());
    const std::size_t tasks = std::clamp<std::size_t>(branch.size() * shape.features / updates_per_task, 1,
                                                      pool.size() == 1 ? 1 : 4 * pool.size());
    // Worker 0 fills the result, and the others a histogram of their own.
    std::vector<Sums*> partial(pool.size());
    std::fill_n(partial[0] = branch.histogram, shape.size(), Sums{});
    pool.run(tasks, [&](std::size_t task, int worker) {
        if (!partial[worker]) std::fill_n(partial[worker] = histogram_at(by_worker_[worker], 0), shape.size(), Sums{});
        const std::size_t begin = task * branch.size() / tasks, end = (task + 1) * branch.size() / tasks;
        entries_.fill(partial[worker], positions.subspan(begin, end - begin));
    });
    for (const Sums* other : std::span(partial).subspan(1))
        if (other) histogram_kernels().add(branch.histogram, other, shape.size());
    histogram_kernels().cumulate(branch.histogram, shape.features, shape.bins);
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
