#pragma once

#include <cstddef>

namespace hepboost {

/// Events by features, in someone else's memory and in any layout. Doubles are rounded to float before any
/// comparison, as in TMVA. NaN means absent.
struct TableView {
    const void* data = nullptr;
    bool is_double = false;
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::ptrdiff_t row_stride = 0; ///< In elements, as is column_stride.
    std::ptrdiff_t column_stride = 0;

    static TableView row_major(const float* data, std::size_t rows, std::size_t columns) {
        return {data, false, rows, columns, static_cast<std::ptrdiff_t>(columns), 1};
    }

    [[nodiscard]] float at(std::size_t row, std::size_t column) const {
        const auto offset =
            static_cast<std::ptrdiff_t>(row) * row_stride + static_cast<std::ptrdiff_t>(column) * column_stride;
        return is_double ? static_cast<float>(static_cast<const double*>(data)[offset])
                         : static_cast<const float*>(data)[offset];
    }
};

} // namespace hepboost
