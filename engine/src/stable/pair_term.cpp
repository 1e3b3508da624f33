#include "stable/pair_term.hpp"

#include "growing/sums.hpp"
#include "stable/shelter.hpp"

#include <cmath>
#include <utility>

namespace hepboost {
namespace {

void subtract(std::vector<double>& histogram, const std::vector<double>& part) {
    std::ranges::transform(histogram, part, histogram.begin(), std::minus());
}

} // namespace

struct PairTerm::NodeSprings : Notes {
    std::span<Spring> inside; ///< With both ends in the node.
    std::vector<Term> loose;  ///< The ends of springs that a split above has stretched.
    std::vector<double> spans, ends;
    bool takes_shelter = false;
};

PairTerm::PairTerm(const PooledEvents& pooled, double strength, ThreadPool& pool)
    : pooled_(pooled), shape_(pooled.table.binning()), shelter_(find_shelter(pooled)), strength_(strength), pool_(pool),
      probabilities_(pooled.table.rows()), stiffness_(pooled.pairs.size()), selected_(pooled.pairs.size()),
      spare_(pooled.pairs.size()) {}

void PairTerm::add_pulls(std::span<const float> scores, std::span<float> first) {
    pool_.for_blocks(scores.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        stability_kernels().probabilities(&probabilities_[begin], &scores[begin], end - begin);
    });
    // Within one shift no event comes twice, so its pairs can run in parallel.
    const auto half_strength = static_cast<float>(strength_ / 2);
    for (auto from = pooled_.pairs.begin(); from != pooled_.pairs.end();) {
        const auto to = std::ranges::upper_bound(from, pooled_.pairs.end(), from->shift, {}, &Pair::shift);
        const std::size_t offset = from - pooled_.pairs.begin();
        pool_.for_blocks(to - from, [&](std::size_t, std::size_t begin, std::size_t end) {
            for (std::size_t index = offset + begin; index < offset + end; ++index) {
                const std::size_t event = pooled_.pairs[index].event, copy = pooled_.first_copy + index;
                stiffness_[index] =
                    half_strength * pooled_.pairs[index].weight * (probabilities_[event] + probabilities_[copy]);
                const float force = stiffness_[index] * (scores[copy] - scores[event]);
                first[event] += force;
                first[copy] -= force;
            }
        });
        from = to;
    }
}

void PairTerm::add_curvature(LeafSystem& system, std::span<const std::uint16_t> leaves, std::size_t nodes) const {
    std::vector<double> between(nodes * nodes);
    sum_parts(pool_, stiffness_.size(), between, [&](double* sums, std::size_t begin, std::size_t end) {
        for (std::size_t index = begin; index < end; ++index)
            sums[leaves[pooled_.pairs[index].event] * nodes + leaves[pooled_.first_copy + index]] += stiffness_[index];
    });
    for (std::size_t row = 0; row < system.size(); ++row)
        for (std::size_t column = 0; column < system.size(); ++column) {
            if (row == column) continue;
            const std::size_t one = system.node_of(row), other = system.node_of(column);
            const double stiffness = between[one * nodes + other] + between[other * nodes + one];
            system.curvature(row, row) += stiffness;
            system.curvature(row, column) -= stiffness;
        }
}

void PairTerm::fill_spans(std::vector<double>& histogram, std::span<const Spring> springs, ThreadPool& pool) const {
    sum_parts(pool, springs.size(), histogram, [&](double* sums, std::size_t begin, std::size_t end) {
        const std::size_t stride = shape_.stride();
        constexpr std::size_t ahead = 12;
        for (std::size_t i = begin; i < end; ++i) {
            const Spring spring = springs[i], coming = springs[std::min(i + ahead, end - 1)];
            __builtin_prefetch(pooled_.table.row(coming.event));
            __builtin_prefetch(pooled_.table.row(coming.copy));
            const std::uint8_t *event = pooled_.table.row(spring.event), *copy = pooled_.table.row(spring.copy);
            const double stiffness = spring.stiffness;
            for (const int feature : pooled_.shifts[spring.shift].moved_features) {
                const int one = event[feature], other = copy[feature], lower = std::min(one, other);
                sums[feature * stride + lower] += stiffness;
                sums[feature * stride + (one + other - lower)] -= stiffness;
            }
        }
    });
}

void PairTerm::fill_ends(std::vector<double>& histogram, std::span<const Term> ends, ThreadPool& pool) const {
    sum_parts(pool, ends.size(), histogram, [&](double* sums, std::size_t begin, std::size_t end) {
        const std::size_t stride = shape_.stride(), features = shape_.features;
        for (const Term term : ends.subspan(begin, end - begin)) {
            const std::uint8_t* bins = pooled_.table.row(term.row);
#pragma GCC unroll 4
            for (std::size_t feature = 0; feature < features; ++feature)
                sums[feature * stride + bins[feature]] += term.weight;
        }
    });
}

