#pragma once

#include <cstdint>
#include <optional>

namespace hepboost {

/// How a split is scored. The grower sums two numbers per event, `first` and `second`.
enum class Criterion {
    newton, ///< first is minus the gradient, second the curvature; a node scores first² / (second + l2).
    // For the others, first and second are the weights of two classes, such as signal and background.
    chi_square, ///< A node scores (first - second)² / (first + second).
    gini,
    gini_laplace,
    cross_entropy,
    misclassification,
    significance, ///< TMVA's SDivSqrtSPlusB.
};

struct TreeSettings {
    static constexpr int deepest = 15;

    Criterion criterion = Criterion::newton;
    int max_depth = 3;
    double min_leaf_events = 1; ///< Counted without weights.
    double min_leaf_weight = 0; ///< Of `second` for newton, and otherwise of `first + second`.
    double l2 = 0;

    double row_fraction = 1;       ///< Each tree draws this share of the events,
    bool with_replacement = false; ///< each at most once or, like TMVA's bagging, a Poisson number of times.
    int features_per_node = 0;     ///< Each node draws this many features; 0 means all.
    bool poisson_features = false; ///< As TMVA's UsePoissonNvars.

    /// On a table of more than twice this many events, splits are searched on about this many, drawn anew for each
    /// tree by their importance. Leaves always sum every event. 0 means no sampling; the default grows with depth.
    std::optional<std::int64_t> split_sample;
    std::uint64_t seed = 0;
};

} // namespace hepboost
