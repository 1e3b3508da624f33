#pragma once

#include <nanobind/nanobind.h>

namespace hepboost::bindings {
void bind_model(nanobind::module_& module);
void bind_growing(nanobind::module_& module);
void bind_training(nanobind::module_& module);
void bind_reweighting(nanobind::module_& module);
void bind_uniformity(nanobind::module_& module);
} // namespace hepboost::bindings
