#include "hepboost/uniformity.hpp"

#include "arrays.hpp"
#include "module.hpp"

#include <nanobind/stl/function.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace hepboost::bindings {
namespace {

using Indices = Array<const std::uint32_t>;
using Floats = Array<const float>;

void bind_flatness(nb::module_& module) {
    nb::class_<FlatnessLoss>(module, "FlatnessLoss")
        .def(nb::init<std::shared_ptr<const UniformClass>, double, double>(), "events"_a, "strength"_a,
             "learning_rate"_a)
        .def(
            "add_derivatives",
            [](FlatnessLoss& self, const Floats& scores, const Floats& weights, const Array<float>& first,
               const Array<float>& second, ThreadPool& pool) {
                const nb::gil_scoped_release released;
                self.add_derivatives(span_of(scores), span_of(weights), span_of(first), span_of(second), pool);
            },
            "scores"_a, "weights"_a, "first"_a.noconvert(), "second"_a.noconvert(), "pool"_a);
}

void bind_uboost(nb::module_& module) {
    nb::class_<UBoostSettings>(module, "UBoostSettings")
        .def(nb::init<TreeSettings, int, double, double, double, bool>(), "tree"_a, "trees"_a, "learning_rate"_a,
             "uniforming_rate"_a, "target_efficiency"_a, "real_votes"_a);
    module.def(
        "train_uboost",
        [](const BinnedTable& table, const Floats& labels, const Floats& weights,
           const std::vector<const UniformClass*>& uniform, const UBoostSettings& settings, ThreadPool& pool,
           const std::function<void()>& after_tree) {
            UBoostResult result;
            {
                const nb::gil_scoped_release released;
                result = train_uboost(table, span_of(labels), span_of(weights), uniform, settings, pool, after_tree);
            }
            return std::tuple(std::move(result.forest), to_numpy(std::move(result.scores)),
                              to_numpy(std::move(result.gains)));
        },
        "table"_a, "labels"_a, "weights"_a, "uniform"_a, "settings"_a, "pool"_a, "after_tree"_a,
        "The forest, the training events' scores, and each feature's gain.");
}

} // namespace

void bind_uniformity(nb::module_& module) {
    nb::class_<UniformClass>(module, "UniformClass")
        .def(
            "__init__",
            [](UniformClass* self, const Indices& rows, const Array<const double>& weights, const Indices& starts,
               const Indices& members, const Indices& homes) {
                new (self)
                    UniformClass(span_of(rows), span_of(weights), span_of(starts), span_of(members), span_of(homes));
            },
            "rows"_a, "weights"_a, "starts"_a, "members"_a, "homes"_a);
    bind_flatness(module);
    bind_uboost(module);
}

} // namespace hepboost::bindings
