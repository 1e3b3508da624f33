#pragma once

#include "growing/split.hpp"
#include "stable/pooled_events.hpp"

namespace hepboost {

/// A cut that no variation crosses, and behind which events hardly move, such as "no jets" for a jet energy scale.
/// There every feature is safe to use. The cut has little gain of its own, so a greedy search seldom takes it.
std::optional<Split> find_shelter(const PooledEvents& pooled);

} // namespace hepboost
