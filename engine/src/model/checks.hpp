#pragma once

#include "hepboost/model.hpp"

#include <stdexcept>

namespace hepboost {

inline constexpr std::size_t most_features = 100'000;
inline constexpr int deepest_tree = 256;

template <class... Visitors>
struct Overloaded : Visitors... {
    using Visitors::operator()...;
};

inline void require(bool condition, const char* cause) {
    if (!condition) throw std::invalid_argument(cause);
}

/// Throws unless every index in the definition is in range and every number is usable.
void check(const Model::Definition& definition);

void check_file_size(std::size_t bytes);

} // namespace hepboost
