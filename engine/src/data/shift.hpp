#pragma once

#include "hepboost/training_set.hpp"

#include <array>

namespace hepboost {

/// Where each feature's bins are, for routing events through a tree.
using Columns = std::vector<const std::uint8_t*>;

inline Columns columns_of(const BinnedTable& table) {
    Columns columns(table.features());
    for (std::size_t feature = 0; feature < columns.size(); ++feature)
        columns[feature] = table.column(feature);
    return columns;
}

/// One direction of a source: the nominal events with some bins and weights replaced, and events of its own.
struct Shift {
    int source = 0;
    int sides = 1; ///< 2 for the one shift of a one-sided source.
    /// By feature and nominal event; empty for a feature in which no event changes its bin.
    std::vector<std::vector<std::uint8_t>> bins;
    /// By nominal event, and zero for a lost one; empty where no weight changes.
    std::vector<float> weights;
    std::array<bool, 2> affects{}; ///< Whether anything changes for the background, and for the signal.

    std::optional<BinnedTable> unmatched;
    std::vector<float> unmatched_targets;
    std::vector<float> unmatched_weights;

    [[nodiscard]] Columns columns(const BinnedTable& nominal) const {
        Columns columns = columns_of(nominal);
        for (std::size_t feature = 0; feature < columns.size(); ++feature)
            if (!bins[feature].empty()) columns[feature] = bins[feature].data();
        return columns;
    }
};

/// Events that can be routed through a tree.
struct Sample {
    Columns columns;
    std::span<const float> targets;
    std::span<const float> weights;
    bool is_row_for_row; ///< With the nominal events.
};

/// The one or two parts that make up a varied sample.
inline std::vector<Sample> samples_of(const Shift& shift, const TrainingSet& events) {
    std::vector<Sample> samples{{shift.columns(events.table()), events.targets(),
                                 shift.weights.empty() ? events.weights() : shift.weights, true}};
    if (shift.unmatched)
        samples.push_back({columns_of(*shift.unmatched), shift.unmatched_targets, shift.unmatched_weights, false});
    return samples;
}

} // namespace hepboost
