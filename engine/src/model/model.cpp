#include "hepboost/model.hpp"

#include "hepboost/tmva_file.hpp"
#include "model/checks.hpp"
#include "model/combining.hpp"
#include "model/compiled_forests.hpp"
#include "model/scratch.hpp"
#include "model/transforming.hpp"
#include "random.hpp"

#include <numeric>

namespace hepboost {
namespace {

using scoring::block_events;

/// Fewer events than this are scored one by one, as are those of a model so wide that a block would fill the memory.
constexpr std::size_t fewest_block_events = 24;
constexpr std::size_t most_block_columns = 1 << 14;
/// What TMVA::Reader gives for two classes where an input is NaN.
constexpr double tmva_refusal = -999;

/// One thread's working memory.
struct Workspace {
    CompiledForests::Block block;
    std::vector<float> events;
    std::vector<float> sums;
    std::vector<double> results;
    std::vector<std::vector<std::uint32_t>> rows_by_fold;
};

/// Rows of a table: `first` plus each of `listed` or, without those, `count` from there on.
struct Rows {
    std::size_t first;
    const std::uint32_t* listed;
    std::size_t count;

    std::size_t operator[](std::size_t index) const { return first + (listed ? listed[index] : index); }
    [[nodiscard]] Rows block_at(std::size_t index) const {
        const std::size_t size = std::min(block_events, count - index);
        return listed ? Rows{first, listed + index, size} : Rows{first + index, nullptr, size};
    }
};

void copy_row(const TableView& table, std::size_t row, float* event) {
    for (std::size_t column = 0; column < table.columns; ++column)
        event[column] = table.at(row, column);
}

bool has_nan(std::span<const float> values) {
    int found = 0; // No early exit, so that the loop vectorises.
    for (const float value : values)
        found |= std::isnan(value);
    return found != 0;
}

/// Leaves on a grid so coarse that their sums are exact in a float, and the small remainders.
std::vector<Forest> split_leaves(const Forest& forest) {
    double largest_sum = std::numeric_limits<float>::min();
    for (const Tree& tree : forest.trees)
        largest_sum +=
            std::abs(std::ranges::max(tree.nodes, {}, [](const Node& node) { return std::abs(node.value); }).value);
    const double step = std::ldexp(1.0, std::ilogb(largest_sum) + 1 - std::numeric_limits<float>::digits);
    std::vector<Forest> parts(2, forest);
    for (std::size_t tree = 0; tree < forest.trees.size(); ++tree)
        for (std::size_t index = 0; index < forest.trees[tree].nodes.size(); ++index) {
            float& coarse = parts[0].trees[tree].nodes[index].value;
            coarse = static_cast<float>(std::trunc(coarse / step) * step);
            parts[1].trees[tree].nodes[index].value -= coarse;
        }
    return parts;
}

void check_count(std::size_t given, std::size_t needed, const char* what) {
    require(given == needed, "the model needs ", needed, " ", what, ", and got ", given);
}

} // namespace

std::size_t fold_of(std::uint64_t event_id, std::size_t folds, std::uint64_t seed) {
    require(folds > 0, "the number of folds must be positive");
    return random_bits(event_id, seed) % folds;
}

struct Model::Body {
    Definition definition;
    std::size_t columns = check(definition);
    const TreeSum* sum = std::get_if<TreeSum>(&definition.kind);
    /// TMVA adds in double precision, which shows where a regression's large leaves cancel.
    bool is_split = sum && sum->link == Link::identity && definition.from_tmva;
    std::size_t forest_count = is_split ? 2 : forests_of(definition.kind).size();
    CompiledForests forests{is_split ? std::span<const Forest>(split_leaves(sum->forest)) : forests_of(definition.kind),
                            columns};
    const Folds* folds = std::get_if<Folds>(&definition.kind);
    double total_tree_weight = sum ? std::accumulate(sum->tree_weights.begin(), sum->tree_weights.end(), 0.0) : 0;

    explicit Body(Definition given) : definition(std::move(given)) {}

    [[nodiscard]] Output resolve(Output output) const {
        return output == Output::prediction && definition.from_tmva ? Output::tmva : output;
    }
    [[nodiscard]] bool refuses_nan(Output output) const {
        return output == Output::tmva && sum && sum->link == Link::logistic;
    }
    [[nodiscard]] bool has_stand_in(Output output) const { return output == Output::tmva && !definition.from_tmva; }
    [[nodiscard]] bool changes_events(Output output) const {
        return !definition.transforms.empty() || has_stand_in(output);
    }

    void prepare(float* event, Output output) const {
        if (has_stand_in(output)) std::replace(event, event + definition.features.size(), tmva_absent, NAN);
        apply_transforms(definition.transforms, definition.features.size(), event);
    }

    void score_event(std::span<const float> event, Output output, double* result) const {
        if (refuses_nan(output) && has_nan(event)) {
            *result = tmva_refusal;
            return;
        }
        Scratch<float> changed(changes_events(output) ? columns : 0), sums(forest_count);
        if (!changed.empty()) {
            std::ranges::copy(event, changed.begin());
            prepare(changed.data(), output);
            event = changed;
        }
        for (std::size_t forest = 0; forest < forest_count; ++forest)
            sums[forest] = forests.sum(forest, event.data());
        combine(definition.kind, {sums.data(), forest_count, 1, 1}, output, total_tree_weight, result);
    }

