#include "boosting/purity_penalty.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hepboost {
namespace {

/// A node that a variation empties says nothing about the class.
double purity(double signal, double background) {
    const double total = signal + background;
    return total > 0 ? std::clamp(signal / total, 0.0, 1.0) : 0.5;
}

} // namespace

PurityPenalty::PurityPenalty(const std::vector<BoostedShift>& shifts, double lambda_cut)
    : shifts_(shifts), lambda_cut_(lambda_cut) {
    for (std::size_t index = 0; index < shifts.size(); ++index)
        for (const BoostedSample& sample : shifts[index].samples)
            for (const int label : {0, 1})
                if (shifts[index].shift->affects[label]) groups_.push_back({&sample, index, label, {}, {}});
}

std::unique_ptr<SplitAdviser::Notes> PurityPenalty::root(const Selection& selection, ThreadPool& pool) {
    auto ranges = std::make_unique<Ranges>();
    ranges->by_group.resize(groups_.size());
    pool.run(groups_.size(), [&](std::size_t index, int) {
        Group& group = groups_[index];
        const std::vector<float>& weights = group.sample->weights[group.label];
        // Copies are selected with their nominal events, so that the noise of the selection cancels.
        const bool follows = group.sample->is_row_for_row && !selection.is_everything;
        const std::size_t candidates = follows ? selection.rows.size() : weights.size();
        // Unmatched events are all used, and stand for as many as bagging draws of the others.
        const float drawn = group.sample->is_row_for_row ? 1 : selection.drawn_share;
        if (group.entries.size() < candidates) {
            group.entries.resize(candidates);
            group.spare.resize(candidates);
        }
        std::size_t count = 0;
        for (std::uint32_t i = 0; i < candidates; ++i) {
            const std::uint32_t row = follows ? selection.rows[i] : i;
            group.entries[count] = {row, weights[row] * (follows ? selection.factors[i] : drawn)};
            count += weights[row] != 0;
        }
        ranges->by_group[index] = std::span(group.entries).first(count);
    });
    return ranges;
}

void PurityPenalty::purity_shifts(const Ranges& ranges, const SplitSearch& search, int feature,
                                  BinGains& squares) const {
    const std::size_t bins = search.shape.bins;
    std::vector<double> cumulative(groups_.size() * bins);
    search.pool.run(groups_.size(), [&](std::size_t index, int) {
        // With copies of the histogram, neighbouring events in one bin need not wait for each other.
        constexpr std::size_t copies = 4;
        std::array<double, copies * Binning::most_bins> partial;
        std::fill_n(partial.begin(), copies * bins, 0.0);
        const std::uint8_t* column = groups_[index].sample->columns[feature];
        const std::span<Entry> entries = ranges.by_group[index];
        std::size_t i = 0;
        for (; i + copies <= entries.size(); i += copies)
            for (std::size_t copy = 0; copy < copies; ++copy)
                partial[column[entries[i + copy].row] * copies + copy] += entries[i + copy].weight;
        for (; i < entries.size(); ++i)
            partial[column[entries[i].row] * copies] += entries[i].weight;
        double running = 0;
        for (std::size_t bin = 0; bin < bins; ++bin)
            cumulative[index * bins + bin] = running +=
                std::reduce(&partial[bin * copies], &partial[bin * copies] + copies);
    });

    std::array<BinGains, 2> nominal, varied; // running sums of the background and of the signal
    std::array<BinGains, 2> purities;        // on the left and on the right
    for (std::size_t bin = 0; bin < bins; ++bin) {
        nominal[0][bin] = second_of(search.cumulative(feature)[bin], search.rules.units);
        nominal[1][bin] = first_of(search.cumulative(feature)[bin], search.rules.units);
    }
    const auto purities_at = [&](const std::array<BinGains, 2>& sums, std::size_t bin) {
        return std::array{purity(sums[1][bin], sums[0][bin]),
                          purity(sums[1][bins - 1] - sums[1][bin], sums[0][bins - 1] - sums[0][bin])};
    };
    for (std::size_t bin = 0; bin < bins; ++bin) {
        const auto [left, right] = purities_at(nominal, bin);
        purities[0][bin] = left;
        purities[1][bin] = right;
        squares[bin] = 0;
    }
    for (std::size_t shift = 0, group = 0; shift < shifts_.size(); ++shift) {
        const Shift& info = *shifts_[shift].shift;
        for (const int label : {0, 1})
            for (std::size_t bin = 0; bin < bins; ++bin)
                varied[label][bin] = info.affects[label] ? 0 : nominal[label][bin];
        for (; group < groups_.size() && groups_[group].shift == shift; ++group)
            for (std::size_t bin = 0; bin < bins; ++bin)
                varied[groups_[group].label][bin] += cumulative[group * bins + bin];
        for (std::size_t bin = 0; bin < bins; ++bin) {
            const auto [left, right] = purities_at(varied, bin);
            const double on_left = left - purities[0][bin], on_right = right - purities[1][bin];
            squares[bin] += info.sides * (on_left * on_left + on_right * on_right);
        }
    }
}

Split PurityPenalty::choose(Notes& notes, const SplitSearch& search) const {
    BinGains gains, squares;
    std::vector<Split> bounds;
    bounds.reserve(search.features.size());
    for (const int feature : search.features)
        bounds.push_back({feature, 0, search.gains(feature, gains)});
    std::ranges::stable_sort(bounds, std::greater(), &Split::gain);

    // Gains are in units of the sums, so the penalty takes the node's weight.
    const double weight = first_of(search.total, search.rules.units) + second_of(search.total, search.rules.units);
    Split best;
    for (const Split& bound : bounds) {
        if (bound.gain <= best.gain) break;
        search.gains(bound.feature, gains);
        purity_shifts(static_cast<Ranges&>(notes), search, bound.feature, squares);
        for (std::size_t bin = 0; bin < search.shape.bins; ++bin) {
            const double gain = gains[bin] - weight * lambda_cut_ / 8 * std::sqrt(squares[bin]);
            if (gain > best.gain && gains[bin] > 0) best = {bound.feature, static_cast<int>(bin), gain};
        }
    }
    return best;
}

std::unique_ptr<SplitAdviser::Notes> PurityPenalty::divide(Notes& notes, const Split& split, ThreadPool& pool) const {
    auto& left = static_cast<Ranges&>(notes);
    auto right = std::make_unique<Ranges>();
    right->by_group.resize(groups_.size());
    pool.run(groups_.size(), [&](std::size_t index, int) {
        Group& group = groups_[index];
        const std::span<Entry> entries = left.by_group[index];
        Entry* const spare = group.spare.data() + (entries.data() - group.entries.data());
        const std::uint8_t* column = group.sample->columns[split.feature];
        const int last_left = split.bin;
        std::size_t kept = 0;
        for (std::size_t i = 0; i < entries.size(); ++i) {
            const Entry entry = entries[i];
            entries[kept] = spare[i - kept] = entry;
            kept += column[entry.row] <= last_left;
        }
        std::copy_n(spare, entries.size() - kept, entries.begin() + kept);
        left.by_group[index] = entries.first(kept);
        right->by_group[index] = entries.subspan(kept);
    });
    return right;
}

} // namespace hepboost
