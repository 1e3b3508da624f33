#include "arrays.hpp"

#include "hepboost/forest.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <string>

namespace hepboost::bindings {
namespace {

using namespace nb::literals;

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

using NodeArrays =
    std::tuple<Array<const std::int32_t>, Array<const float>, Array<const std::int32_t>, Array<const float>>;

Tree tree_from(const NodeArrays& arrays) {
    const auto& [feature, threshold, left, value] = arrays;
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
               const Array<const float>& value) { new (self) Tree(tree_from({feature, threshold, left, value})); },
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
            owned)
        .def("__getstate__",
             [](const Tree& tree) {
                 return std::tuple(field_of(tree.nodes, &Node::feature), field_of(tree.nodes, &Node::threshold),
                                   field_of(tree.nodes, &Node::left), field_of(tree.nodes, &Node::value));
             })
        .def("__setstate__", [](Tree* self, const NodeArrays& arrays) { new (self) Tree(tree_from(arrays)); });

    using ForestState = std::tuple<std::vector<Tree>, double>;
    nb::class_<Forest>(module, "Forest", "`trees` is a list of copies.")
        .def(nb::init<std::vector<Tree>, double>(), "trees"_a, "bias"_a = 0.0)
        .def("__len__", [](const Forest& forest) { return forest.trees.size(); })
        .def_prop_ro("trees", [](const Forest& forest) { return forest.trees; })
        .def_rw("bias", &Forest::bias)
        .def("__getstate__", [](const Forest& forest) { return ForestState(forest.trees, forest.bias); })
        .def("__setstate__", [](Forest* self, ForestState state) {
            new (self) Forest{std::move(std::get<0>(state)), std::get<1>(state)};
        });
}

} // namespace

void bind_growing(nb::module_& module) { bind_forest(module); }

} // namespace hepboost::bindings
