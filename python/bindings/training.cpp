#include "arrays.hpp"

#include "hepboost/significance.hpp"

namespace hepboost::bindings {
namespace {

using namespace nb::literals;

Array<double> aams_of_arrays(const Array<const double>& signal, const Array<const double>& background,
                             const Array<const double>& sigma, double b_reg) {
    if (background.size() != signal.size() || sigma.size() != signal.size())
        throw std::invalid_argument("signal, background and sigma differ in length");
    std::vector<double> values(signal.size());
    for (std::size_t index = 0; index < values.size(); ++index)
        values[index] = aams(signal(index), background(index), sigma(index), b_reg);
    return to_numpy(std::move(values));
}

} // namespace

void bind_training(nb::module_& module) {
    module.def("aams", &aams_of_arrays, "signal"_a, "background"_a, "sigma"_a, "b_reg"_a,
               "AAMS for each entry of three one-dimensional arrays of one length.");
}

} // namespace hepboost::bindings
