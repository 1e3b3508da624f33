#include "arrays.hpp"

namespace hepboost::bindings {

void bind_uniformity(nb::module_&) {}

} // namespace hepboost::bindings