std::unique_ptr<SplitAdviser::Notes> PairTerm::root(const Selection& selection, ThreadPool& pool) {
    const std::size_t first_selected = selection.rows.size() - selection.copies;
    for (std::size_t i = 0; i < selection.copies; ++i) {
        const std::size_t index = selection.is_everything ? i : selection.rows[first_selected + i] - pooled_.first_copy;
        const float factor = selection.is_everything ? 1 : selection.factors[first_selected + i];
        const Pair& pair = pooled_.pairs[index];
        selected_[i] = {pair.event, static_cast<std::uint32_t>(pooled_.first_copy + index), pair.shift,
                        factor * stiffness_[index]};
    }
    auto node = std::make_unique<NodeSprings>();
    node->inside = std::span(selected_).first(selection.copies);
    node->takes_shelter = shelter_ && ++trees_ % 3 != 0;
    node->spans.resize(shape_.size());
    node->ends.resize(shape_.size());
    fill_spans(node->spans, node->inside, pool);
    return node;
}

Split PairTerm::choose(Notes& notes, const SplitSearch& search) const {
    auto& node = static_cast<NodeSprings&>(notes);
    if (std::exchange(node.takes_shelter, false) && shelter_ && search.allows(*shelter_)) return *shelter_;
    Split best;
    BinGains gains, loose, stretched;
    for (const int feature : search.features) {
        double ends = 0, spans = 0;
        for (std::size_t bin = 0, at = feature * shape_.stride(); bin < shape_.bins; ++bin, ++at) {
            loose[bin] = ends += node.ends[at];
            stretched[bin] = spans += node.spans[at];
        }
        best.consider(feature, gains,
                      gain_kernels().coupled_gains(gains.data(), search.cumulative(feature), loose.data(),
                                                   stretched.data(), shape_.bins, search.total, search.rules));
    }
    return best;
}

std::unique_ptr<SplitAdviser::Notes> PairTerm::divide(Notes& notes, const Split& split, ThreadPool& pool) const {
    auto& left = static_cast<NodeSprings&>(notes);
    auto right = std::make_unique<NodeSprings>();
    const auto goes_right = [column = pooled_.table.column(split.feature), bin = split.bin](std::uint32_t row) {
        return column[row] > bin;
    };

    // Springs on the left stay in place. The spare range takes those on the right from its front, and stretched ones
    // from its back.
    const std::span<Spring> springs = left.inside,
                            spare(spare_.data() + (springs.data() - selected_.data()), springs.size());
    std::size_t on_left = 0, on_right = 0, on_both = 0;
    for (const Spring spring : springs) {
        const int ends_on_right = goes_right(spring.event) + goes_right(spring.copy);
        springs[on_left] = spare[on_right] = spare[spare.size() - 1 - on_both] = spring;
        on_left += ends_on_right == 0;
        on_both += ends_on_right == 1;
        on_right += ends_on_right == 2;
    }
    std::copy_n(spare.begin(), on_right, springs.begin() + on_left);
    left.inside = springs.first(on_left);
    right->inside = springs.subspan(on_left, on_right);
    const std::span<const Spring> stretched = spare.last(on_both);

    // As for the grower's histograms, the larger child's is what remains of the parent's.
    right->spans.resize(shape_.size());
    fill_spans(right->spans, stretched, pool);
    subtract(left.spans, right->spans);
    std::ranges::fill(right->spans, 0.0);
    fill_spans(right->spans, on_left < on_right ? left.inside : right->inside, pool);
    subtract(left.spans, right->spans);
    if (on_left < on_right) left.spans.swap(right->spans);

    const auto moved = std::ranges::partition(left.loose, [&](Term end) { return !goes_right(end.row); });
    right->loose.assign(moved.begin(), moved.end());
    left.loose.resize(left.loose.size() - moved.size());
    const bool left_has_fewer = left.loose.size() < right->loose.size();
    right->ends.resize(shape_.size());
    fill_ends(right->ends, left_has_fewer ? left.loose : right->loose, pool);
    subtract(left.ends, right->ends);
    if (left_has_fewer) left.ends.swap(right->ends);

    for (const Spring spring : stretched) {
        const bool event_is_right = goes_right(spring.event);
        left.loose.push_back({event_is_right ? spring.copy : spring.event, spring.stiffness});
        right->loose.push_back({event_is_right ? spring.event : spring.copy, spring.stiffness});
    }
    for (NodeSprings* child : {&left, right.get()})
        fill_ends(child->ends, std::span(child->loose).last(on_both), pool);
    return right;
}

} // namespace hepboost
