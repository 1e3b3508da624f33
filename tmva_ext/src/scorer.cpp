#include "hepboost/scorer.hpp"

#include "errors.hpp"
#include "scorer_expressions.hpp"

#include <TInterpreter.h>
#include <dlfcn.h>

#include <algorithm>
#include <mutex>
#include <sstream>

namespace hepboost {
namespace rdf {
namespace {

std::string key_of(const std::string& text) { return std::to_string(std::hash<std::string>()(text)); }

/// Generated code looks a model up once, so scoring never waits for this lock.
struct Registry {
    std::mutex mutex;
    std::map<std::string, Model> models;
};

Registry& registry() {
    static Registry instance;
    return instance;
}

std::string keep_as(const std::string& json, const auto& make_model) {
    const std::string key = key_of(json);
    const std::scoped_lock lock(registry().mutex);
    if (!registry().models.contains(key)) registry().models.emplace(key, make_model());
    return key;
}

bool is_cpp_name(const std::string& name) {
    const auto is_letter = [](unsigned char character) { return std::isalpha(character) || character == '_'; };
    return is_letter(name[0]) && std::ranges::all_of(name, [&](unsigned char character) {
               return is_letter(character) || std::isdigit(character) || character == '.';
           });
}

/// RDataFrame renames an expression's columns to var0, var1, ... one after another, and so mixes up those named alike.
bool is_placeholder(const std::string& name) {
    return name.size() > 3 && name.starts_with("var") && name.find_first_not_of("0123456789", 3) == std::string::npos;
}

/// Lets the interpreter of a compiled program, or of a cluster's worker, find this library and the headers beside it.
std::string loading_code() {
    Dl_info library{};
    dladdr(reinterpret_cast<const void*>(&kept), &library);
    const std::filesystem::path folder = std::filesystem::canonical(library.dli_fname).parent_path();
    std::ostringstream code;
    code << "#pragma cling add_library_path(" << folder << ")\n#pragma cling add_include_path("
         << folder.parent_path() / "include" << ")\n#include <hepboost/scorer.hpp>\n";
    return code.str();
}

std::string function_body(const std::string& key, const ScoreOptions& options, Translator& translator) {
    const Model& model = kept(key);
    for (const auto& [feature, source] : options.columns)
        if (std::ranges::count(model.features(), feature) == 0)
            tmva::refuse_unknown("feature", feature, model.features());
    if (model.needs_event_id() && options.event_id.empty())
        throw std::invalid_argument("a k-fold model needs the option event_id, which names the column of event ids");

    std::string body = "static const Model& model = kept(\"" + key + "\");\nconst float event[] = {";
    for (const std::string& feature : model.features()) {
        const auto mapped = options.columns.find(feature);
        body += "feature(" + translator.expression(mapped == options.columns.end() ? feature : mapped->second) + "),\n";
    }
    body += "};\nconst std::uint64_t id[] = {";
    body += model.needs_event_id() ? "event_id(" + translator.column(options.event_id) + ")};\n" : "0};\n";
    const std::string width = std::to_string(model.width(options.output));
    body += width == "1" ? "double result, *values = &result;\n"
                         : "ROOT::RVecD result(" + width + "); double* values = result.data();\n";
    return body + "model.score(event, id, Output(" + std::to_string(static_cast<int>(options.output)) +
           "), std::span<double>(values, " + width + "));\nreturn result;\n";
}

} // namespace

std::string keep(const std::string& json) {
    return keep_as(json, [&] { return Model::from_json(json); });
}

const Model& kept(const std::string& key) {
    const std::scoped_lock lock(registry().mutex);
    return registry().models.at(key);
}

Plan plan(const std::string& key, const std::string& name, const std::vector<std::string>& available,
          const ScoreOptions& options) {
    Translator translator(available, kept(key).definition().from_tmva);
    const std::string body = function_body(key, options, translator);

    Plan plan;
    std::string parameters, arguments;
    for (std::size_t k = 0; k < translator.columns().size(); ++k) {
        std::string column = translator.columns()[k];
        if (!is_cpp_name(column) || is_placeholder(column)) {
            // RDataFrame hides a name of this form from Snapshot and GetColumnNames.
            plan.copies.emplace_back("rdf" + key_of(name) + "_" + std::to_string(k) + "_", column);
            column = plan.copies.back().first;
        }
        parameters += (k ? ", const auto& c" : "const auto& c") + std::to_string(k);
        arguments += (k ? ", " : "") + column;
    }
    const std::string function = "hepboost_score_" + key_of(body);
    plan.call = function + "(" + arguments + ")";
    plan.declaration = "#ifndef HAS_" + function + "\n#define HAS_" + function + "\n" + loading_code() +
                       "namespace hepboost::rdf {\ninline auto " + function + "(" + parameters + ") {\n" + body +
                       "}\n}\nusing hepboost::rdf::" + function + ";\n#endif";
    if (!gInterpreter->Declare(plan.declaration.c_str()))
        throw std::runtime_error("ROOT cannot compile the code for the column '" + name + "'");
    return plan;
}

} // namespace rdf

ROOT::RDF::RNode Define(ROOT::RDF::RNode frame, const std::string& name, const Model& model,
                        const ScoreOptions& options) {
    const std::string key = rdf::keep_as(model.to_json(), [&] { return model; });
    const rdf::Plan plan = rdf::plan(key, name, frame.GetColumnNames(), options);
    for (const auto& [copy, column] : plan.copies) {
        const std::string address = "(long)&hepboost::rdf::copy_column<" + frame.GetColumnType(column) + ">";
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the interpreter returns integers.
        auto* copy_column = reinterpret_cast<decltype(&rdf::copy_column<int>)>(gInterpreter->Calc(address.c_str()));
        if (!copy_column) throw std::invalid_argument("ROOT cannot read the column '" + column + "'");
        copy_column(frame, copy, column);
    }
    return frame.Define(name, plan.call);
}

ROOT::RDF::RNode Define(ROOT::RDF::RNode frame, const std::string& name, const std::string& path,
                        const ScoreOptions& options) {
    return Define(std::move(frame), name, load(path), options);
}

} // namespace hepboost
