#pragma once

#include "hepboost/binning.hpp"

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hepboost {

enum class Classes { both, background, signal };

/// One direction of a source of uncertainty, in the caller's memory. An empty member means "as in the nominal".
///
/// Events of a class that the sample does not cover stay nominal, and its rows of that class are passed over.
/// Nominal events of a covered class that no row points to are lost.
struct VariedSample {
    TableView features;
    /// The nominal feature that each column of `features` replaces. Empty where it holds them all, in order.
    std::vector<int> columns;
    /// Each row's nominal event, or -1 where it has none; then all features, labels and weights are needed.
    /// Empty where the sample is row for row with the nominal one.
    std::span<const std::int64_t> nominal_rows;
    std::span<const float> labels;
    std::span<const double> weights; ///< On the scale of the nominal weights.
    Classes covers = Classes::both;
};

struct Shift;

/// Binned events with their targets, weights and variations. Only what varies is stored.
class TrainingSet {
public:
    /// For a classifier, targets are 1 for signal and 0 for background. Empty weights mean 1.
    TrainingSet(std::shared_ptr<const BinnedTable> table, std::span<const float> targets,
                std::span<const double> weights);

    /// Without `down` the source is one-sided: its one shift counts on both sides. Copies what it needs.
    void add_source(const std::string& name, const VariedSample& up, const std::optional<VariedSample>& down,
                    ThreadPool& pool);

    /// The listed events with their varied copies. Copies that have no nominal event are kept where
    /// `keeps_unmatched(index)` holds.
    [[nodiscard]] TrainingSet take(std::span<const std::uint32_t> rows,
                                   const std::function<bool(std::size_t)>& keeps_unmatched) const;

    [[nodiscard]] const BinnedTable& table() const { return *table_; }
    [[nodiscard]] std::size_t size() const { return targets_.size(); }
    [[nodiscard]] std::span<const float> targets() const { return targets_; }
    /// Divided by weight_unit(), so that their mean size is 1.
    [[nodiscard]] std::span<const float> weights() const { return weights_; }
    [[nodiscard]] double weight_unit() const { return weight_unit_; }
    [[nodiscard]] const std::vector<std::shared_ptr<const Shift>>& shifts() const { return shifts_; }

private:
    TrainingSet() = default;

    std::shared_ptr<const BinnedTable> table_;
    std::vector<float> targets_;
    std::vector<float> weights_;
    double weight_unit_ = 1;
    int sources_ = 0;
    std::vector<std::shared_ptr<const Shift>> shifts_;
};

} // namespace hepboost
