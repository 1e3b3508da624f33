#pragma once

#include "hepboost/thread_pool.hpp"
#include "hepboost/tree_settings.hpp"

#include <span>
#include <vector>

namespace hepboost {

/// The events on which one tree's splits are searched.
struct Selection {
    bool is_everything = true; ///< Then `rows` and `factors` are empty.
    bool is_thinned = false;   ///< Whether it only estimates the sums of the drawn events.
    float drawn_share = 1;     ///< The mean number of times that bagging draws an event.
    std::vector<std::uint32_t> rows;
    std::vector<float> factors; ///< How many events each of `rows` stands for.
    std::size_t copies = 0;     ///< So many rows at the end are varied copies, and do not count as events.
    std::vector<float> draws;   ///< How often bagging drew each event of the table; empty without bagging.
};

/// Bagging, and then the thinning of a large table by importance, anew for each tree.
class Sampler {
public:
    Sampler(const TreeSettings& settings, ThreadPool& pool);

    /// An event's importance grows with the sizes of its two values. The result lasts until the next call.
    const Selection& next(std::span<const float> first, std::span<const float> second);

private:
    struct alignas(64) Block {
        std::vector<std::uint32_t> rows;
        std::vector<float> factors;
    };

    ThreadPool& pool_;
    std::uint64_t seed_;
    std::uint64_t trees_ = 0;
    double row_fraction_;
    int depth_;
    std::optional<std::int64_t> split_sample_;
    std::vector<float> draw_limits_; ///< The cumulative probabilities of 0, 1, ... draws.
    std::vector<Block> blocks_;
    Selection selection_;
};

} // namespace hepboost
