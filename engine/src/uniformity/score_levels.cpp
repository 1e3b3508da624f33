#include "uniformity/score_levels.hpp"

namespace hepboost {

ScoreLevels::ScoreLevels(const UniformClass& events, int count)
    : events_(events), count_(count), scores_(events.size()), levels_(events.size()) {}

bool ScoreLevels::update(std::span<const float> scores, ThreadPool& pool) {
    const std::size_t blocks = ThreadPool::blocks(events_.size());
    std::vector<float> lows(blocks);
    std::vector<float> highs(blocks);
    pool.for_blocks(events_.size(), [&](std::size_t block, std::size_t begin, std::size_t end) {
        float low = scores[events_.rows[begin]];
        float high = low;
        for (auto event = begin; event < end; ++event) {
            const float score = scores_[event] = scores[events_.rows[event]];
            low = std::min(low, score);
            high = std::max(high, score);
        }
        lows[block] = low;
        highs[block] = high;
    });
    const float low = std::ranges::min(lows);
    const float range = std::ranges::max(highs) - low;
    if (!(range > 1e-30F)) return false;

    lowest_ = low;
    spacing_ = range / count_;
    std::vector<Histogram> parts(blocks);
    pool.for_blocks(events_.size(), [&](std::size_t block, std::size_t begin, std::size_t end) {
        const float scale = count_ / range;
        const float top = count_ - 1;
        const float* __restrict values = scores_.data();
        std::uint8_t* __restrict levels = levels_.data();
        for (auto event = begin; event < end; ++event)
            levels[event] = static_cast<std::uint8_t>(static_cast<int>(std::min(top, (values[event] - low) * scale)));
        for (auto event = begin; event < end; ++event)
            parts[block][levels[event]] += events_.weights[event];
    });
    shares_ = {};
    for (const auto& part : parts)
        std::ranges::transform(shares_, part, shares_.begin(), std::plus{});
    return true;
}

} // namespace hepboost