    void score_block(const TableView& table, Rows rows, Output output, Workspace& space, double* results) const {
        std::array<bool, block_events> refused{};
        if (changes_events(output)) {
            space.events.resize(block_events * columns);
            for (std::size_t index = 0; index < rows.count; ++index) {
                float* event = &space.events[index * columns];
                copy_row(table, rows[index], event);
                refused[index] = refuses_nan(output) && has_nan({event, table.columns});
                prepare(event, output);
            }
            forests.fill(space.block, TableView::row_major(space.events.data(), rows.count, columns), 0, nullptr,
                         rows.count);
        } else {
            forests.fill(space.block, table, rows.first, rows.listed, rows.count);
            for (std::size_t column = 0; refuses_nan(output) && column < columns; ++column)
                for (std::size_t index = 0; index < block_events; ++index)
                    refused[index] |= std::isnan(space.block.columns[column].values[index]);
        }
        space.sums.resize(forest_count * block_events);
        for (std::size_t forest = 0; forest < forest_count; ++forest)
            forests.sum(forest, space.block, &space.sums[forest * block_events]);
        combine(definition.kind, {space.sums.data(), forest_count, rows.count, block_events}, output, total_tree_weight,
                results);
        for (std::size_t index = 0; refuses_nan(output) && index < rows.count; ++index)
            if (refused[index]) results[index] = tmva_refusal;
    }

    void score_rows(const TableView& table, Rows all_rows, Output output, std::size_t width, Workspace& space,
                    double* result) const {
        output = resolve(output);
        for (std::size_t begin = 0; begin < all_rows.count; begin += block_events) {
            const Rows rows = all_rows.block_at(begin);
            if (rows.count < fewest_block_events || columns > most_block_columns) {
                Scratch<float> event(table.columns);
                for (std::size_t index = 0; index < rows.count; ++index) {
                    copy_row(table, rows[index], event.data());
                    score_event(event, output, result + rows[index] * width);
                }
            } else if (rows.listed) {
                space.results.resize(block_events * width);
                score_block(table, rows, output, space, space.results.data());
                for (std::size_t index = 0; index < rows.count; ++index)
                    std::copy_n(&space.results[index * width], width, result + rows[index] * width);
            } else {
                score_block(table, rows, output, space, result + rows.first * width);
            }
        }
    }
};

Model::Model(Definition definition) : body_(std::make_shared<const Body>(std::move(definition))) {}

const Model::Definition& Model::definition() const { return body_->definition; }

std::string_view Model::quantity() const {
    if (body_->folds) return body_->folds->members.front().quantity();
    if (body_->sum && body_->sum->link == Link::exponential) return "multiplier";
    const bool regresses =
        body_->sum ? body_->sum->link == Link::identity : std::holds_alternative<Median>(definition().kind);
    return regresses ? "value" : "score";
}

std::size_t Model::width(Output output) const {
    if (body_->folds) return body_->folds->members.front().width(output);
    const Kind& kind = body_->definition.kind;
    if (std::holds_alternative<Multiclass>(kind)) return body_->forest_count;
    if (output == Output::tmva) {
        require(!std::holds_alternative<Committee>(kind),
                "TMVA has no form for uBoost's mean of votes: only a plain sum of trees has a TMVA response");
        require(!body_->sum || body_->sum->link != Link::exponential,
                "TMVA has no form for a reweighter's multipliers: apply it in RDataFrame, or export it to ONNX");
    }
    if (output != Output::probabilities) return 1;
    require(quantity() == "score", "only a classifier gives probabilities");
    return 2;
}

double Model::score(std::span<const float> event, Output output) const {
    double result = 0;
    score(event, {}, output, {&result, 1});
    return result;
}

void Model::score(std::span<const float> event, std::span<const std::uint64_t> event_id, Output output,
                  std::span<double> result) const {
    check_count(event.size(), body_->definition.features.size(), "features");
    check_count(result.size(), width(output), "places for its results");
    const Body* body = body_.get();
    if (const Folds* folds = body->folds) {
        require(event_id.size() == 1, "a k-fold model needs each event's id");
        body = folds->members[fold_of(event_id[0], folds->members.size(), folds->seed)].body_.get();
    }
    body->score_event(event, body->resolve(output), result.data());
}

void Model::score(const TableView& table, std::span<const std::uint64_t> event_ids, Output output,
                  std::span<double> result, ThreadPool& pool) const {
    const std::size_t values = width(output);
    const Folds* folds = body_->folds;
    check_count(table.columns, features().size(), "features");
    check_count(result.size(), table.rows * values, "places for its results");
    require(!folds || event_ids.size() == table.rows, "a k-fold model needs each event's id");

    // A task is worth more than starting a thread, and gives each fold several whole blocks.
    const std::size_t task_rows = 8 * block_events * (folds ? std::min<std::size_t>(folds->members.size(), 64) : 1);
    const std::size_t tasks = (table.rows + task_rows - 1) / task_rows;
    std::vector<Workspace> spaces(pool.size());
    pool.run(tasks, [&](std::size_t task, int worker) {
        Workspace& space = spaces[worker];
        const std::size_t first = task * task_rows, count = std::min(task_rows, table.rows - first);
        if (!folds) return body_->score_rows(table, {first, nullptr, count}, output, values, space, result.data());
        space.rows_by_fold.resize(folds->members.size());
        for (std::uint32_t row = 0; row < count; ++row)
            space.rows_by_fold[fold_of(event_ids[first + row], folds->members.size(), folds->seed)].push_back(row);
        for (std::size_t fold = 0; fold < folds->members.size(); ++fold) {
            auto& rows = space.rows_by_fold[fold];
            folds->members[fold].body_->score_rows(table, {first, rows.data(), rows.size()}, output, values, space,
                                                   result.data());
            rows.clear();
        }
    });
}

} // namespace hepboost
