#include "arrays.hpp"

namespace hepboost::bindings {

void bind_growing(nb::module_&) {}

} // namespace hepboost::bindings
