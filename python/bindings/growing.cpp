#include "arrays.hpp"
#include "module.hpp"

#include "hepboost/grower.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <string>

namespace hepboost::bindings {
namespace {

template <class Record, class T>
Array<T> field_of(const std::vector<Record>& records, T Record::* field) {
    std::vector<T> values(records.size());
    std::ranges::transform(records, values.begin(), field);
    return to_numpy(std::move(values));
}

void check_size(std::size_t size, std::size_t expected, const std::string& what) {
    if (size != expected)
        throw std::invalid_argument(what + " has " + std::to_string(size) + " entries, not " +
                                    std::to_string(expected));
}

Tree tree_from(const Array<const std::int32_t>& feature, const Array<const float>& threshold,
               const Array<const std::int32_t>& left, const Array<const float>& value) {
    const auto size = static_cast<std::int64_t>(feature.size());
    if (size == 0) throw std::invalid_argument("a tree needs a node");
    check_size(threshold.size(), size, "threshold");
    check_size(left.size(), size, "left");
    check_size(value.size(), size, "value");
    Tree tree;
    for (std::int64_t index = 0; index < size; ++index) {
        const Node node{feature(index), threshold(index), left(index), value(index)};
        if (!node.is_leaf() && (node.left <= index || node.left >= size - 1))
            throw std::invalid_argument("the children of node " + std::to_string(index) + " do not follow it");
        tree.nodes.push_back(node);
    }
    return tree;
}

void bind_forest(nb::module_& module) {
    constexpr auto owned = nb::rv_policy::automatic;
    nb::class_<Tree>(module, "Tree", "Nodes as arrays, which are copies: assign `value` as a whole.")
        .def(
            "__init__",
            [](Tree* self, const Array<const std::int32_t>& feature, const Array<const float>& threshold,
               const Array<const std::int32_t>& left,
               const Array<const float>& value) { new (self) Tree(tree_from(feature, threshold, left, value)); },
            "feature"_a, "threshold"_a, "left"_a, "value"_a)
        .def("__len__", [](const Tree& tree) { return tree.nodes.size(); })
        .def_prop_ro(
            "feature", [](const Tree& tree) { return field_of(tree.nodes, &Node::feature); }, owned)
        .def_prop_ro(
            "threshold", [](const Tree& tree) { return field_of(tree.nodes, &Node::threshold); }, owned)
        .def_prop_ro(
            "left", [](const Tree& tree) { return field_of(tree.nodes, &Node::left); }, owned)
        .def_prop_rw(
            "value", [](const Tree& tree) { return field_of(tree.nodes, &Node::value); },
            [](Tree& tree, const Array<const float>& values) {
                check_size(values.size(), tree.nodes.size(), "value");
                for (std::size_t index = 0; index < values.size(); ++index)
                    tree.nodes[index].value = values(index);
            },
            owned);

    nb::class_<Forest>(module, "Forest", "`trees` is a list of copies.")
        .def(nb::init<std::vector<Tree>, double>(), "trees"_a, "bias"_a = 0.0)
        .def("__len__", [](const Forest& forest) { return forest.trees.size(); })
        .def_prop_ro("trees", [](const Forest& forest) { return forest.trees; })
        .def_rw("bias", &Forest::bias);
}

void bind_binning(nb::module_& module) {
    nb::class_<ThreadPool>(module, "ThreadPool", "The threads of one job, for one call at a time.")
        .def(nb::init<int>(), "threads"_a = 0)
        .def_prop_ro("size", &ThreadPool::size);

    nb::class_<Binning> binning(module, "Binning");
    binning.attr("default_bins") = Binning::default_bins;
    binning.attr("most_bins") = Binning::most_bins;
    binning.attr("sample_rows") = Binning::sample_rows;
    binning.def_ro("thresholds", &Binning::thresholds)
        .def_static(
            "from_quantiles",
            [](const Matrix& table, int max_bins, ThreadPool& pool) {
                return Binning::from_quantiles(view_of(table), max_bins, pool);
            },
            "table"_a, "max_bins"_a, "pool"_a, WithoutGil());

    nb::class_<BinnedTable>(module, "BinnedTable")
        .def(nb::init<Binning, std::size_t>(), "binning"_a, "capacity"_a)
        .def_static(
            "from_table",
            [](const Matrix& table, int max_bins, ThreadPool& pool) {
                return BinnedTable::from_table(view_of(table), max_bins, pool);
            },
            "table"_a, "max_bins"_a, "pool"_a, WithoutGil())
        .def(
            "append",
            [](BinnedTable& self, const Matrix& chunk, ThreadPool& pool) { self.append(view_of(chunk), pool); },
            "chunk"_a, "pool"_a, WithoutGil())
        .def(
            "take",
            [](const BinnedTable& self, const Array<const std::uint32_t>& rows) {
                if (std::ranges::any_of(span_of(rows), [&](auto row) { return row >= self.rows(); }))
                    throw nb::index_error("a row is beyond the table");
                return self.take(span_of(rows));
            },
            "rows"_a, WithoutGil())
        .def(
            "column",
            [](const BinnedTable& self, std::size_t feature) {
                if (feature >= self.features()) throw nb::index_error("no such feature");
                return Array<const std::uint8_t>(self.column(feature), {self.rows()});
            },
            "feature"_a, nb::rv_policy::reference_internal, "Each event's bin.")
        .def_prop_ro("binning", &BinnedTable::binning)
        .def_prop_ro("rows", &BinnedTable::rows)
        .def_prop_ro("features", &BinnedTable::features);
}

void bind_tree_settings(nb::module_& module) {
    nb::enum_<Criterion>(module, "Criterion")
        .value("newton", Criterion::newton)
        .value("chi_square", Criterion::chi_square)
        .value("gini", Criterion::gini)
        .value("gini_laplace", Criterion::gini_laplace)
        .value("cross_entropy", Criterion::cross_entropy)
        .value("misclassification", Criterion::misclassification)
        .value("significance", Criterion::significance);

    nb::class_<TreeSettings> settings(module, "TreeSettings");
    settings.attr("deepest") = TreeSettings::deepest;
    settings.def(nb::init<>())
        .def_rw("criterion", &TreeSettings::criterion)
        .def_rw("max_depth", &TreeSettings::max_depth)
        .def_rw("min_leaf_events", &TreeSettings::min_leaf_events)
        .def_rw("min_leaf_weight", &TreeSettings::min_leaf_weight)
        .def_rw("l2", &TreeSettings::l2)
        .def_rw("row_fraction", &TreeSettings::row_fraction)
        .def_rw("with_replacement", &TreeSettings::with_replacement)
        .def_rw("features_per_node", &TreeSettings::features_per_node)
        .def_rw("poisson_features", &TreeSettings::poisson_features)
        .def_rw("split_sample", &TreeSettings::split_sample)
        .def_rw("seed", &TreeSettings::seed);
}

void bind_grower(nb::module_& module) {
    constexpr auto owned = nb::rv_policy::automatic;
    nb::class_<GrownTree>(module, "GrownTree", "A tree without leaf values, and the statistics of each node.")
        .def_ro("tree", &GrownTree::tree)
        .def_prop_ro(
            "first", [](const GrownTree& self) { return field_of(self.statistics, &NodeStatistics::first); }, owned)
        .def_prop_ro(
            "second", [](const GrownTree& self) { return field_of(self.statistics, &NodeStatistics::second); }, owned);

    nb::class_<Grower>(module, "Grower")
        .def(nb::init<const BinnedTable&, const TreeSettings&, ThreadPool&>(), "table"_a, "settings"_a, "pool"_a,
             nb::keep_alive<1, 2>(), nb::keep_alive<1, 4>())
        .def(
            "grow",
            [](Grower& self, const Array<const float>& first, const Array<const float>& second) {
                return self.grow(span_of(first), span_of(second));
            },
            "first"_a, "second"_a, WithoutGil())
        .def_prop_ro(
            "leaves",
            [](const Grower& self) { return to_numpy(std::vector(self.leaves().begin(), self.leaves().end())); }, owned,
            "The node that each event reached in the last tree.");
}

} // namespace

void bind_growing(nb::module_& module) {
    bind_forest(module);
    bind_binning(module);
    bind_tree_settings(module);
    bind_grower(module);
}

} // namespace hepboost::bindings
