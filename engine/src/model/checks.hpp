#pragma once

#include "hepboost/model.hpp"
#include "require.hpp"

#include <algorithm>
#include <cmath>

namespace hepboost {

inline constexpr int deepest_tree = 200;

inline bool all_finite(const auto& values) {
    return std::ranges::all_of(values, [](auto value) { return std::isfinite(value); });
}

/// Throws unless every index in the definition is in range and every number is usable.
/// Returns the number of columns that the trees see.
std::size_t check(const Model::Definition& definition);

} // namespace hepboost
