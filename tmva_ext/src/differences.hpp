#pragma once

#include "variations.hpp"

namespace hepboost::tmva {

constexpr std::uint32_t no_row = ~std::uint32_t{0};

/// Any nominal event, under its id or its entry number.
struct Place {
    std::uint64_t key;
    int instance;
    std::uint32_t tree = 0;
    std::uint32_t row = no_row;

    [[nodiscard]] auto name() const { return std::pair{key, instance}; }
};

using Index = std::vector<Place>;

/// The nominal events, which are held only while the variations are read.
struct NominalEvents {
    std::vector<Row> rows;
    std::vector<float> features;
    std::vector<Index> by_entry; ///< For each tree, as is `ids`, which follows the order of `by_entry`.
    std::vector<std::vector<std::uint64_t>> ids;
};

/// Names a nominal tree in errors, as in "Background tree 2".
std::string describe(const Input& input, std::size_t tree);

/// Reads how one direction of a source, 0 for up and 1 for down, differs from the nominal events.
Difference read_difference(const Input& input, const NominalEvents& nominal, const std::string& source, int direction);

} // namespace hepboost::tmva
