"""Time the reweighters against hep_ml and XGBoost's odds, and compare their closure on held-out events.

With --data, label 0 is the original and label 1 the target. hep_ml runs on the small sample alone.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import harness
import numpy as np
import xgboost
from hep_ml import reweight as hep_ml

from hepboost import reweight

TREES: dict[str, Any] = {"n_estimators": 200, "max_depth": 4, "learning_rate": 0.1}
SMALL_SAMPLE = 20_000


class XGBoostOdds:
    def __init__(self, threads: int) -> None:
        self.model = xgboost.XGBClassifier(n_jobs=threads, **TREES)

    def fit(self, original: np.ndarray, target: np.ndarray) -> Self:
        self.model.fit(np.vstack([original, target]), np.repeat([0, 1], [len(original), len(target)]))
        return self

    def predict_weights(self, original: np.ndarray) -> np.ndarray:
        return np.exp(self.model.predict(original, output_margin=True), dtype=np.float64)


def generated(events: int) -> harness.Events:
    """15 features. Most labels are drawn anew, which leaves the samples about as alike as simulation and data."""
    X, y = harness.generate(events, 15)
    rng = np.random.default_rng(1)
    return X, np.where(rng.random(events) < 0.6, rng.integers(2, size=events), y)


def rows(X: np.ndarray, y: np.ndarray, threads: int) -> Iterator[tuple[object, ...]]:
    """Fits on every second event, and judges on the others."""
    (original, test_original), (target, test_target) = ((X[y == k][::2].copy(), X[y == k][1::2].copy()) for k in (0, 1))
    events = len(original) + len(target)
    reweighters: dict[str, Any] = {
        "XGBoost odds": XGBoostOdds(threads),
        "ClassifierReweighter": reweight.ClassifierReweighter(n_jobs=threads),
        "GBReweighter": reweight.GBReweighter(n_jobs=threads, **TREES),
        "Reweighter": reweight.Reweighter(n_jobs=threads),
    }
    if len(X) <= 2 * SMALL_SAMPLE:
        reweighters = {"hep_ml": hep_ml.GBReweighter(**TREES), **reweighters}
    for name, reweighter in reweighters.items():
        repeats = 3 if len(X) <= 2 * SMALL_SAMPLE and name != "hep_ml" else 1
        fit, _ = harness.timed(partial(reweighter.fit, original, target), repeats)
        predict, weights = harness.timed(partial(reweighter.predict_weights, test_original), repeats)
        judge = partial(reweight.closure_report, reweighter, test_original, test_target, n_jobs=threads)
        judging, report = harness.timed(judge, 1)
        closure = report.classifier_after.auc, report.features.ks_after.max()
        yield events, name, fit, predict, judging, *closure, report.effective_size_after / len(weights)


def main() -> None:
    options = harness.parser(__doc__, events=2_000_000).parse_args()
    X, y = generated(options.events) if options.data is None else harness.events(options)
    sizes = sorted({min(2 * SMALL_SAMPLE, len(X)), len(X)})
    harness.print_table(
        ["Events fitted", "Method", "Fit, s", "predict_weights, s", "Report, s", "AUC", "Worst KS", "Effective share"],
        (row for size in sizes for row in rows(X[:size], y[:size], options.threads)),
    )


if __name__ == "__main__":
    main()
