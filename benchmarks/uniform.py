"""Time the uniform classifiers against hep_ml, and compare their AUC and flatness on held-out events.

The signal is to be flat in the first two features, which are not trained on. hep_ml runs on the small sample alone.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import harness
import pandas as pd
from hep_ml import gradientboosting, losses, uboost
from sklearn.tree import DecisionTreeClassifier

from hepboost import uniform

TREES: dict[str, Any] = {"n_estimators": 150, "max_depth": 4, "learning_rate": 0.1}
MEMBERS: dict[str, Any] = {"n_estimators": 40, "efficiency_steps": 20}
SMALL_SAMPLE = 20_000


def peers(columns: dict[str, Any], threads: int) -> dict[str, Any]:
    loss = losses.BinFlatnessLossFunction(columns["uniform_features"], uniform_label=1, fl_coefficient=10)
    flatness = gradientboosting.UGradientBoostingClassifier(loss, train_features=columns["train_features"], **TREES)
    tree = DecisionTreeClassifier(max_depth=4)
    return {
        "hep_ml flatness loss, strength 10": flatness,
        "hep_ml uBoost, 20 members": uboost.uBoostClassifier(
            base_estimator=tree, n_threads=threads, **columns, **MEMBERS
        ),
    }


def rows(X: pd.DataFrame, y: Any, threads: int) -> Iterator[tuple[object, ...]]:
    """Fits on every second event, and judges on the others."""
    flat_in, features = list(X)[:2], list(X)[2:]
    columns: dict[str, Any] = {"uniform_features": flat_in, "uniform_label": 1, "train_features": features}
    models = peers(columns, threads) if len(X) <= 2 * SMALL_SAMPLE else {}
    columns["n_jobs"] = threads
    models |= {
        "Flatness loss, strength 10": uniform.FlatnessClassifier(strength=10, **columns, **TREES),
        "Flatness loss, auto": uniform.FlatnessClassifier(**columns, **TREES),
        "uBoost, 20 members": uniform.uBoostClassifier(**columns, **MEMBERS),
        "uBoost, 100 members": uniform.uBoostClassifier(**columns, efficiency_steps=100),
    }
    train, test = X[::2].reset_index(drop=True), X[1::2].reset_index(drop=True)
    for name, model in models.items():
        fit, _ = harness.timed(partial(model.fit, train, y[::2]), 1)
        scoring, probabilities = harness.timed(partial(model.predict_proba, test), 1)
        result = uniform.assess(probabilities[:, 1], test[flat_in], y[1::2], uniform_label=1)
        yield len(train), name, fit, scoring, result.auc, result.cvm.value, result.cvm.chance


def main() -> None:
    options = harness.parser(__doc__, events=2_000_000).parse_args()
    if options.data is None:
        X, y = uniform.make_dalitz_events(options.events)
    else:
        values, y = harness.events(options)
        X = pd.DataFrame(values, columns=options.features)
    sizes = sorted({min(2 * SMALL_SAMPLE, len(X)), len(X)})
    harness.print_table(
        ["Events fitted", "Method", "Fit, s", "Scoring, s", "AUC", "CvM", "CvM by chance"],
        (row for size in sizes for row in rows(X[:size], y[:size], options.threads)),
    )


if __name__ == "__main__":
    main()
