#pragma once

#include "model/checks.hpp"

#include <nlohmann/json.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

/// How numbers, names and lists are spelt in the model file.
namespace hepboost::fields {

using Json = nlohmann::json;

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

/// JSON has no infinity, so it is written as a string.
inline Json write(double value) { return std::isinf(value) ? Json(value < 0 ? "-inf" : "inf") : Json(value); }

/// Writes the fewest digits that give the same float to a reader who parses doubles.
inline Json write(float value) {
    std::array<char, 32> text{};
    double shortest = 0;
    std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), value).ptr, shortest);
    return write(static_cast<float>(shortest) == value ? shortest : static_cast<double>(value));
}

template <class T>
Json write(const std::vector<T>& values) {
    Json list = Json::array();
    for (const T& value : values)
        list.push_back(write(value));
    return list;
}

[[noreturn]] inline void refuse_key(const char* key, const std::string& problem) { refuse('"', key, "\" ", problem); }

inline const Json& at(const Json& object, const char* key) {
    const auto found = object.find(key);
    if (found == object.end()) refuse_key(key, "is missing");
    return *found;
}

inline const Json& list_at(const Json& object, const char* key) {
    const Json& list = at(object, key);
    if (!list.is_array()) refuse_key(key, "must be a list");
    return list;
}

template <class T>
T convert(const Json& value, const char* key) {
    if constexpr (is_vector<T>) {
        if (!value.is_array()) refuse_key(key, "must be a list");
        T values;
        values.reserve(value.size());
        for (const Json& element : value)
            values.push_back(convert<typename T::value_type>(element, key));
        return values;
    } else if constexpr (std::is_floating_point_v<T>) {
        if (value.is_number()) return static_cast<T>(value.get<double>());
        if (value != "inf" && value != "-inf") refuse_key(key, "must hold numbers");
        return value == "inf" ? INFINITY : -INFINITY;
    } else if constexpr (std::is_same_v<T, bool>) {
        if (!value.is_boolean()) refuse_key(key, "must be true or false");
        return value.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
        if (!value.is_number_integer() || !(value.is_number_unsigned() ? std::in_range<T>(value.get<std::uint64_t>())
                                                                       : std::in_range<T>(value.get<std::int64_t>())))
            refuse_key(key, "must hold whole numbers that are in range");
        return value.get<T>();
    } else {
        if (!value.is_string()) refuse_key(key, "must hold text");
        return value.get<T>();
    }
}

template <class T>
T read(const Json& object, const char* key) {
    return convert<T>(at(object, key), key);
}

/// Leaves `value` alone where the key is missing.
template <class T>
void read_optional(const Json& object, const char* key, T& value) {
    if (object.contains(key)) value = read<T>(object, key);
}

/// The position of the key's text among `names`.
inline std::size_t read_choice(const Json& object, const char* key, std::span<const char* const> names) {
    const auto name = read<std::string>(object, key);
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) refuse_key(key, "is \"" + name.substr(0, 100) + "\", which this version does not know");
    return found - names.begin();
}

} // namespace hepboost::fields
