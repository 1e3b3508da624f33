#include "training_events.hpp"

#include "errors.hpp"
#include "hepboost/model.hpp"

#include <algorithm>
#include <set>

namespace hepboost::tmva {
namespace {

/// Which rows TMVA trains on, and by what its NormMode scaled each class.
struct Split {
    std::vector<std::uint32_t> rows; ///< Of each training event.
    std::array<double, 2> scales = {1, 1};
};

/// Gives each training event a row of its own with the same values and, but for NormMode, the same weight.
class Matcher {
public:
    Matcher(const TrainingEvents& events, const Variations& variations, ThreadPool& pool)
        : events_(events), rows_(variations.rows), sorted_(variations.sorted_rows), alike_(events.labels.size()) {
        std::vector<std::uint64_t> digests(sorted_.size());
        std::ranges::transform(sorted_, digests.begin(), [&](auto row) { return rows_[row].digest; });
        pool.for_blocks(alike_.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
            for (auto event = begin; event < end; ++event) {
                const auto found = std::ranges::equal_range(digests, events.digests[event]);
                alike_[event] = std::span(sorted_).subspan(found.begin() - digests.begin(), found.size());
            }
        });
    }

    Split match() && {
        split_.rows.resize(alike_.size());
        for (const bool is_signal : {false, true}) {
            const auto scales = possible_scales(is_signal);
            const auto scale = std::ranges::find_if(scales, [&](double scale) { return assign(is_signal, scale); });
            if (scale == scales.end())
                refuse("TMVA's training events are not those in the loader's trees. Were trees, cuts or weights "
                       "changed after a method was booked, or is an expression random?");
            split_.scales[is_signal] = *scale;
        }
        return std::move(split_);
    }

private:
    /// TMVA does not keep the scale, but it follows from the event with the fewest rows to choose from.
    [[nodiscard]] std::set<double> possible_scales(bool is_signal) const {
        std::optional<std::size_t> best;
        for (std::size_t event = 0; event < alike_.size(); ++event)
            if ((events_.labels[event] != 0) == is_signal && events_.weights[event] != 0 &&
                (!best || alike_[event].size() < alike_[*best].size()))
                best = event;
        std::set<double> scales;
        if (best)
            for (const auto row : alike_[*best])
                if (rows_[row].weight * events_.weights[*best] > 0)
                    scales.insert(events_.weights[*best] / rows_[row].weight);
        return scales;
    }

    bool assign(bool is_signal, double scale) {
        std::vector<std::uint32_t> taken(sorted_.size());
        const auto weight_of = [&](auto row) { return rows_[row].weight; };
        for (std::size_t event = 0; event < alike_.size(); ++event) {
            if ((events_.labels[event] != 0) != is_signal) continue;
            const auto weight = static_cast<float>(events_.weights[event] / scale);
            const auto twins = std::ranges::equal_range(alike_[event], weight, {}, weight_of);
            if (twins.empty()) return false;
            auto& count = taken[&twins.front() - sorted_.data()];
            if (count == twins.size()) return false;
            split_.rows[event] = twins[count++];
        }
        return true;
    }

    const TrainingEvents& events_;
    const std::vector<Row>& rows_;
    const std::vector<std::uint32_t>& sorted_;
    std::vector<std::span<const std::uint32_t>> alike_; ///< The rows with each event's digest.
    Split split_;
};

/// The share of some nominal trees that is trained on.
struct Share {
    double of_events = 0;
    double of_weight = 0;
};

Share training_share(const Variations& variations, const Split& split, const std::vector<std::uint32_t>& trees) {
    Share all, trained;
    const auto add = [&](Share& sums, const Row& row) {
        if (std::ranges::count(trees, row.tree) == 0) return;
        sums.of_events += 1;
        sums.of_weight += row.weight;
    };
    for (const auto& row : variations.rows)
        add(all, row);
    for (const auto row : split.rows)
        add(trained, variations.rows[row]);
    return {all.of_events > 0 ? trained.of_events / all.of_events : 0,
            all.of_weight != 0 ? trained.of_weight / all.of_weight : 0};
}

/// The memory behind a VariedSample.
struct VariedEvents {
    std::vector<int> columns;
    std::vector<float> features;
    std::vector<std::int64_t> nominal_rows;
    std::vector<float> labels;
    std::vector<double> weights;

