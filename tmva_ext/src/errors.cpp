#include "errors.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace hepboost::tmva {
namespace {

bool same_letter(unsigned char first, unsigned char second) { return std::tolower(first) == std::tolower(second); }

std::size_t edit_distance(std::string_view first, std::string_view second) {
    std::vector<std::size_t> row(second.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : first) {
        std::size_t diagonal = row[0]++;
        for (std::size_t k = 0; k < second.size(); ++k) {
            const std::size_t replacing = diagonal + (same_letter(letter, second[k]) ? 0 : 1);
            diagonal = std::exchange(row[k + 1], std::min({replacing, row[k] + 1, row[k + 1] + 1}));
        }
    }
    return row.back();
}

} // namespace

void refuse_unknown(std::string_view kind, std::string_view name, const std::vector<std::string>& valid) {
    const auto nearest = std::ranges::min_element(valid, {}, [&](const auto& to) { return edit_distance(name, to); });
    if (nearest == valid.end()) refuse("unknown {}: '{}'", kind, name);
    refuse("unknown {}: '{}'. The nearest valid name is '{}'", kind, name, *nearest);
}

bool same_but_for_case(std::string_view first, std::string_view second) {
    return std::ranges::equal(first, second, same_letter);
}

} // namespace hepboost::tmva
