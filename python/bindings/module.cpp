#include <nanobind/nanobind.h>

namespace hepboost::bindings {
void bind_model(nanobind::module_& module);
void bind_growing(nanobind::module_& module);
void bind_training(nanobind::module_& module);
void bind_reweighting(nanobind::module_& module);
void bind_uniformity(nanobind::module_& module);
} // namespace hepboost::bindings

NB_MODULE(_core, module) {
    using namespace hepboost::bindings;
    module.attr("version") = HEPBOOST_VERSION;
    bind_model(module);
    bind_growing(module);
    bind_training(module);
    bind_reweighting(module);
    bind_uniformity(module);
}
