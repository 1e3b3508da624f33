#pragma once

#include <sstream>
#include <stdexcept>

namespace hepboost {

/// Unless `holds`, throws std::invalid_argument with the parts of the message joined.
template <class... Parts>
void require(bool holds, const Parts&... parts) {
    if (holds) return;
    std::ostringstream message;
    (message << ... << parts);
    throw std::invalid_argument(message.str());
}

} // namespace hepboost
