#include "hepboost/training_set.hpp"

#include "data/bin_values.hpp"
#include "data/shift.hpp"
#include "require.hpp"

#include <cmath>
#include <numeric>

namespace hepboost {
namespace {

template <class T>
std::size_t count_not_finite(std::span<const T> values) {
    return std::ranges::count_if(values, [](T value) { return !std::isfinite(value); });
}

template <class Values>
auto pick(const Values& values, std::span<const std::uint32_t> rows) {
    std::vector<typename Values::value_type> picked(values.empty() ? 0 : rows.size());
    for (std::size_t i = 0; i < picked.size(); ++i)
        picked[i] = values[rows[i]];
    return picked;
}

/// Turns a caller's varied sample into a Shift.
class ShiftReader {
public:
    ShiftReader(const TrainingSet& events, const std::string& name, const VariedSample& sample)
        : events_(events), name_("variation '" + name + "'"), sample_(sample) {
        const std::size_t features = events.table().features();
        is_row_for_row_ = sample.nominal_rows.empty() && (sample.features.rows > 0 || sample.features.columns == 0);
        rows_ = is_row_for_row_ ? events.size() : sample.nominal_rows.size();
        require(rows_ > 0, name_, " has no events");
        require(sample.features.columns == 0 || sample.features.rows == rows_, name_, " has ", sample.features.rows,
                " rows of features, but needs ", rows_);
        require(sample.weights.empty() || sample.weights.size() == rows_, name_, " has ", sample.weights.size(),
                " weights for ", rows_, " events");
        require(sample.labels.empty() || sample.labels.size() == rows_, name_, " has ", sample.labels.size(),
                " labels for ", rows_, " events");
        const std::size_t bad_weights = count_not_finite(sample.weights);
        require(bad_weights == 0, name_, " has a NaN or infinite weight in ", bad_weights, " events");
        const std::size_t expected = sample.columns.empty() ? features : sample.columns.size();
        require(sample.features.columns == expected || (sample.features.columns == 0 && sample.columns.empty()), name_,
                " has ", sample.features.columns, " features, but needs ", expected);
        for (const int column : sample.columns)
            require(column >= 0 && static_cast<std::size_t>(column) < features, name_, " replaces feature ", column,
                    ", but there are only ", features);
    }

    Shift read(ThreadPool& pool) {
        match_rows();
        read_bins(pool);
        read_weights();
        read_unmatched(pool);
        return std::move(shift_);
    }

private:
    static constexpr std::int32_t unused = -1;

    [[nodiscard]] bool covers(float target) const {
        return sample_.covers == Classes::both || (sample_.covers == Classes::signal) == (target > 0);
    }

    void match_rows() {
        nominal_of_.assign(rows_, unused);
        std::vector<bool> is_matched(events_.size());
        for (std::size_t row = 0; row < rows_; ++row) {
            const auto event = is_row_for_row_ ? static_cast<std::int64_t>(row) : sample_.nominal_rows[row];
            if (event < 0) {
                require(!sample_.labels.empty() && !sample_.weights.empty() && sample_.columns.empty() &&
                            sample_.features.columns > 0,
                        name_, " has events without a nominal one, which need all features, a label and a weight");
                if (covers(sample_.labels[row])) unmatched_rows_.push_back(row);
                continue;
            }
            require(static_cast<std::size_t>(event) < events_.size(), name_, " points to event ", event, " of ",
                    events_.size());
            require(!is_matched[event], name_, " has two copies of nominal event ", event);
            require(sample_.labels.empty() || sample_.labels[row] == events_.targets()[event], name_,
                    " puts nominal event ", event, " in the other class");
            is_matched[event] = true;
            if (covers(events_.targets()[event])) nominal_of_[row] = static_cast<std::int32_t>(event);
        }
    }

    void read_bins(ThreadPool& pool) {
        const BinnedTable& table = events_.table();
        shift_.bins.resize(table.features());
        std::vector<std::array<bool, 2>> changed(sample_.features.columns);
        // A few neighbouring columns at a time share their cache misses.
        constexpr std::size_t group = 8;
        pool.run((changed.size() + group - 1) / group, [&](std::size_t task, int) {
            for (std::size_t begin = 0; begin < rows_; begin += binning_batch)
                for (std::size_t column = task * group; column < std::min(changed.size(), (task + 1) * group); ++column)
                    read_batch(column, begin, changed[column]);
        });
        for (const auto& by_class : changed)
            for (const int target : {0, 1})
                shift_.affects[target] |= by_class[target];
    }

    void read_batch(std::size_t column, std::size_t begin, std::array<bool, 2>& changed) {
        const BinnedTable& table = events_.table();
        const std::size_t feature = sample_.columns.empty() ? column : sample_.columns[column];
        const std::size_t count = std::min(binning_batch, rows_ - begin);
        const auto bins = bin_values(sample_.features, column, begin, count, table.binning().thresholds[feature]);
        const std::uint8_t* nominal = table.column(feature);
        if (is_row_for_row_ && std::equal(bins.begin(), bins.begin() + count, nominal + begin)) return;
        auto& varied = shift_.bins[feature];
        std::array<bool, 2> moved = changed;
        for (std::size_t i = 0; i < count; ++i) {
            const std::int32_t event = nominal_of_[begin + i];
            if (event == unused) continue;
            const bool moves = bins[i] != nominal[event];
            if (varied.empty()) {
                if (!moves) continue;
                varied.assign(nominal, nominal + table.rows());
            }
            varied[event] = bins[i];
            moved[events_.targets()[event] > 0] |= moves;
        }
        changed = moved;
    }

