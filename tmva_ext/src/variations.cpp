#include "variations.hpp"

#include "differences.hpp"
#include "hepboost/model.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace hepboost::tmva {
namespace {

NominalEvents read_nominal(const Input& input) {
    NominalEvents events;
    for (std::uint32_t tree = 0; tree < input.trees.size(); ++tree) {
        const bool is_signal = input.trees[tree].is_signal;
        const auto& expressions = input.expressions[is_signal];
        std::vector<float> variables(expressions.variables.size());
        std::vector<float> spectators(expressions.spectators.size());
        auto& places = events.by_entry.emplace_back();
        auto& ids = events.ids.emplace_back();
        EventReader reader(input.trees[tree].tree, input.trees[tree].weight, expressions, describe(input, tree));
        while (reader.next()) {
            places.push_back({reader.entry(), reader.instance(), tree});
            if (!expressions.id.empty()) ids.push_back(reader.id());
            if (!reader.passes_cut()) continue;
            places.back().row = events.rows.size();
            for (std::size_t k = 0; k < variables.size(); ++k)
                variables[k] = reader.variable(k);
            for (std::size_t k = 0; k < spectators.size(); ++k)
                spectators[k] = reader.spectator(k);
            events.features.insert(events.features.end(), variables.begin(), variables.end());
            events.rows.push_back({digest(is_signal, variables, spectators), reader.weight(), tree});
        }
    }
    return events;
}

std::vector<std::uint32_t> sort_rows(const Input& input, const std::vector<Row>& rows) {
    std::vector<std::uint32_t> turns(rows.size());
    std::array<std::uint32_t, 2> seen = {};
    for (std::size_t k = 0; k < rows.size(); ++k) {
        const auto& tree = input.trees[rows[k].tree];
        constexpr std::uint32_t last = 1 << 30;
        if (tree.is_test)
            turns[k] = last;
        else if (input.split_mode == SplitMode::alternate)
            turns[k] = seen[tree.is_signal]++ % 2;
        else if (input.split_mode == SplitMode::random)
            turns[k] = fold_of(k, last, 0);
    }
    std::vector<std::uint32_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](auto k) { return std::tuple{rows[k].digest, rows[k].weight, turns[k], k}; });
    return order;
}

} // namespace

std::uint64_t digest(bool is_signal, std::span<const float> variables, std::span<const float> spectators) {
    std::uint64_t state = is_signal ? 1 : 2;
    for (const auto values : {variables, spectators})
        for (const float value : values) {
            state = (state ^ std::bit_cast<std::uint32_t>(value)) * 0x9E3779B97F4A7C15U;
            state ^= state >> 29;
        }
    return state;
}

Variations read_variations(Input input) {
    NominalEvents nominal = read_nominal(input);
    std::vector<Source> sources;
    for (const auto& declaration : input.declarations) {
        auto source = std::ranges::find(sources, declaration.source, &Source::name);
        if (source == sources.end()) source = sources.insert(source, {declaration.source, {}});
        for (int direction = source->directions.size(); direction < (declaration.two_sided ? 2 : 1); ++direction)
            source->directions.push_back(read_difference(input, nominal, source->name, direction));
    }
    auto sorted_rows = sort_rows(input, nominal.rows);
    return {std::move(input), std::move(nominal.rows), std::move(sorted_rows), std::move(sources)};
}

} // namespace hepboost::tmva