    void add(std::int64_t nominal_row, float label, double weight) {
        nominal_rows.push_back(nominal_row);
        labels.push_back(label);
        weights.push_back(weight);
    }

    [[nodiscard]] VariedSample sample() const {
        return {TableView::row_major(features.data(), labels.size(), features.size() / labels.size()), columns,
                nominal_rows, labels, weights};
    }
};

void add_arrivals(VariedEvents& varied, const Arrivals& arrivals, const Variations& variations, const Split& split) {
    constexpr std::size_t lots = 1 << 20;
    const bool is_signal = variations.input.trees[arrivals.trees.front()].is_signal;
    const Share share = training_share(variations, split, arrivals.trees);
    const double scale = split.scales[is_signal] * (arrivals.independent ? share.of_weight : 1);
    const std::size_t width = arrivals.features.size() / arrivals.ids.size();
    for (std::size_t k = 0; k < arrivals.ids.size(); ++k) {
        if (!arrivals.independent && fold_of(arrivals.ids[k], lots, 0) >= share.of_events * lots) continue;
        const auto values = std::span(arrivals.features).subspan(k * width, width);
        varied.features.insert(varied.features.end(), values.begin(), values.end());
        varied.add(-1, is_signal ? 1 : 0, arrivals.weights[k] * scale);
    }
}

VariedEvents vary(const TrainingEvents& events, const Variations& variations, const Split& split,
                  const Difference& difference, const Transform& transform) {
    VariedEvents varied;
    for (std::size_t event = 0; event < split.rows.size(); ++event) {
        const auto row = split.rows[event];
        if (difference.lost[row]) continue;
        const bool same_weight = difference.weights.empty() || difference.weights[row] == variations.rows[row].weight;
        varied.add(event, events.labels[event],
                   same_weight ? events.weights[event]
                               : difference.weights[row] * split.scales[events.labels[event] != 0]);
    }

    const bool all_columns = !difference.arrivals.empty() || (transform && !difference.columns.empty());
    const std::size_t width = all_columns ? events.width : difference.columns.size();
    varied.features.resize(varied.labels.size() * width);
    for (std::size_t k = 0; all_columns && k < varied.labels.size(); ++k)
        std::copy_n(&events.features[varied.nominal_rows[k] * width], width, &varied.features[k * width]);
    for (const auto& [column, values] : difference.columns) {
        const std::size_t place = all_columns ? column : varied.columns.size();
        for (std::size_t k = 0; k < varied.labels.size(); ++k)
            varied.features[k * width + place] = values[split.rows[varied.nominal_rows[k]]];
        if (!all_columns) varied.columns.push_back(column);
    }

    for (const auto& arrivals : difference.arrivals)
        add_arrivals(varied, arrivals, variations, split);
    if (transform && all_columns) transform(varied.features);
    return varied;
}

} // namespace

TrainingSet training_set(const TrainingEvents& events, const Variations* variations, const Transform& transform,
                         int max_bins, ThreadPool& pool) {
    std::vector<float> transformed;
    if (transform) transform(transformed = events.features);
    const auto table =
        TableView::row_major((transform ? transformed : events.features).data(), events.labels.size(), events.width);
    TrainingSet set(std::make_shared<BinnedTable>(BinnedTable::from_table(table, max_bins, pool)), events.labels,
                    events.weights);
    if (!variations) return set;

    const Split split = Matcher(events, *variations, pool).match();
    for (const auto& [name, directions] : variations->sources) {
        std::vector<VariedEvents> varied;
        for (const auto& difference : directions) {
            varied.push_back(vary(events, *variations, split, difference, transform));
            if (varied.back().labels.empty()) refuse("no training event passes the cuts under variation '{}'", name);
        }
        set.add_source(name, varied.front().sample(),
                       varied.size() > 1 ? std::optional(varied.back().sample()) : std::nullopt, pool);
    }
    return set;
}

std::array<double, 2> expected_yields(const Variations& variations) {
    std::array<double, 2> yields = {};
    for (const auto& row : variations.rows)
        yields[variations.input.trees[row.tree].is_signal] += row.weight;
    return yields;
}

} // namespace hepboost::tmva
