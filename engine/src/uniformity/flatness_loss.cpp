#include "require.hpp"
#include "uniformity/score_levels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hepboost {

namespace {

constexpr double most_prompt_strength = 2;
/// The prompt part's curvature, times the learning rate, would be a full Newton step if one tree could move each
/// region on its own. A tree does far less, so this share of it stops oscillation without slowing the fit.
constexpr double damping = 0.1;
/// At any strength, the delayed push grows by this many prompt pushes with each tree. Faster than the trees can
/// follow, it would overshoot.
double ramp(double learning_rate) { return 3.5 * std::min(learning_rate, 0.1); }
/// The push brings its own curvature, since that of the loss vanishes at large scores and would let them run away.
constexpr float largest_push_step = 2;

/// With about one level per member of a region, the regions' histograms cost no more than their members.
int level_count(const UniformClass& events) {
    return std::clamp<std::size_t>(events.members.size() / events.regions(), 64, ScoreLevels::most);
}

/// The density of scores around each level, smoothed since a few trees leave only a few distinct scores.
ScoreLevels::Histogram densities(const ScoreLevels& levels) {
    const int reach = levels.count() / 16;
    ScoreLevels::Histogram result{};
    for (int level = 0; level < levels.count(); ++level) {
        const auto shares = levels.shares().begin();
        const double near = std::accumulate(shares + std::max(level - reach, 0),
                                            shares + std::min(level + reach + 1, levels.count()), 0.0);
        result[level] = std::max(near, 0.0) / ((2 * reach + 1) * levels.spacing());
    }
    return result;
}

} // namespace

FlatnessLoss::FlatnessLoss(std::shared_ptr<const UniformClass> events, double strength, double learning_rate)
    : events_(std::move(events)), strength_(strength), learning_rate_(learning_rate),
      levels_(std::make_unique<ScoreLevels>(*events_, level_count(*events_))),
      excess_(events_->regions() * levels_->count()), running_mean_(events_->size()) {
    require(strength > 0 && learning_rate > 0, "the flatness strength and the learning rate must be positive");
}

FlatnessLoss::~FlatnessLoss() = default;

void FlatnessLoss::find_excess(ThreadPool& pool) {
    const UniformClass& events = *events_;
    const std::size_t count = levels_->count();
    const std::uint8_t* levels = levels_->of_events();
    for_regions(events, pool, [&](std::size_t region) {
        ScoreLevels::Histogram inside;
        std::fill_n(inside.begin(), count, 0.0);
        for (auto entry = events.starts[region]; entry < events.starts[region + 1]; ++entry)
            inside[levels[events.members[entry]]] += events.member_weights[entry];
        const double scale = 1 / events.sizes[region];
        double below = 0;
        for (std::size_t level = 0; level < count; ++level) {
            const double tied = (inside[level] - events.totals[region] * levels_->shares()[level]) * scale;
            excess_[region * count + level] = std::clamp(static_cast<float>(below + tied / 2), -1.0F, 1.0F);
            below += tied;
        }
    });
}

void FlatnessLoss::add_derivatives(std::span<const float> scores, std::span<const float> weights,
                                   std::span<float> first, std::span<float> second, ThreadPool& pool) {
    const UniformClass& events = *events_;
    require(std::min({scores.size(), weights.size(), first.size(), second.size()}) >= events.table_rows,
            "the arrays are shorter than the table of the uniform class");
    if (!levels_->update(scores, pool)) return;
    find_excess(pool);

    const double prompt_strength = std::min(strength_, most_prompt_strength);
    std::array<float, ScoreLevels::most> curvature{};
    std::ranges::transform(densities(*levels_), curvature.begin(),
                           [&](double density) { return 2 * prompt_strength * damping * learning_rate_ * density; });
    pool.for_blocks(events.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        const std::size_t layers = events.layers();
        const std::size_t count = levels_->count();
        const std::uint8_t* levels = levels_->of_events();
        const auto per_layer = static_cast<float>(1.0 / layers);
        const auto prompt = static_cast<float>(2 * prompt_strength);
        const auto delayed = static_cast<float>(2 * (strength_ - prompt_strength));
        const auto rate = static_cast<float>(ramp(learning_rate_) * prompt_strength / strength_);
        for (auto event = begin; event < end; ++event) {
            float excess = 0;
            for (std::size_t layer = 0; layer < layers; ++layer)
                excess += excess_[events.homes[layer * events.size() + event] * count + levels[event]];
            excess *= per_layer;
            running_mean_[event] += rate * (excess - running_mean_[event]);
            const auto row = events.rows[event];
            const float push = prompt * excess + delayed * running_mean_[event];
            first[row] += weights[row] * push;
            second[row] += std::abs(weights[row]) * (curvature[levels[event]] + std::abs(push) / largest_push_step);
        }
    });
}

} // namespace hepboost
