#pragma once

#include "hepboost/training.hpp"

namespace hepboost {

/// The yields that pass a grid of cuts, which can be summed over folds and then judged by AAMS.
class HeldOutYields {
public:
    HeldOutYields() = default;
    /// The cuts keep fixed shares of the signal, so that they mean the same for each fold's forest.
    HeldOutYields(const Forest& forest, const TrainingSet& events, ThreadPool& pool);

    void add(const HeldOutYields& other);

    /// The best mean AAMS over neighbouring cuts, among those that leave enough background events. A single cut's
    /// maximum would mostly measure luck. `totals` are the expected background and signal yields.
    [[nodiscard]] double window_aams(const TrainingSet& events, const std::array<double, 2>& totals,
                                     double b_reg) const;

private:
    static constexpr std::size_t cuts = 96;
    enum Row : std::size_t { background, background_squares, signal, first_shift };

    /// Each row has one sum per cut and then the total. Each shift adds its background, and the squared weights of
    /// the events that it does not share with the nominal sample.
    std::vector<std::array<double, cuts + 1>> rows_;
};

} // namespace hepboost
