#pragma once

#include <sstream>
#include <stdexcept>

namespace hepboost {

/// Throws std::invalid_argument with the parts of the message joined.
template <class... Parts>
[[noreturn, gnu::cold]] void refuse(const Parts&... parts) {
    std::ostringstream message;
    (message << ... << parts);
    throw std::invalid_argument(message.str());
}

/// Small enough to be inlined where single events are scored.
template <class... Parts>
void require(bool holds, const Parts&... parts) {
    if (!holds) refuse(parts...);
}

} // namespace hepboost
