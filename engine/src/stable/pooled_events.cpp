#include "stable/pooled_events.hpp"

#include "data/shift.hpp"

#include <cmath>
#include <numeric>

namespace hepboost {

/// The rows that a shift adds to the table.
struct PooledEvents::Rows {
    const Shift* shift;
    std::vector<std::uint32_t> moved;
    std::vector<std::uint32_t> unmatched;

    static std::vector<Rows> of(const TrainingSet& events) {
        std::vector<Rows> all;
        for (const auto& shift : events.shifts()) {
            if (!shift->affects[0]) continue;
            Rows& rows = all.emplace_back(Rows{shift.get(), {}, {}});
            std::vector<std::uint8_t> moves(events.size());
            for (std::size_t feature = 0; feature < shift->bins.size(); ++feature) {
                const std::uint8_t *nominal = events.table().column(feature), *varied = shift->bins[feature].data();
                for (std::size_t event = 0, end = shift->bins[feature].size(); event < end; ++event)
                    moves[event] |= nominal[event] ^ varied[event];
            }
            const auto weights = shift->weights.empty() ? events.weights() : shift->weights;
            for (std::uint32_t event = 0; event < events.size(); ++event)
                if (moves[event] != 0 && events.targets()[event] == 0 && weights[event] != 0)
                    rows.moved.push_back(event);
            for (std::uint32_t index = 0; index < shift->unmatched_targets.size(); ++index)
                if (shift->unmatched_targets[index] == 0) rows.unmatched.push_back(index);
        }
        return all;
    }
};

PooledEvents::PooledEvents(const Job& job) : PooledEvents(job, Rows::of(job.events)) {}

PooledEvents::PooledEvents(const Job& job, const std::vector<Rows>& rows)
    : table(job.events.table().binning(),
            std::transform_reduce(rows.begin(), rows.end(), job.events.size(), std::plus(),
                                  [](const Rows& added) { return added.moved.size() + added.unmatched.size(); })),
      shifts(rows.size()) {
    const TrainingSet& events = job.events;
    std::vector<std::uint32_t> everything(events.size());
    std::iota(everything.begin(), everything.end(), 0U);
    table.append_rows(events.table(), everything);
    for (const std::uint32_t event : everything)
        if (events.targets()[event] == 0) background.push_back({event, job.starting(events.weights()[event], 0)});

    for (std::size_t index = 0; index < rows.size(); ++index) {
        const Shift& shift = *rows[index].shift;
        if (!shift.unmatched) continue;
        auto row = static_cast<std::uint32_t>(table.rows());
        for (const std::uint32_t own : rows[index].unmatched)
            shifts[index].difference.push_back({row++, job.starting(shift.unmatched_weights[own], 0)});
        shifts[index].independent = shifts[index].difference;
        table.append_rows(*shift.unmatched, rows[index].unmatched);
    }

    first_copy = table.rows();
    for (std::uint32_t index = 0; index < rows.size(); ++index) {
        const Shift& shift = *rows[index].shift;
        BackgroundShift& change = shifts[index];
        change.sides = shift.sides;
        for (std::size_t feature = 0; feature < shift.bins.size(); ++feature)
            if (!shift.bins[feature].empty()) change.moved_features.push_back(static_cast<int>(feature));

        auto next_moved = rows[index].moved.begin();
        for (const auto [event, nominal] : background) {
            const float varied = shift.weights.empty() ? nominal : job.starting(shift.weights[event], 0);
            if (next_moved != rows[index].moved.end() && *next_moved == event) {
                ++next_moved;
                change.difference.push_back({static_cast<std::uint32_t>(first_copy + pairs.size()), varied});
                change.difference.push_back({event, -nominal});
                pairs.push_back({event, index, shift.sides * std::abs(nominal)});
            } else if (varied != nominal) {
                change.difference.push_back({event, varied - nominal});
                if (varied == 0) change.independent.push_back({event, nominal});
            }
        }
        table.append_rows(events.table(), rows[index].moved, shift.columns(events.table()));
    }
}

} // namespace hepboost
