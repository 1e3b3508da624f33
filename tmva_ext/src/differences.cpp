#include "differences.hpp"

#include "errors.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace hepboost::tmva {
namespace {

const Place* find(const Index& index, const Place& wanted) {
    const auto found = std::ranges::lower_bound(index, wanted.name(), {}, &Place::name);
    return found != index.end() && found->name() == wanted.name() ? &*found : nullptr;
}

void sort_and_check_unique(Index& index, const std::string& id, std::string_view where, std::string_view advice = "") {
    std::ranges::sort(index, {}, &Place::name);
    if (const auto twin = std::ranges::adjacent_find(index, {}, &Place::name); twin != index.end())
        refuse("the event id '{}' is not unique in {}: {} occurs twice{}", id, where, twin->key, advice);
}

class DifferenceReader {
public:
    DifferenceReader(const Input& input, const NominalEvents& nominal, const std::string& source, int direction)
        : input_(input), nominal_(nominal), source_(source), direction_(direction),
          width_(input.expressions[0].variables.size()) {
        for (const auto& declaration : input.declarations) {
            if (declaration.source != source) continue;
            if (declaration.trees[0])
                tree_declarations_.push_back(&declaration);
            else
                add_expression(declaration);
        }
    }

    Difference read() && {
        result_.lost.assign(nominal_.rows.size(), false);
        std::map<std::vector<std::uint32_t>, std::vector<const Declaration*>> by_scope;
        for (const auto* declaration : tree_declarations_)
            by_scope[scope_of(*declaration)].push_back(declaration);
        std::vector<bool> is_replaced(input_.trees.size());
        for (const auto& [scope, declarations] : by_scope) {
            for (const auto tree : scope) {
                if (is_replaced[tree])
                    refuse("variation '{}' covers {} both alone and with its class", source_, describe(input_, tree));
                is_replaced[tree] = true;
            }
            read_trees(scope, declarations);
        }
        for (std::uint32_t tree = 0; tree < input_.trees.size(); ++tree)
            if (!is_replaced[tree]) read_in_place(tree);

        if (!unused_.empty()) {
            const bool is_signal = replacements_[1].contains(unused_.begin()->first);
            refuse_unknown(std::format("column of variation '{}', which no variable, cut or weight uses", source_),
                           unused_.begin()->first, column_names(input_.expressions[is_signal]));
        }
        return std::move(result_);
    }

private:
    [[nodiscard]] bool covers(const Declaration& declaration, bool is_signal) const {
        const auto& names = input_.class_names;
        if (!declaration.class_name.empty() && std::ranges::count(names, declaration.class_name) == 0)
            refuse_unknown(std::format("class of variation '{}'", source_), declaration.class_name,
                           {names.begin(), names.end()});
        return declaration.class_name.empty() || declaration.class_name == names[is_signal];
    }

    void add_expression(const Declaration& declaration) {
        for (const bool is_signal : {false, true}) {
            if (!covers(declaration, is_signal)) continue;
            const auto& expression = declaration.expressions[direction_];
            const bool is_new = declaration.column.empty()
                                    ? !std::exchange(weights_[is_signal], expression)
                                    : replacements_[is_signal].emplace(declaration.column, expression).second;
            if (!is_new)
                refuse("variation '{}' replaces {} twice", source_,
                       declaration.column.empty() ? "the weights" : declaration.column);
            if (!declaration.column.empty()) unused_.emplace(declaration.column, expression);
        }
    }

    [[nodiscard]] std::vector<std::uint32_t> scope_of(const Declaration& declaration) const {
        std::vector<std::uint32_t> scope;
        for (std::uint32_t k = 0; k < input_.trees.size(); ++k) {
            const auto& tree = input_.trees[k];
            if (declaration.nominal_tree ? declaration.nominal_tree == tree.tree : covers(declaration, tree.is_signal))
                scope.push_back(k);
        }
        const auto is_signal = [&](auto tree) { return input_.trees[tree].is_signal; };
        if (scope.empty() || is_signal(scope.front()) != is_signal(scope.back()))
            refuse("the nominal tree of variation '{}' must be one that was added, without a cut, to one class. "
                   "Otherwise give the class's name in its place",
                   source_);
        return scope;
    }

