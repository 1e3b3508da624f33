#include "hepboost/model.hpp"

#include "model/checks.hpp"
#include "model/compiled_forests.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hepboost {
namespace {
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
std::span<const Forest> forests_of(const Model::Kind& kind) {
    if (const auto* sum = std::get_if<TreeSum>(&kind)) return {&sum->forest, 1};
    if (const auto* committee = std::get_if<Committee>(&kind)) return committee->forests;
    return {};
}
} // namespace

std::size_t fold_of(std::uint64_t event_id, std::size_t folds, std::uint64_t seed) {
    require(folds > 0, "the number of folds must be positive");
    std::uint64_t hash = event_id + (seed + 1) * 0x9E3779B97F4A7C15; // SplitMix64
    hash = (hash ^ (hash >> 30)) * 0xBF58476D1CE4E5B9;
    hash = (hash ^ (hash >> 27)) * 0x94D049BB133111EB;
    return (hash ^ (hash >> 31)) % folds;
}

struct Model::Body {
    Definition definition;
    CompiledForests forests;
    explicit Body(Definition checked) : definition(std::move(checked)), forests(forests_of(definition.kind)) {}
};

Model::Model(Definition definition) {
    check(definition);
    body_ = std::make_shared<const Body>(std::move(definition));
}

const Model::Definition& Model::definition() const { return body_->definition; }

std::size_t Model::width(Output output) const { return output == Output::probabilities ? 2 : 1; }

double Model::score(std::span<const float> event, Output output) const {
    double result = 0;
    score(event, {}, output, {&result, 1});
    return result;
}

void Model::score(std::span<const float> event, std::span<const std::uint64_t> event_id, Output output,
                  std::span<double> result) const {
    require(event.size() == features().size() && result.size() == width(output), "wrong number of values");
    const Kind& kind = definition().kind;
    double value = 0;
    if (const auto* folds = std::get_if<Folds>(&kind)) {
        require(event_id.size() == 1, "a k-fold model needs each event's id");
        return folds->members[fold_of(event_id[0], folds->members.size(), folds->seed)].score(event, {}, output,
                                                                                              result);
    }
    if (const auto* sum = std::get_if<TreeSum>(&kind)) {
        value = std::clamp(sum->forest.bias + body_->forests.sum(0, event.data()), sum->lowest, sum->highest);
        if (output == Output::tmva && sum->votes != Votes::none) {
            value /= std::accumulate(sum->tree_weights.begin(), sum->tree_weights.end(), 0.0);
            if (sum->votes == Votes::purity) value = (value + 1) / 2;
        } else if (output == Output::tmva) {
            if (sum->link == Link::logistic) value = std::tanh(value / 2);
        } else if (output != Output::raw && sum->link != Link::identity) {
            value = sum->link == Link::logistic ? sigmoid(value) : std::exp(value);
        }
    } else if (const auto* committee = std::get_if<Committee>(&kind)) {
        for (std::size_t k = 0; k < committee->forests.size(); ++k) {
            const double distance =
                committee->forests[k].bias + body_->forests.sum(k, event.data()) - committee->cuts[k];
            value += committee->widths[k] > 0 ? sigmoid(distance / committee->widths[k]) : distance > 0;
        }
        value /= committee->forests.size();
    } else {
        const Grid& grid = std::get<Grid>(kind);
        std::size_t cell = 0;
        for (std::size_t k = 0; k < event.size(); ++k)
            cell = cell * (grid.edges[k].size() + 1) +
                   std::ranges::count_if(grid.edges[k], [&](float edge) { return event[k] >= edge; });
        value = grid.values[cell];
    }
    result.front() = 1 - value;
    result.back() = value;
}

void Model::score(const TableView& table, std::span<const std::uint64_t> event_ids, Output output,
                  std::span<double> result, ThreadPool& pool) const {
    const std::size_t values = width(output);
    require(event_ids.empty() || event_ids.size() == table.rows, "there must be one event id per row");
    pool.for_blocks(table.rows, [&](std::size_t, std::size_t begin, std::size_t end) {
        std::vector<float> event(table.columns);
        for (std::size_t row = begin; row < end; ++row) {
            for (std::size_t column = 0; column < table.columns; ++column)
                event[column] = table.at(row, column);
            score(event, event_ids.empty() ? event_ids : event_ids.subspan(row, 1), output,
                  result.subspan(row * values, values));
        }
    });
}

} // namespace hepboost
