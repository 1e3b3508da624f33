#include "arrays.hpp"
#include "module.hpp"

#include "hepboost/significance.hpp"
#include "hepboost/training.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>

namespace hepboost::bindings {
namespace {

Array<double> aams_of_arrays(const Array<const double>& signal, const Array<const double>& background,
                             const Array<const double>& sigma, double b_reg) {
    if (background.size() != signal.size() || sigma.size() != signal.size())
        throw std::invalid_argument("signal, background and sigma differ in length");
    std::vector<double> values(signal.size());
    for (std::size_t index = 0; index < values.size(); ++index)
        values[index] = aams(signal(index), background(index), sigma(index), b_reg);
    return to_numpy(std::move(values));
}

template <class T>
using OptionalArray = std::optional<Array<const T>>;

template <class T>
std::span<const T> span_or_empty(const OptionalArray<T>& array) {
    return array ? span_of(*array) : std::span<const T>();
}

/// A VariedSample that keeps its arrays alive.
struct VariedArrays {
    std::optional<Matrix> features;
    std::vector<int> columns;
    OptionalArray<std::int64_t> nominal_rows;
    OptionalArray<float> labels;
    OptionalArray<double> weights;
    Classes covers;

    [[nodiscard]] VariedSample view() const {
        return {features ? view_of(*features) : TableView(),
                columns,
                span_or_empty(nominal_rows),
                span_or_empty(labels),
                span_or_empty(weights),
                covers};
    }
};

TrainingSet take(const TrainingSet& events, const Array<const std::uint32_t>& rows) {
    std::vector<bool> is_kept(events.size());
    for (const auto row : span_of(rows))
        is_kept.at(row) = true;
    return events.take(span_of(rows), [&](std::size_t index) -> bool { return is_kept[index % is_kept.size()]; });
}

void bind_training_set(nb::module_& module) {
    nb::enum_<Classes>(module, "Classes")
        .value("both", Classes::both)
        .value("background", Classes::background)
        .value("signal", Classes::signal);

    nb::class_<VariedArrays>(module, "VariedSample", "One direction of a source. None means as in the nominal.")
        .def(nb::init<std::optional<Matrix>, std::vector<int>, OptionalArray<std::int64_t>, OptionalArray<float>,
                      OptionalArray<double>, Classes>(),
             "features"_a = nb::none(), "columns"_a = std::vector<int>(), "nominal_rows"_a = nb::none(),
             "labels"_a = nb::none(), "weights"_a = nb::none(), "covers"_a = Classes::both);

    nb::class_<TrainingSet>(module, "TrainingSet")
        .def(
            "__init__",
            [](TrainingSet* self, const std::shared_ptr<BinnedTable>& table, const Array<const float>& targets,
               const OptionalArray<double>& weights) {
                new (self) TrainingSet(table, span_of(targets), span_or_empty(weights));
            },
            "table"_a, "targets"_a, "weights"_a = nb::none(), WithoutGil())
        .def(
            "add_source",
            [](TrainingSet& self, const std::string& name, const VariedArrays& up, const VariedArrays* down,
               ThreadPool& pool) {
                self.add_source(name, up.view(), down ? std::optional(down->view()) : std::nullopt, pool);
            },
            "name"_a, "up"_a, "down"_a.none(), "pool"_a, WithoutGil())
        .def("take", &take, "rows"_a, WithoutGil(),
             "The listed events with their varied copies, and a like share of the copies that match no event.")
        .def("__len__", &TrainingSet::size)
        .def_prop_ro("table", &TrainingSet::table);
}

void bind_settings(nb::module_& module) {
    nb::enum_<Method>(module, "Method")
        .value("ada_boost", Method::ada_boost)
        .value("real_ada_boost", Method::real_ada_boost)
        .value("gradient", Method::gradient)
        .value("stable", Method::stable);
    nb::enum_<Loss>(module, "Loss")
        .value("log", Loss::log)
        .value("exponential", Loss::exponential)
        .value("squared", Loss::squared);
    nb::enum_<NegativeWeights>(module, "NegativeWeights")
        .value("inverse_boost", NegativeWeights::inverse_boost)
        .value("as_they_are", NegativeWeights::as_they_are)
        .value("ignore", NegativeWeights::ignore);

    nb::class_<Strengths>(module, "Strengths")
        .def_rw("lambda_cut", &Strengths::lambda_cut)
        .def_rw("lambda_boost", &Strengths::lambda_boost)
        .def_rw("yield_strength", &Strengths::yield_strength)
        .def_rw("pair_strength", &Strengths::pair_strength);

    nb::class_<BoostSettings>(module, "BoostSettings")
        .def_static("defaults", &BoostSettings::defaults, "method"_a)
        .def_rw("method", &BoostSettings::method)
        .def_rw("loss", &BoostSettings::loss)
        .def_rw("trees", &BoostSettings::trees)
        .def_rw("learning_rate", &BoostSettings::learning_rate)
        .def_rw("tree", &BoostSettings::tree)
        .def_rw("min_node_fraction", &BoostSettings::min_node_fraction)
        .def_rw("signal_to_background", &BoostSettings::signal_to_background)
        .def_rw("tmva_gradient", &BoostSettings::tmva_gradient)
        .def_rw("purity_limit", &BoostSettings::purity_limit)
        .def_rw("negative_weights", &BoostSettings::negative_weights)
        .def_rw("strengths", &BoostSettings::strengths)
        .def_rw("expected_yields", &BoostSettings::expected_yields)
        .def_rw("b_reg", &BoostSettings::b_reg)
        .def_rw("early_stopping_rounds", &BoostSettings::early_stopping_rounds);
}

template <class T>
nb::object borrowed(std::span<T> values) {
    return nb::cast(Array<T>(values.data(), {values.size()}), nb::rv_policy::reference);
}

using Callback = std::optional<nb::callable>;

TrainingResult train_with_hooks(const TrainingSet& events, const BoostSettings& settings, ThreadPool& pool,
                                const Callback& progress, const Callback& adjust_derivatives,
                                std::optional<double> initial_score, const TrainingSet* validation,
                                const Callback& validation_loss) {
    // Taking the GIL from a busy thread costs milliseconds, which is longer than many a tree takes.
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds interval(50);
    auto due = Clock::now() + interval;

    Hooks hooks;
    hooks.initial_score = initial_score;
    hooks.validation = validation;
    hooks.progress = [&](double share_done) {
        if (Clock::now() < due) return;
        const nb::gil_scoped_acquire held;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (progress) (*progress)(share_done);
        due = Clock::now() + interval;
    };
    if (adjust_derivatives)
        hooks.adjust_derivatives = [&](auto... arrays) {
            const nb::gil_scoped_acquire held;
            (*adjust_derivatives)(borrowed(arrays)...);
        };
    if (validation_loss)
        hooks.validation_loss = [&](std::span<const float> scores) {
            const nb::gil_scoped_acquire held;
            return nb::cast<double>((*validation_loss)(to_numpy(std::vector<double>(scores.begin(), scores.end()))));
        };
    const nb::gil_scoped_release released;
    return train(events, settings, pool, hooks);
}

void bind_train(nb::module_& module) {
    nb::class_<Candidate>(module, "Candidate")
        .def_ro("strengths", &Candidate::strengths)
        .def_ro("aams", &Candidate::aams);

    nb::class_<TrainingResult>(module, "TrainingResult")
        .def_ro("forest", &TrainingResult::forest)
        .def_ro("tree_weights", &TrainingResult::tree_weights)
        .def_ro("importances", &TrainingResult::importances)
        .def_ro("validation_losses", &TrainingResult::validation_losses)
        .def_ro("strengths", &TrainingResult::strengths)
        .def_ro("candidates", &TrainingResult::candidates);

    module.def("train", &train_with_hooks, "events"_a, "settings"_a, "pool"_a, nb::kw_only(), "progress"_a = nb::none(),
               "adjust_derivatives"_a = nb::none(), "initial_score"_a = nb::none(), "validation"_a = nb::none(),
               "validation_loss"_a = nb::none(),
               "Trains without the GIL, and stops on Ctrl-C. `adjust_derivatives(scores, weights, first, second)` "
               "gets views of the engine's memory, which must not outlive the call.");
}

} // namespace

void bind_training(nb::module_& module) {
    bind_training_set(module);
    bind_settings(module);
    bind_train(module);
    module.def("aams", &aams_of_arrays, "signal"_a, "background"_a, "sigma"_a, "b_reg"_a,
               "AAMS for each entry of three one-dimensional arrays of one length.");
}

} // namespace hepboost::bindings
