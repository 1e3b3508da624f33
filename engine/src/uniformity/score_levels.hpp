#pragma once

#include "hepboost/uniformity.hpp"

#include <algorithm>
#include <array>

namespace hepboost {

/// The scores of a uniform class, rounded to evenly spaced levels. Histograms of those rank events without a sort.
class ScoreLevels {
public:
    static constexpr int most = 256;
    using Histogram = std::array<double, most>;

    ScoreLevels(const UniformClass& events, int count);

    /// Takes the scores of the whole table. Returns false, and changes no level, where the class has a single score.
    bool update(std::span<const float> scores, ThreadPool& pool);

    [[nodiscard]] int count() const { return count_; }
    [[nodiscard]] double lowest() const { return lowest_; }
    [[nodiscard]] double spacing() const { return spacing_; }
    [[nodiscard]] const std::uint8_t* of_events() const { return levels_.data(); }
    /// The class's share at each level.
    [[nodiscard]] const Histogram& shares() const { return shares_; }

private:
    const UniformClass& events_;
    int count_;
    double lowest_ = 0;
    double spacing_ = 0;
    std::vector<float> scores_;
    std::vector<std::uint8_t> levels_;
    Histogram shares_{};
};

/// Calls `work(region)` for every region, with enough of them in a task to be worth a thread.
template <class Work>
void for_regions(const UniformClass& events, ThreadPool& pool, const Work& work) {
    const std::size_t regions = events.regions();
    const std::size_t tasks = std::min(regions, ThreadPool::blocks(events.members.size()));
    pool.run(tasks, [&](std::size_t task, int) {
        for (std::size_t region = task * regions / tasks; region < (task + 1) * regions / tasks; ++region)
            work(region);
    });
}

} // namespace hepboost
