#include "hepboost/model.hpp"

#include "arrays.hpp"
#include "hepboost/tmva_file.hpp"
#include "module.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cmath>

namespace hepboost::bindings {
namespace {

using Names = std::vector<std::string>;
using Doubles = std::vector<double>;
using EventIds = Array<const std::uint64_t>;
using Scores = nb::ndarray<nb::numpy, double, nb::c_contig, nb::device::cpu>;

std::string_view text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

Scores score(const Model& model, const Matrix& matrix, Output output, int threads, const std::optional<EventIds>& ids) {
    const TableView table = view_of(matrix);
    const std::size_t width = model.width(output);
    // NumPy's allocator asks for huge pages, which makes filling a large result much cheaper.
    const nb::object shape = width == 1 ? nb::make_tuple(table.rows) : nb::make_tuple(table.rows, width);
    const auto scores = nb::cast<Scores>(nb::module_::import_("numpy").attr("empty")(shape));
    const nb::gil_scoped_release released;
    ThreadPool pool(threads);
    model.score(table, ids ? span_of(*ids) : std::span<const std::uint64_t>(), output, {scores.data(), scores.size()},
                pool);
    return scores;
}

Array<std::int64_t> folds_of(const EventIds& ids, std::size_t folds, std::uint64_t seed) {
    std::vector<std::int64_t> result(ids.size());
    for (std::size_t row = 0; row < result.size(); ++row)
        result[row] = static_cast<std::int64_t>(fold_of(ids(row), folds, seed));
    return to_numpy(std::move(result));
}

std::vector<Forest> forests_of(const Model& model) {
    if (const auto* sum = std::get_if<TreeSum>(&model.definition().kind)) return {sum->forest};
    if (const auto* committee = std::get_if<Committee>(&model.definition().kind)) return committee->forests;
    return {};
}

std::vector<Model> members_of(const Model& model) {
    return model.needs_event_id() ? std::get<Folds>(model.definition().kind).members : std::vector<Model>();
}

Names classes_of(const Model& model) {
    if (model.needs_event_id()) return classes_of(members_of(model).front());
    const auto* multiclass = std::get_if<Multiclass>(&model.definition().kind);
    return multiclass ? multiclass->classes : Names();
}

void bind_tmva_reader(nb::module_& module) {
    module.attr("tmva_absent") = tmva_absent;
    module.def("is_tmva_file", [](const nb::bytes& text) { return is_tmva_file(text_of(text)); }, "text"_a);
    nb::class_<TmvaReader>(module, "TmvaReader", "Its methods are handlers for expat, with ordered attributes.")
        .def(nb::init<>())
        .def("start", [](TmvaReader& self, std::string_view name,
                         const std::vector<std::string_view>& attributes) { self.start(name, attributes); })
        .def("text", &TmvaReader::text)
        .def("end", [](TmvaReader& self, std::string_view) { self.end(); })
        .def("model", &TmvaReader::model);
}

void bind_constructors(nb::class_<Model>& model) {
    model
        .def_static(
            "from_forest",
            [](Names features, Forest forest, Link link, Votes votes, Doubles weights, double lowest, double highest) {
                return Model({std::move(features),
                              TreeSum{std::move(forest), link, votes, std::move(weights), lowest, highest}});
            },
            "features"_a, "forest"_a, "link"_a, nb::kw_only(), "votes"_a = Votes::none, "tree_weights"_a = Doubles(),
            "lowest"_a.sig("...") = -HUGE_VAL, "highest"_a.sig("...") = HUGE_VAL)
        .def_static(
            "from_committee",
            [](Names features, std::vector<Forest> forests, double width) {
                return Model({std::move(features), Committee{std::move(forests), width}});
            },
            "features"_a, "forests"_a, "width"_a)
        .def_static(
            "from_folds",
            [](const std::vector<Model>& members, std::uint64_t seed) {
                if (members.empty()) throw nb::value_error("a k-fold model has no members");
                return Model({members.front().features(), Folds{members, seed}});
            },
            "members"_a, "seed"_a = 0)
        .def_static("from_json", [](const nb::bytes& text) { return Model::from_json(text_of(text)); }, "text"_a);
}

} // namespace

void bind_model(nb::module_& module) {
    nb::enum_<Link>(module, "Link")
        .value("identity", Link::identity)
        .value("logistic", Link::logistic)
        .value("exponential", Link::exponential);
    nb::enum_<Votes>(module, "Votes")
        .value("none", Votes::none)
        .value("yes_no", Votes::yes_no)
        .value("purity", Votes::purity);
    nb::enum_<Output>(module, "Output")
        .value("raw", Output::raw)
        .value("prediction", Output::prediction)
        .value("probabilities", Output::probabilities)
        .value("tmva", Output::tmva);

    module.attr("most_file_bytes") = Model::most_file_bytes;
    module.def("check_file_size", &check_file_size, "size"_a);
    module.def("fold_of", &folds_of, "event_ids"_a, "folds"_a, "seed"_a = 0);

    nb::class_<Model> model(module, "Model", "A trained model of any kind, which never changes.");
    bind_constructors(model);
    bind_tmva_reader(module);
    model.def_prop_ro("features", &Model::features)
        .def_prop_ro("needs_event_id", &Model::needs_event_id)
        .def_prop_ro("forests", &forests_of, nb::rv_policy::move, "Copies of the forests.")
        .def_prop_ro("members", &members_of, nb::rv_policy::move, "The models of the folds.")
        .def_prop_ro("quantity", &Model::quantity)
        .def_prop_ro("classes", &classes_of, "The names of a multiclass model's classes.")
        .def("to_tmva", [](const Model& self) { return bytes_of(to_tmva(self)); })
        .def_prop_ro("estimator", [](const Model& self) { return self.definition().estimator; })
        .def("score", &score, "table"_a, "output"_a = Output::prediction, "threads"_a = 0, "event_ids"_a = nb::none(),
             "One value per row, or a row of values per row where the output has several.")
        .def(
            "to_json", [](const Model& self, std::string_view estimator) { return bytes_of(self.to_json(estimator)); },
            "estimator"_a = "")
        .def("__copy__", [](const Model& self) { return self; })
        .def("__deepcopy__", [](const Model& self, nb::handle) { return self; })
        .def("__getstate__", [](const Model& self) { return bytes_of(self.to_json()); })
        .def("__setstate__",
             [](Model& self, const nb::bytes& text) { new (&self) Model(Model::from_json(text_of(text))); });
}

} // namespace hepboost::bindings
