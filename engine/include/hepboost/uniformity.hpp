#pragma once

#include "hepboost/binning.hpp"
#include "hepboost/forest.hpp"
#include "hepboost/tree_settings.hpp"

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace hepboost {

/// The events of a class whose efficiency should be flat, grouped into regions of the uniform variables.
struct UniformClass {
    /// `rows` are the events' places in the training table; the other lists count within the class. Region r holds
    /// `members[starts[r]]` up to `members[starts[r + 1]]`, and `homes` is one or more lists that each give every
    /// event a region. Throws std::invalid_argument where they do not fit together.
    UniformClass(std::span<const std::uint32_t> rows, std::span<const double> weights,
                 std::span<const std::uint32_t> starts, std::span<const std::uint32_t> members,
                 std::span<const std::uint32_t> homes);

    [[nodiscard]] std::size_t size() const { return rows.size(); }
    [[nodiscard]] std::size_t regions() const { return totals.size(); }
    [[nodiscard]] std::size_t layers() const { return homes.size() / size(); }

    std::vector<std::uint32_t> rows, starts, members, homes;
    std::size_t table_rows = 0;        ///< The least size of a table that has all these rows.
    std::vector<float> weights;        ///< They sum to 1.
    std::vector<float> member_weights; ///< In the order of `members`.
    std::vector<double> totals;        ///< Each region's weight,
    std::vector<double> sizes;         ///< and the same raised to its uncertainty, as negative weights can cancel.
};

class ScoreLevels;

/// The flatness loss of one class, for Hooks::adjust_derivatives.
///
/// A high strength makes the loss too stiff for trees to follow. So only a little of it acts on the present
/// non-uniformity, and the rest on its running mean, which has the same value once the scores have settled.
class FlatnessLoss {
public:
    FlatnessLoss(std::shared_ptr<const UniformClass> events, double strength, double learning_rate);
    ~FlatnessLoss();
    FlatnessLoss(const FlatnessLoss&) = delete;
    FlatnessLoss& operator=(const FlatnessLoss&) = delete;

    /// Call once before each tree. Adds 2 strength w (F_region - F_global) to `first`. The distributions F come from a
    /// histogram of the scores, whose bins count as ties.
    void add_derivatives(std::span<const float> scores, std::span<const float> weights, std::span<float> first,
                         std::span<float> second, ThreadPool& pool);

private:
    void find_excess(ThreadPool& pool);

    std::shared_ptr<const UniformClass> events_;
    double strength_;
    double learning_rate_;
    std::unique_ptr<ScoreLevels> levels_;
    std::vector<float> excess_;       ///< F_region - F_global, by region and level,
    std::vector<float> running_mean_; ///< and by event.
};

struct UBoostSettings {
    TreeSettings tree;
    int trees = 50;
    double learning_rate = 1;
    double uniforming_rate = 1;
    /// The share of the first uniform class that the cut classifies correctly.
    double target_efficiency = 0.5;
    bool real_votes = false; ///< A leaf holds half the log-odds of its events, in place of ±α.
};

struct UBoostResult {
    Forest forest;
    std::vector<float> scores; ///< Of the training events.
    std::vector<double> gains; ///< By feature.
};

/// AdaBoost that also boosts the regions whose efficiency lags. Labels are 1 for signal and 0 for background.
/// `after_tree` may throw to stop.
UBoostResult train_uboost(const BinnedTable& table, std::span<const float> labels, std::span<const float> weights,
                          std::span<const UniformClass* const> uniform, const UBoostSettings& settings,
                          ThreadPool& pool, const std::function<void()>& after_tree = {});

} // namespace hepboost
