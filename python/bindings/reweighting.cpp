#include "arrays.hpp"

namespace hepboost::bindings {

void bind_reweighting(nb::module_&) {}

} // namespace hepboost::bindings