    [[nodiscard]] float weight_of(std::size_t row) const {
        return static_cast<float>(sample_.weights[row] / events_.weight_unit());
    }

    void read_weights() {
        const auto nominal = events_.weights();
        std::vector<float> weights(nominal.size());
        for (std::size_t event = 0; event < weights.size(); ++event)
            weights[event] = covers(events_.targets()[event]) ? 0 : nominal[event];
        for (std::size_t row = 0; row < rows_; ++row)
            if (const std::int32_t event = nominal_of_[row]; event != unused)
                weights[event] = sample_.weights.empty() ? nominal[event] : weight_of(row);
        if (std::ranges::equal(weights, nominal)) return;
        for (std::size_t event = 0; event < weights.size(); ++event)
            shift_.affects[events_.targets()[event] > 0] |= weights[event] != nominal[event];
        shift_.weights = std::move(weights);
    }

    void read_unmatched(ThreadPool& pool) {
        if (unmatched_rows_.empty()) return;
        std::vector<float> values;
        const std::size_t features = events_.table().features(), chunk = 8 * ThreadPool::block_size;
        shift_.unmatched.emplace(events_.table().binning(), unmatched_rows_.size());
        for (const std::uint32_t row : unmatched_rows_) {
            for (std::size_t feature = 0; feature < features; ++feature)
                values.push_back(sample_.features.at(row, feature));
            shift_.unmatched_targets.push_back(sample_.labels[row]);
            shift_.unmatched_weights.push_back(weight_of(row));
            shift_.affects[sample_.labels[row] > 0] = true;
            if (values.size() < chunk * features && row != unmatched_rows_.back()) continue;
            shift_.unmatched->append(TableView::row_major(values.data(), values.size() / features, features), pool);
            values.clear();
        }
    }

    const TrainingSet& events_;
    std::string name_;
    const VariedSample& sample_;
    bool is_row_for_row_;
    std::size_t rows_;
    std::vector<std::int32_t> nominal_of_; ///< By row of the sample.
    std::vector<std::uint32_t> unmatched_rows_;
    Shift shift_;
};

} // namespace

TrainingSet::TrainingSet(std::shared_ptr<const BinnedTable> table, std::span<const float> targets,
                         std::span<const double> weights)
    : table_(std::move(table)), targets_(targets.begin(), targets.end()), weights_(targets.size(), 1.0F) {
    require(targets.size() == table_->rows(), "there are ", targets.size(), " targets for ", table_->rows(), " events");
    const std::size_t bad_targets = count_not_finite(targets);
    require(bad_targets == 0, "the target is NaN or infinite in ", bad_targets, " events");
    if (weights.empty()) return;

    require(weights.size() == size(), "there are ", weights.size(), " weights for ", size(), " events");
    const std::size_t bad_weights = count_not_finite(weights);
    require(bad_weights == 0, "the weight is NaN or infinite in ", bad_weights, " events");
    const auto used = static_cast<double>(size() - std::ranges::count(weights, 0.0));
    require(used > 0, "all weights are zero");
    weight_unit_ = std::transform_reduce(weights.begin(), weights.end(), 0.0, std::plus(),
                                         [&](double weight) { return std::abs(weight) / used; });
    std::ranges::transform(weights, weights_.begin(), [&](double weight) { return weight / weight_unit_; });
}

void TrainingSet::add_source(const std::string& name, const VariedSample& up, const std::optional<VariedSample>& down,
                             ThreadPool& pool) {
    std::vector<Shift> read;
    read.push_back(ShiftReader(*this, name, up).read(pool));
    if (down) read.push_back(ShiftReader(*this, name, *down).read(pool));
    for (Shift& shift : read) {
        shift.source = sources_;
        shift.sides = down ? 1 : 2;
        if (shift.affects[0] || shift.affects[1]) shifts_.push_back(std::make_shared<Shift>(std::move(shift)));
    }
    ++sources_;
}

TrainingSet TrainingSet::take(std::span<const std::uint32_t> rows,
                              const std::function<bool(std::size_t)>& keeps_unmatched) const {
    TrainingSet taken;
    taken.table_ = std::make_shared<BinnedTable>(table_->take(rows));
    taken.targets_ = pick(targets_, rows);
    taken.weights_ = pick(weights_, rows);
    taken.weight_unit_ = weight_unit_;
    taken.sources_ = sources_;
    for (const auto& whole : shifts_) {
        auto part = std::make_shared<Shift>();
        part->source = whole->source;
        part->sides = whole->sides;
        part->affects = whole->affects;
        for (const auto& bins : whole->bins)
            part->bins.push_back(pick(bins, rows));
        part->weights = pick(whole->weights, rows);
        std::vector<std::uint32_t> kept;
        for (std::size_t index = 0; index < whole->unmatched_targets.size(); ++index)
            if (keeps_unmatched(index)) kept.push_back(index);
        if (const auto& unmatched = whole->unmatched; unmatched && !kept.empty())
            part->unmatched = unmatched->take(kept);
        part->unmatched_targets = pick(whole->unmatched_targets, kept);
        part->unmatched_weights = pick(whole->unmatched_weights, kept);
        taken.shifts_.push_back(std::move(part));
    }
    return taken;
}

} // namespace hepboost