    Expressions varied_expressions(bool is_signal, TTree* tree) {
        auto expressions = input_.expressions[is_signal];
        expressions.spectators.clear();
        expressions.weight = weights_[is_signal].value_or(expressions.weight);
        return with_replacements(std::move(expressions), replacements_[is_signal], tree, unused_);
    }

    [[nodiscard]] std::string description(const std::string& tree) const {
        return std::format("variation '{}' ({}, {})", source_, direction_ == 0 ? "up" : "down", tree);
    }

    void lose_rows_of(std::uint32_t tree) {
        for (const auto& place : nominal_.by_entry[tree])
            if (place.row != no_row) result_.lost[place.row] = true;
    }

    /// Takes the reader's event, which passes the cut, as the varied copy of `row`.
    void record_copy(EventReader& reader, std::uint32_t row, const std::vector<int>& candidates) {
        result_.lost[row] = false;
        for (const int column : candidates) {
            const float value = reader.variable(column);
            if (value == nominal_.features[row * width_ + column]) continue;
            auto& values = result_.columns[column];
            for (auto k = values.size(); k < nominal_.rows.size(); ++k)
                values.push_back(nominal_.features[k * width_ + column]);
            values[row] = value;
        }
        if (const float weight = reader.weight(); weight != nominal_.rows[row].weight) {
            for (auto k = result_.weights.size(); k < nominal_.rows.size(); ++k)
                result_.weights.push_back(nominal_.rows[k].weight);
            result_.weights[row] = weight;
        }
    }

    void record_arrival(EventReader& reader, std::uint64_t id, Arrivals& arrivals) const {
        for (std::size_t column = 0; column < width_; ++column)
            arrivals.features.push_back(reader.variable(column));
        arrivals.weights.push_back(reader.weight());
        arrivals.ids.push_back(id);
    }

    void keep(Arrivals&& arrivals) {
        if (!arrivals.ids.empty()) result_.arrivals.push_back(std::move(arrivals));
    }

    /// Evaluates changed expressions on a nominal tree.
    void read_in_place(std::uint32_t tree) {
        const auto& nominal = input_.trees[tree];
        const auto& before = input_.expressions[nominal.is_signal];
        const auto after = varied_expressions(nominal.is_signal, nominal.tree);
        std::vector<int> changed;
        for (std::size_t k = 0; k < width_; ++k)
            if (after.variables[k] != before.variables[k]) changed.push_back(k);
        if (nominal.is_test || (changed.empty() && after.cut == before.cut && after.weight == before.weight)) return;

        lose_rows_of(tree);
        Arrivals arrivals{{tree}};
        const auto& places = nominal_.by_entry[tree];
        auto place = places.begin();
        for (EventReader reader(nominal.tree, nominal.weight, after, description(describe(input_, tree)));
             reader.next();) {
            if (!reader.passes_cut()) continue;
            const std::pair name{reader.entry(), reader.instance()};
            while (place != places.end() && place->name() < name)
                ++place;
            if (place != places.end() && place->name() == name && place->row != no_row)
                record_copy(reader, place->row, changed);
            else
                record_arrival(reader, after.id.empty() ? reader.entry() : reader.id(), arrivals);
        }
        keep(std::move(arrivals));
    }

    [[nodiscard]] Index by_id(const auto& is_included) const {
        Index index;
        for (std::uint32_t tree = 0; tree < input_.trees.size(); ++tree)
            for (std::size_t k = 0; is_included(tree) && k < nominal_.ids[tree].size(); ++k)
                index.emplace_back(nominal_.by_entry[tree][k]).key = nominal_.ids[tree][k];
        std::ranges::sort(index, {}, &Place::name);
        return index;
    }

    [[nodiscard]] double tree_weight(const Declaration& declaration, const std::vector<std::uint32_t>& scope) const {
        if (const auto given = declaration.tree_weights[direction_]) return *given;
        const double weight = input_.trees[scope.front()].weight;
        if (std::ranges::any_of(scope, [&](auto tree) { return input_.trees[tree].weight != weight; }))
            refuse("the nominal trees of variation '{}' have different weights. Give each varied tree its own, as "
                   "{{tree, weight}}, or give its nominal tree in place of the class's name",
                   source_);
        return weight;
    }

