#pragma once

#include <ROOT/RVec.hxx>

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <stdexcept>
#include <type_traits>

/// What the code that hepboost::Define generates is made of. Values are doubles or booleans, or RVecs of them.
/// An absent value is NaN, and any comparison with it is false.
namespace hepboost::rdf {

inline constexpr double absent = std::numeric_limits<double>::quiet_NaN();

template <class T>
inline constexpr bool is_list = !std::is_arithmetic_v<T>;

template <class T>
auto widen(const T& value) {
    if constexpr (is_list<T>)
        return ROOT::RVec<decltype(widen(typename T::value_type()))>(value.begin(), value.end());
    else
        return static_cast<std::conditional_t<std::is_same_v<T, bool>, bool, double>>(value);
}

template <class T>
float feature(const T& value) {
    static_assert(!is_list<T>, "a feature needs one value per event: pick an element, as in Jet_pt[0]");
    return static_cast<float>(value);
}

template <class T>
std::uint64_t event_id(T id) {
    static_assert(std::is_integral_v<T>, "the column of event ids must hold integers");
    return static_cast<std::uint64_t>(id);
}

inline bool truth(double value) { return std::abs(value) > 0; }

/// Booleans stay booleans, so that the result can serve as a mask.
template <class Operation, class A, class B>
auto bits(Operation operation, A a, B b) {
    if constexpr (std::is_same_v<A, bool> && std::is_same_v<B, bool>) {
        return static_cast<bool>(operation(a, b));
    } else {
        if (!(std::fabs(a) < 0x1p63 && std::fabs(b) < 0x1p63)) return absent;
        return static_cast<double>(operation(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b)));
    }
}

inline bool complement(bool value) { return !value; }
inline double complement(double value) { return -std::trunc(value) - 1; }

inline double delta_phi(double first, double second) { return std::remainder(second - first, 2 * M_PI); }

/// Applies `function` element by element where some of the values are lists.
template <class Function, class... Values>
auto each(Function function, const Values&... values) {
    if constexpr ((is_list<Values> || ...)) {
        constexpr std::size_t unknown = -1;
        std::size_t size = unknown;
        const auto measure = [&](const auto& value) {
            if constexpr (is_list<std::decay_t<decltype(value)>>) {
                if (size != unknown && size != value.size())
                    throw std::runtime_error("a feature combines lists of different lengths");
                size = value.size();
            }
        };
        const auto at = [](const auto& value, std::size_t index) {
            if constexpr (is_list<std::decay_t<decltype(value)>>)
                return value[index];
            else
                return value;
        };
        (measure(values), ...);
        ROOT::RVec<decltype(each(function, at(values, 0)...))> result(size);
        for (std::size_t index = 0; index < size; ++index)
            result[index] = each(function, at(values, index)...);
        return result;
    } else {
        return function(values...);
    }
}

/// `list[index]`, for a number, a list of numbers or a mask.
template <class List, class Index>
auto element(const List& list, const Index& index) {
    using Item = decltype(widen(typename List::value_type()));
    if constexpr (std::is_same_v<Index, ROOT::RVec<bool>>) {
        return widen(list)[index];
    } else if constexpr (is_list<Index>) {
        return each([&](double one) { return element(list, one); }, index);
    } else {
        const bool present = index >= 0 && index < static_cast<double>(list.size());
        if constexpr (is_list<Item>)
            return present ? widen(list[static_cast<std::size_t>(index)]) : Item();
        else
            return present ? static_cast<double>(list[static_cast<std::size_t>(index)]) : absent;
    }
}

template <class List>
double length(const List& list) {
    return static_cast<double>(list.size());
}

template <class List>
auto from_end(const List& list, double count) {
    return element(list, length(list) - count);
}

template <class List>
double sum(const List& list) {
    return ROOT::VecOps::Sum(ROOT::RVecD(list.begin(), list.end()));
}

template <class List>
double mean(const List& list) {
    return sum(list) / length(list);
}

template <class List>
double max(const List& list, double if_empty) {
    return list.empty() ? if_empty : ROOT::VecOps::Max(list);
}

template <class List>
double min(const List& list, double if_empty) {
    return list.empty() ? if_empty : ROOT::VecOps::Min(list);
}

} // namespace hepboost::rdf
