#pragma once

#include "data/shift.hpp"

namespace hepboost {

/// Events with their AdaBoost weights. Each has its weight in its own class, and zero in the other.
struct BoostedSample {
    Columns columns;
    bool is_row_for_row = true;
    std::array<std::vector<float>, 2> weights; ///< Of the background, and of the signal.
    std::vector<std::uint16_t> leaves;
};

struct BoostedShift {
    const Shift* shift;
    std::vector<BoostedSample> samples;
};

} // namespace hepboost
