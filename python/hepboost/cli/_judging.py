"""The report on a classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hepboost import significance, study, uniform
from hepboost._plotting import COLOURS, panel
from hepboost.cli._analysis import Analysis
from hepboost.cli._console import step
from hepboost.cli._report import Report, Section
from hepboost.cli._splitting import SCORE, Scored
from hepboost.io._events import LabelledEvents
from hepboost.reweight import kolmogorov_smirnov, mann_whitney

MOST_EVENTS = 500_000
"""Of each class, for the checks that sort the scores. Yields and significances use every event."""
_CLASSES = ("background", "signal")


@dataclass(frozen=True)
class _Class:
    X: pd.DataFrame
    weights: NDArray[np.float64]

    @property
    def scores(self) -> NDArray[np.float32]:
        return self.X[SCORE].to_numpy()


def _classes(events: LabelledEvents) -> dict[str, _Class]:
    classes = {}
    for label, name in enumerate(_CLASSES):
        rows = np.flatnonzero(events.y == label)
        if len(rows) > MOST_EVENTS:
            rows = np.random.default_rng(0).choice(rows, MOST_EVENTS, replace=False, shuffle=False)
        weights = np.ones(len(rows)) if events.sample_weight is None else events.sample_weight[rows]
        classes[name] = _Class(events.X.iloc[rows], weights)
    return classes


def judge(estimator: Any, analysis: Analysis, scored: Scored, test_fraction: float | None) -> Report:
    if test_fraction:
        about = f"The {test_fraction:.0%} of the events that were held out of training, scaled up to the full yields."
    elif estimator.model_.needs_event_id:
        about = "Every selected event, each scored by the model of the fold that did not train on it."
    else:
        about = "Every selected event. The figures hold only if the model was trained on none of them."
    report = Report(analysis, estimator, scored.test.datasets, about)
    classes = _classes(scored.test)
    _add_separation(report, classes, scored.seen_and_unseen)
    cut = -np.inf
    try:
        cut = _add_significance(report, scored.test)
    except ValueError as error:  # A sample can be too small for a cut, and the rest still holds.
        step(f"No significance: {error}")
        report.section("Significance", f"Not computed: {error}")
    if analysis.flat_in:
        _add_flatness(report, {name: classes[name] for name in analysis.flat_for}, analysis.flat_in, cut)
    report.add_importances()
    _add_tuning(report, estimator)
    return report


def _p(value: float) -> str:
    return f"p = {value:.2g}" if value >= 1e-3 else "p < 0.001"


def _auc(classes: dict[str, _Class]) -> float:
    background, signal = classes.values()
    return mann_whitney(background.scores, signal.scores, background.weights, signal.weights).statistic


def _add_separation(
    report: Report, classes: dict[str, _Class], seen_and_unseen: tuple[LabelledEvents, LabelledEvents] | None
) -> None:
    auc = _auc(classes)
    report.headline("AUC", f"{auc:.4f}")
    if seen_and_unseen is None:
        section = report.section(
            "Separation", "The model's training events are unknown, so overtraining is not checked."
        )
        section.add_figure(_plot_roc({f"AUC {auc:.4f}": classes}), "ROC curve")
        section.add_figure(_plot_scores(None, classes), "Scores of signal and background")
        return
    seen, unseen = map(_classes, seen_and_unseen)
    curves = {f"Test, AUC {auc:.4f}": classes, f"Training, AUC {_auc(seen):.4f}": seen}
    section = report.section(
        "Separation and overtraining",
        "A small p-value means that the model scores its training events differently from others. The other figures "
        "come from test events, and stay valid. With folds, this check is that of the first fold's model.",
    )
    section.add_figure(_plot_roc(curves), "ROC curves of test and training events")
    section.add_figure(_plot_scores(seen, unseen), "Scores of training and test events")


def _plot_roc(curves: dict[str, dict[str, _Class]]) -> Any:
    with panel() as ax:
        for (label, classes), style in zip(curves.items(), ("-", "--"), strict=False):
            scores = np.concatenate([each.scores for each in classes.values()])
            edges = np.append(np.unique(np.quantile(scores, np.linspace(0, 1, 400))), np.inf)
            background, signal = (
                np.histogram(each.scores, edges, weights=each.weights)[0] for each in classes.values()
            )
            passing = [np.append(0, np.cumsum(counts[::-1])) / counts.sum() for counts in (signal, background)]
            ax.plot(passing[0], 1 - passing[1], style, label=label)
        ax.set(xlabel="Signal efficiency", ylabel="Background rejection", xlim=(0, 1.02), ylim=(0, 1.02))
        ax.legend(loc="lower left")
    return ax


def _plot_scores(seen: dict[str, _Class] | None, unseen: dict[str, _Class]) -> Any:
    edges = np.histogram_bin_edges(np.concatenate([each.scores for each in unseen.values()]).astype(float), 30)

    def density(events: _Class, power: int = 1) -> NDArray[np.float64]:
        sums = np.histogram(events.scores, edges, weights=events.weights**power)[0]
        return sums / (events.weights.sum() * np.diff(edges)) ** power

    with panel() as ax:
        for name, colour in (("signal", COLOURS[0]), ("background", COLOURS[2])):
            test, label = unseen[name], name.capitalize()
            if seen:
                p_value = kolmogorov_smirnov(seen[name].scores, test.scores, seen[name].weights, test.weights).pvalue
                ax.stairs(density(seen[name]), edges, fill=True, alpha=0.3, color=colour, label=f"{label}, training")
                label += f", test (KS {_p(p_value)})"
            centres = (edges[1:] + edges[:-1]) / 2
            ax.errorbar(centres, density(test), np.sqrt(density(test, 2)), fmt="o", ms=4, lw=1, c=colour, label=label)
        ax.set(xlabel="Score", ylabel="Density", ylim=(0, 1.4 * ax.get_ylim()[1]))
        ax.legend(loc="upper center", fontsize="small")
    return ax


def _add_significance(report: Report, events: LabelledEvents) -> float:
    """Returns the cut."""
    result = significance.evaluate(
        lambda X: X[SCORE], events.X, events.y, events.sample_weight, events.variations, event_id=events.event_id
    )
    error = study.bootstrap({"model": result}, n_draws=100).errors["model"]
    report.headline("AAMS", f"{result.aams:.2f} ± {error:.2f}")
    if result.sources:
        report.headline("Without systematics", f"{result.ams:.2f}")
    report.headline("Cut", f"score ≥ {result.cut:.6g}" if np.isfinite(result.cut) else "none")
    section = report.section(
        "Significance",
        "AAMS is the expected significance with the background's systematic uncertainty, and takes the weights as "
        "expected yields. Each event is counted at a cut that was chosen without it. The faint curve is unsmoothed.",
    )
    columns = {"signal": result.signal, "background": result.background, "its systematic error": result.sigma_b}
    section.add_table(pd.DataFrame(columns, pd.Index([f"{result.cut:.6g}"], name="cut")))
    section.add_figure(result.plot(), "AAMS against the cut")
    section.add_figure(result.plot(against="background_efficiency"), "AAMS against the background's efficiency")
    if result.sources:
        section = report.section("Impacts", "What each source does to the yields at the cut, and to AAMS.")
        table = study.impacts(result)
        changes = {name: table[name].map("{:+.1%}".format) for name in table if name.endswith(("_up", "_down"))}
        names = {
            "sigma_b": "error of the background",
            "aams_alone": "AAMS, it alone",
            "aams_without": "AAMS without it",
        }
        section.add_table(table.assign(**changes).rename(columns=lambda name: names.get(name, name.replace("_", " "))))
        section.add_figure(study.plot_impacts(result), "Change of the background under each source")
    return result.cut


def _add_flatness(report: Report, classes: dict[str, _Class], variables: list[str], cut: float) -> None:
    for name, events in classes.items():
        measure = uniform.cvm(events.scores, events.X[variables], events.weights)
        report.headline(f"CvM of the {name}", f"{measure.value:.2g} ({_p(measure.p_value)})")
        section = report.section(
            f"Flatness of the {name}",
            f"The Cramér-von Mises measure (CvM) is {measure.value:.2g}. A flat selection gives {measure.chance:.2g} "
            f"on average, and exceeds {measure.limit:.2g} one time in twenty.",
        )
        if np.isfinite(cut):  # CvM hardly sees the tail, where the chosen cut usually lies.
            passing = (events.scores >= cut).astype(float)
            spread = uniform.efficiency_spread(passing, events.X[variables], events.weights, cut=0.5)
            if (efficiency := np.average(passing, weights=events.weights)) > 0:
                size = f"{spread.value / efficiency:.0%} of it ({_p(spread.p_value)})"
                report.headline(f"Efficiency of the {name}", f"{efficiency:.2%} at the cut, varying by {size}")
                section.text += f" At the chosen cut, the efficiency varies by {size}."
        try:
            _draw_flatness(section, events, variables, cut)
        except ValueError as error:  # A variable may be constant, and the rest still holds.
            step(f"No flatness plot: {error}")
            section.text += f" Not drawn: {error}."


def _draw_flatness(section: Section, events: _Class, variables: list[str], cut: float) -> None:
    efficiencies = [0.5, 0.2, 0.05]
    # The measure hardly sees the tail, so a tight cut can carve a peak out of a sample that it calls flat.
    if 0 < (at_cut := float(np.average(events.scores >= cut, weights=events.weights))) < min(efficiencies):
        efficiencies.append(at_cut)
        section.text += " The tightest cut among the shapes is the one chosen above."
    for variable in variables:
        arguments = events.scores, events.X[[variable]], events.weights
        section.add_figure(uniform.plot_efficiency(*arguments), f"Efficiency against {variable}")
        section.add_figure(
            uniform.plot_shapes(*arguments, efficiencies=efficiencies), f"Shape of {variable} after cuts"
        )
    if len(variables) == 2:
        ax = uniform.plot_efficiency_map(events.scores, events.X[variables], events.weights)
        section.add_figure(ax, "Efficiency over both variables")


def _add_tuning(report: Report, estimator: Any) -> None:
    rows, members = [], getattr(estimator, "estimators_", [estimator])
    for member in members:
        tuning = getattr(member, "tuning_", None)
        row = dict(tuning.chosen) if tuning and tuning.candidates else {}
        rows.append(row | ({"strength": member.strength_} if getattr(member, "tradeoff_", None) else {}))
    if rows := list(filter(None, rows)):
        shared = " The other folds took those of the first." if len(rows) < len(members) else ""
        section = report.section("Tuning", f'The strengths that "auto" chose, from training events alone.{shared}')
        section.add_table(pd.DataFrame(rows).rename_axis("fold" if len(members) > 1 else "model"))
