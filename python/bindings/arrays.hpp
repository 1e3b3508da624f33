#pragma once

#include "hepboost/table.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <span>
#include <stdexcept>
#include <vector>

namespace hepboost::bindings {

namespace nb = nanobind;
using namespace nb::literals;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// A float32 or float64 matrix in any layout, which is never copied.
using Matrix = nb::ndarray<nb::numpy, nb::ro, nb::ndim<2>, nb::device::cpu>;

/// A contiguous vector. Declare a writable one with `.noconvert()`, or the writes may go to a copy.
template <class T>
using Array = nb::ndarray<nb::numpy, T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

inline TableView view_of(const Matrix& matrix) {
    const bool is_double = matrix.dtype() == nb::dtype<double>();
    if (!is_double && matrix.dtype() != nb::dtype<float>()) throw nb::type_error("features must be float32 or float64");
    return {matrix.data(), is_double, matrix.shape(0), matrix.shape(1), matrix.stride(0), matrix.stride(1)};
}

template <class T>
std::span<T> span_of(const Array<T>& array) {
    return {array.data(), array.size()};
}

/// Hands the vector's memory over to NumPy. Needs the GIL.
template <class T>
Array<T> to_numpy(std::vector<T> values) {
    auto* owned = new std::vector<T>(std::move(values));
    const nb::capsule owner(owned, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
    return Array<T>(owned->data(), {owned->size()}, owner);
}

} // namespace hepboost::bindings
