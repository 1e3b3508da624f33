#pragma once

#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace hepboost::tmva {

template <class... Arguments>
[[noreturn]] void refuse(std::format_string<Arguments...> message, Arguments&&... arguments) {
    throw std::invalid_argument("hepboost: " + std::format(message, std::forward<Arguments>(arguments)...));
}

/// Refuses `name` as an unknown `kind`, and points to the nearest valid name.
[[noreturn]] void refuse_unknown(std::string_view kind, std::string_view name, const std::vector<std::string>& valid);

bool same_but_for_case(std::string_view first, std::string_view second);

} // namespace hepboost::tmva
