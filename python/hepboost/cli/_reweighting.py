"""`hepboost reweight`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hepboost.cli._analysis import Analysis, read_analysis
from hepboost.cli._console import check_outputs, prepare_folder, step
from hepboost.cli._delivering import deliver
from hepboost.cli._methods import REWEIGHTERS, make_estimator
from hepboost.cli._report import Report
from hepboost.io._events import Survey, gather
from hepboost.io._pieces import Pieces
from hepboost.io._plan import Plan
from hepboost.reweight import ClosureReport, FoldingReweighter, closure_report


def reweight(path: Path) -> None:
    analysis = read_analysis(path, ("original", "target"))
    if analysis.variations or analysis.flat_in:
        raise ValueError(f"{path}: a reweighting takes neither variations nor flat_in")
    check_outputs([analysis.model, analysis.report], analysis.inputs)
    plan = Plan(analysis.features, analysis.groups, [])
    reweighter = make_estimator(analysis, REWEIGHTERS, "auto")
    prepare_folder(analysis.model)
    prepare_folder(analysis.report)

    step("Reading the events")
    pieces = Pieces(plan, most_kept_bytes=np.inf)
    events = gather(Survey(plan, pieces), pieces.drain())
    size = np.count_nonzero(events.y == 0)
    original, target = events.X.iloc[:size], events.X.iloc[size:]
    weights = [None, None] if events.sample_weight is None else np.split(events.sample_weight, [size])

    step(f"Fitting {type(reweighter).__name__} to {len(events.y):,} events")
    ids = None
    if analysis.folds:
        assert events.event_id is not None
        ids, target_ids = np.split(events.event_id, [size])
        reweighter = FoldingReweighter(reweighter, analysis.folds)
        reweighter.fit(original, target, *weights, event_id=ids, target_event_id=target_ids)
    else:
        reweighter.fit(original, target, *weights)

    def check() -> Report:
        step("Checking the closure")
        closure = closure_report(reweighter, original, target, *weights, event_id=ids)
        print(closure, end="\n\n")
        return _report(reweighter, analysis, events.datasets, closure)

    deliver(reweighter, analysis, check)


def _report(reweighter: Any, analysis: Analysis, datasets: pd.DataFrame, closure: ClosureReport) -> Report:
    report = Report(analysis, reweighter, datasets)
    report.headline("Classifier AUC before", f"{closure.classifier_before.auc:.3f}")
    report.headline("Classifier AUC after", f"{closure.classifier_after.auc:.3f}")
    report.headline("Effective events kept", f"{closure.effective_size_after / closure.effective_size_before:.0%}")
    section = report.section("Closure", "A classifier that cannot tell the samples apart has an AUC of 0.5.")
    section.add_html(closure)
    section.add_figure(closure.plot_roc(), "ROC curves of a classifier that separates the original from the target")
    section.add_figure(closure.plot_weights(), "Distribution of the multipliers")
    report.section("Features").add_figure(closure.plot(), "Each feature before and after reweighting", is_wide=True)
    report.add_importances()
    return report
