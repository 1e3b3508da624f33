#include "stable/shelter.hpp"

#include <cstdlib>

namespace hepboost {
namespace {

constexpr double least_share = 0.1;   // of the background, on each side
constexpr double most_movement = 0.2; // per sheltered event, relative to the others

/// How many bins each nominal event's copies move, in all.
std::vector<float> movements(const PooledEvents& pooled) {
    std::vector<float> moved(pooled.first_copy);
    for (std::size_t index = 0; index < pooled.pairs.size(); ++index) {
        const Pair& pair = pooled.pairs[index];
        const std::uint8_t *event = pooled.table.row(pair.event), *copy = pooled.table.row(pooled.first_copy + index);
        for (const int feature : pooled.shifts[pair.shift].moved_features)
            moved[pair.event] += std::abs(event[feature] - copy[feature]);
    }
    return moved;
}

} // namespace

std::optional<Split> find_shelter(const PooledEvents& pooled) {
    const std::vector<float> moved = movements(pooled);
    std::optional<Split> best;
    double best_contrast = 0;
    for (std::size_t feature = 0; feature < pooled.table.features(); ++feature) {
        const std::uint8_t* column = pooled.table.column(feature);
        BinGains events{}, movement{}, crossings{};
        double all_movement = 0;
        for (const Term term : pooled.background) {
            ++events[column[term.row]];
            movement[column[term.row]] += moved[term.row];
            all_movement += moved[term.row];
        }
        for (std::size_t index = 0; index < pooled.pairs.size(); ++index) {
            const auto [low, high] = std::minmax(column[pooled.pairs[index].event], column[pooled.first_copy + index]);
            if (low == high) continue;
            ++crossings[low];
            --crossings[high];
        }
        const auto all_events = static_cast<double>(pooled.background.size());
        double left = 0, left_movement = 0, crossing = 0;
        for (int bin = 0; bin < Binning::most_bins; ++bin) {
            left += events[bin];
            left_movement += movement[bin];
            const double right = all_events - left;
            crossing += crossings[bin];
            if (crossing > 0 || std::min(left, right) < least_share * all_events) continue;
            const auto [calm, restless] = std::minmax({left_movement / left, (all_movement - left_movement) / right});
            const double sheltered = calm == left_movement / left ? left : right;
            if (const double contrast = sheltered * (most_movement - calm / restless); contrast > best_contrast) {
                best_contrast = contrast;
                best = Split{static_cast<int>(feature), bin, 0};
            }
        }
    }
    return best;
}

} // namespace hepboost
