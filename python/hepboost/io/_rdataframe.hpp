// Declared to ROOT's interpreter by _rdataframe.py. Each call of a template from Python is compiled on its own, which
// takes seconds, so everything that depends on a column's type is behind one.
#pragma once

#include <ROOT/RDFHelpers.hxx>
#include <ROOT/RDataFrame.hxx>

#include <functional>
#include <string>
#include <type_traits>
#include <vector>

namespace hepboost::python {

/// A column in vectors that NumPy can read. `dtype` is NumPy's code for its values, and empty for text.
struct Unpacked {
    std::vector<double> reals;
    std::vector<long> integers;
    std::vector<std::string> texts;
    std::vector<long> counts;
    std::string dtype;

    template <class Values>
    void append(const Values& values) {
        using Value = typename Values::value_type;
        if constexpr (std::is_floating_point_v<Value>) {
            reals.insert(reals.end(), values.begin(), values.end());
            dtype = {'f', '0' + sizeof(Value)};
        } else if constexpr (std::is_integral_v<Value>) {
            integers.insert(integers.end(), values.begin(), values.end());
            dtype = {std::is_same_v<Value, bool> ? 'b' : std::is_signed_v<Value> ? 'i' : 'u', '0' + sizeof(Value)};
        } else if constexpr (std::is_same_v<Value, std::string>) {
            texts.assign(values.begin(), values.end());
        } else {
            append(Value{});
            for (const auto& list : values) {
                append(list);
                counts.push_back(static_cast<long>(list.size()));
            }
        }
    }
};

/// A column that the next event loop will fill. Its keys are "nominal" and those of the variations that affect it.
struct Booked {
    std::vector<std::string> keys;
    std::function<void(const std::string&, Unpacked&)> fill;

    [[nodiscard]] Unpacked get(const std::string& key) const {
        Unpacked result;
        fill(key, result);
        return result;
    }
};

template <class T, bool with_variations>
Booked book(ROOT::RDF::RNode frame, const std::string& column) {
    auto nominal = frame.Take<T>(column);
    if constexpr (with_variations) {
        auto varied = ROOT::RDF::Experimental::VariationsFor(nominal);
        return {varied.GetKeys(),
                [varied](const std::string& key, Unpacked& result) mutable { result.append(varied[key]); }};
    } else {
        return {{"nominal"}, [nominal](const std::string&, Unpacked& result) mutable { result.append(*nominal); }};
    }
}

} // namespace hepboost::python
