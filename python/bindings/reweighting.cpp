#include "hepboost/reweighting.hpp"

#include "arrays.hpp"
#include "module.hpp"

#include <nanobind/stl/vector.h>

namespace hepboost::bindings {

void bind_reweighting(nb::module_& module) {
    nb::class_<ReweightSettings>(module, "ReweightSettings")
        .def(nb::init<>())
        .def_rw("tree", &ReweightSettings::tree)
        .def_rw("learning_rate", &ReweightSettings::learning_rate)
        .def_rw("regularisation", &ReweightSettings::regularisation)
        .def_rw("random_cuts", &ReweightSettings::random_cuts)
        .def_rw("noise_damping", &ReweightSettings::noise_damping)
        .def_rw("saturation", &ReweightSettings::saturation);

    nb::class_<ReweightBooster>(module, "ReweightBooster")
        .def(
            "__init__",
            [](ReweightBooster* self, const BinnedTable& table, std::size_t originals,
               const Array<const float>& weights, const ReweightSettings& settings,
               ThreadPool& pool) { new (self) ReweightBooster(table, originals, span_of(weights), settings, pool); },
            "table"_a, "originals"_a, "weights"_a, "settings"_a, "pool"_a, nb::keep_alive<1, 2>(),
            nb::keep_alive<1, 6>())
        .def(
            "add_tree",
            [](ReweightBooster& self, const Array<float>& scores) { return self.add_tree(span_of(scores)); },
            "scores"_a.noconvert(), WithoutGil())
        .def_prop_ro("gains", &ReweightBooster::gains);

    module.def("limited_multipliers", &limited_multipliers, "model"_a, "cap"_a, "scale"_a);
}

} // namespace hepboost::bindings
