"""`hepboost train` and `hepboost evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

import hepboost
from hepboost.cli._analysis import Analysis, output_path, read_analysis
from hepboost.cli._console import check_outputs, prepare_folder, step
from hepboost.cli._delivering import deliver
from hepboost.cli._methods import CLASSIFIERS, chosen_strengths, make_estimator
from hepboost.cli._splitting import Part, score_events
from hepboost.io._events import Survey, gather
from hepboost.io._pieces import Pieces
from hepboost.io._plan import Plan

if TYPE_CHECKING:
    from hepboost.cli._report import Report

_GROUPS = ("background", "signal")
SHARED_TUNING_EVENTS = 50_000
"""From here on, the first fold's strengths serve all. Fewer events could make a lucky choice show in the report."""


def train(path: Path) -> None:
    analysis = read_analysis(path, _GROUPS)
    check_outputs([analysis.model, analysis.report], analysis.inputs)
    plan = _plan(analysis, analysis.features)
    is_varied = any(not varied.evaluation_only for varied in plan.variations)
    default = "flatness" if analysis.flat_in else "stable" if is_varied else "bdt"
    estimator = make_estimator(analysis, CLASSIFIERS, default)
    prepare_folder(analysis.model)
    prepare_folder(analysis.report)

    pieces = Pieces(plan)
    test_fraction = None if analysis.folds else analysis.test_fraction
    estimator = _fit(estimator, analysis, plan, pieces)
    deliver(estimator, analysis, lambda: _report(estimator, analysis, plan, pieces, test_fraction), test_fraction)


def evaluate(path: Path, model: Path | None, output: Path | None, all_events: bool) -> None:
    analysis = read_analysis(path, _GROUPS)
    analysis = replace(analysis, model=model or analysis.model)
    report = output_path(Path(), output or path.with_suffix(".evaluation.html"), ".html")
    check_outputs([report], [*analysis.inputs, analysis.model])
    estimator = hepboost.load(analysis.model)
    if estimator.model_.quantity != "score" or len(estimator.classes_) != 2:
        raise ValueError(f"{analysis.model} is not a classifier of signal against background")
    plan = _plan(analysis, estimator.model_.features)
    test_fraction = None if all_events else getattr(estimator, "test_fraction_", None)
    if estimator.model_.needs_event_id and not plan.has_ids:
        raise ValueError(f"{analysis.model} has folds, so {path} needs an event_id")
    if test_fraction and estimator.event_id_column_ != analysis.event_id:
        raise ValueError(
            f"{analysis.model} chose its test events by {estimator.event_id_column_ or 'entry number'}, but {path} "
            f"goes by {analysis.event_id or 'entry number'}. If it has seen none of these events, add --all-events"
        )
    prepare_folder(report)
    judged = _report(estimator, analysis, plan, Pieces(plan, most_kept_bytes=0), test_fraction)
    judged.write(report)
    judged.announce(report)


def _plan(analysis: Analysis, features: list[str]) -> Plan:
    spectators = [name for name in analysis.flat_in if name not in features] if features else []
    return Plan(features + spectators, analysis.groups, analysis.variations)


def _fit(estimator: Any, analysis: Analysis, plan: Plan, pieces: Pieces) -> Any:
    """Each fold gathers its own events, so that a large sample is never in memory beside a copy."""
    folded = hepboost.Folded(estimator, analysis.folds)
    parts = [Part([fold], analysis.folds, folded.seed).rest for fold in range(analysis.folds)]
    parts = parts or [Part.held_out(analysis.test_fraction).rest]
    is_uniform = hasattr(estimator, "uniform_features")
    usable = plan.variations if has_fit_parameter(estimator, "variations") else []
    plan = plan.with_variations([varied for varied in usable if not varied.evaluation_only])

    step("Reading the events")
    surveys = [Survey(plan, features=None if is_uniform else analysis.features) for _ in parts]
    for piece in pieces:
        for survey, part in zip(surveys, parts, strict=True):
            survey.add(piece, part)
    max_bins = None if is_uniform or pieces.fits_in_memory else estimator.max_bins
    template = clone(estimator)

    def fitted(part: Part, name: str) -> Any:
        events = gather(surveys.pop(0), map(part, pieces), max_bins)
        step(f"Fitting {name} to {len(events.y):,} events")
        options = {"variations": events.variations, "event_id": events.event_id}
        options = {name: value for name, value in options.items() if has_fit_parameter(estimator, name)}
        member = clone(template).fit(events.X, events.y, events.sample_weight, **options)
        if len(events.y) >= SHARED_TUNING_EVENTS:
            template.set_params(**chosen_strengths(member))
        return member

    kind = type(estimator).__name__
    if not analysis.folds:
        return fitted(parts[0], kind)
    folded._adopt([fitted(part, f"{kind} {number} of {len(parts)}") for number, part in enumerate(parts, start=1)])
    return folded


def _report(estimator: Any, analysis: Analysis, plan: Plan, pieces: Pieces, test_fraction: float | None) -> Report:
    step("Scoring the events")
    scored = score_events(estimator, plan, pieces.drain(), test_fraction, analysis.flat_in)
    step("Drawing the report")
    from hepboost.cli._judging import judge  # Matplotlib's memory comes only after that of the training.

    return judge(estimator, analysis, scored, test_fraction)
