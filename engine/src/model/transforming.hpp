#pragma once

#include "hepboost/transforms.hpp"

#include <span>

namespace hepboost {

/// Throws unless the transform fits events of this many columns. Returns their number afterwards.
std::size_t check(const Transform& transform, std::size_t columns);

/// Transforms in place the first `features` values of `event`, which has room for those that get appended.
void apply_transforms(std::span<const Transform> transforms, std::size_t features, float* event);

} // namespace hepboost
