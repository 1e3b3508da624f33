#include "arrays.hpp"

namespace hepboost::bindings {

void bind_model(nb::module_&) {}

} // namespace hepboost::bindings