    /// Reads the varied trees that together stand for the nominal trees of `scope`.
    void read_trees(const std::vector<std::uint32_t>& scope, const std::vector<const Declaration*>& declarations) {
        const bool is_signal = input_.trees[scope.front()].is_signal;
        const auto& id = input_.expressions[is_signal].id;
        const auto where = description("trees of " + input_.class_names[is_signal]);
        const bool all_paired = std::ranges::none_of(declarations, &Declaration::independent);
        Index own, others, seen;
        if (!std::ranges::all_of(declarations, &Declaration::independent)) {
            if (id.empty())
                refuse("variation '{}' needs SetEventId, so that no varied copy of a test event is trained on. If its "
                       "trees share no event with the nominal ones, use AddIndependentVariationTrees",
                       source_);
            own = by_id([&](auto tree) { return std::ranges::count(scope, tree) > 0; });
            sort_and_check_unique(own, id, "the nominal trees of " + input_.class_names[is_signal],
                                  ". If each tree numbers its own events, give AddVariationTrees the nominal tree");
            // A varied tree may hold the other class too, which ids reveal unless the classes share some.
            others = by_id([&](auto tree) { return input_.trees[tree].is_signal != is_signal; });
            if (std::ranges::any_of(others, [&](const Place& place) { return find(own, place); })) others.clear();
        }

        std::vector<int> all_columns(width_);
        std::iota(all_columns.begin(), all_columns.end(), 0);
        std::set<std::uint32_t> all_met;
        for (const auto tree : scope)
            lose_rows_of(tree);
        for (const auto* declaration : declarations) {
            TTree* tree = declaration->trees[direction_];
            auto expressions = varied_expressions(is_signal, tree);
            if (declaration->independent) expressions.id.clear();
            Arrivals strangers{scope, declaration->independent};
            std::map<std::uint32_t, Arrivals> newly_passing; // By nominal tree; it has an entry for each tree met.
            for (EventReader reader(tree, tree_weight(*declaration, scope), expressions, where); reader.next();) {
                const Place place{declaration->independent ? 0 : reader.id(), reader.instance()};
                const Place* twin = declaration->independent ? nullptr : find(own, place);
                if (twin) newly_passing.try_emplace(twin->tree, Arrivals{{twin->tree}});
                if (!declaration->independent) seen.push_back(place);
                if (!reader.passes_cut()) continue;
                if (twin && twin->row != no_row)
                    record_copy(reader, twin->row, all_columns);
                else if (twin)
                    record_arrival(reader, place.key, newly_passing.at(twin->tree));
                else if (declaration->independent || !find(others, place))
                    record_arrival(reader, place.key, strangers);
            }
            if (!declaration->independent) {
                if (newly_passing.empty())
                    refuse("no event id of {} is in the nominal trees. Check SetEventId, or use "
                           "AddIndependentVariationTrees",
                           where);
                strangers.trees.clear();
            }
            for (auto& [met, arrivals] : newly_passing) {
                all_met.insert(met);
                strangers.trees.push_back(met);
                keep(std::move(arrivals));
            }
            keep(std::move(strangers));
        }
        sort_and_check_unique(seen, id, where);
        for (const auto tree : scope)
            if (all_paired && !all_met.contains(tree) && !input_.trees[tree].is_test)
                refuse("{} has no event of {}. To vary only some trees of a class, give AddVariationTrees the nominal "
                       "tree in place of the class's name",
                       where, describe(input_, tree));
    }

    const Input& input_;
    const NominalEvents& nominal_;
    const std::string& source_;
    int direction_;
    std::size_t width_;
    std::vector<const Declaration*> tree_declarations_;
    std::array<Replacements, 2> replacements_;
    std::array<std::optional<std::string>, 2> weights_;
    Replacements unused_;
    Difference result_;
};

} // namespace

std::string describe(const Input& input, std::size_t tree) {
    const auto of_class = [&](const NominalTree& other) { return other.is_signal == input.trees[tree].is_signal; };
    return std::format("{} tree {}", input.class_names[input.trees[tree].is_signal],
                       std::count_if(input.trees.begin(), input.trees.begin() + tree + 1, of_class));
}

Difference read_difference(const Input& input, const NominalEvents& nominal, const std::string& source, int direction) {
    return DifferenceReader(input, nominal, source, direction).read();
}

} // namespace hepboost::tmva
