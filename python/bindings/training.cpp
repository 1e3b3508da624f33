#include "arrays.hpp"

namespace hepboost::bindings {

void bind_training(nb::module_&) {}

} // namespace hepboost::bindings
