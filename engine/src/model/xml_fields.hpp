#pragma once

#include "hepboost/tmva_file.hpp"

#include <optional>

/// Reading the parts of a TMVA weight file. What is missing or malformed throws, with its name.
namespace hepboost::xml {

inline constexpr std::string_view white_space = " \t\r\n";

[[noreturn]] void damaged(const std::string& cause);
[[noreturn]] void not_implemented(const std::string& what);

/// Calls `visit(name, value)` for each attribute until it returns true.
void for_attributes(const XmlElement& element, const auto& visit) {
    for (std::size_t position = 0; position < element.attributes.size();) {
        const std::string_view name = element.attributes.c_str() + position;
        const std::string_view value = name.data() + name.size() + 1;
        if (visit(name, value)) return;
        position += name.size() + value.size() + 2;
    }
}

std::optional<std::string_view> find_attribute(const XmlElement& element, std::string_view name);
std::string attribute(const XmlElement& element, std::string_view name);
double number(const XmlElement& element, std::string_view name);
int integer(const XmlElement& element, std::string_view name);

/// Numbers that are separated by white space.
std::vector<double> numbers(std::string_view text);

std::vector<const XmlElement*> children(const XmlElement& element, std::string_view name);
const XmlElement* find_child(const XmlElement& element, std::string_view name);
const XmlElement& child(const XmlElement& element, std::string_view name);
/// Of the variants that TMVA keeps for each class, the last is for all classes together and is the one it applies.
const XmlElement& last_child(const XmlElement& element, std::string_view name);

} // namespace hepboost::xml
