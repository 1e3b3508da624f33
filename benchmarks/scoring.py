"""Time predict_proba against XGBoost and LightGBM. For AVX2 alone, run with HEPBOOST_SIMD=avx2."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import harness
import lightgbm
import numpy as np
import xgboost

import hepboost


@dataclass(frozen=True)
class Shape:
    name: str
    share: float = 0.1  # Of the events that were asked for.
    trees: int = 200
    depth: int = 3
    features: int | None = None
    dtype: type = np.float32


SHAPES = [
    Shape("depth 3", share=1),
    Shape("depth 6", share=1, depth=6),
    Shape("depth 10", depth=10),
    Shape("2,000 trees", trees=2000),
    Shape("few events", share=0.005),
    Shape("one event", share=0),
    Shape("5 features", features=5),
    Shape("200 features", features=200),
    Shape("float64", dtype=np.float64),
]
TRAINING_EVENTS = 30_000


def race(shape: Shape, X: Any, y: Any, threads: int) -> list[object]:
    count = max(1, round(shape.share * len(X)))
    if shape.features:
        X, y = harness.generate(max(count, TRAINING_EVENTS), shape.features)
    settings: dict[str, Any] = {
        "n_estimators": shape.trees,
        "max_depth": shape.depth,
        "learning_rate": 0.1,
        "n_jobs": threads,
    }
    models: list[Any] = [
        hepboost.BDTClassifier(**settings),
        xgboost.XGBClassifier(**settings, max_bin=64),
        lightgbm.LGBMClassifier(**settings, max_bin=63, num_leaves=2**shape.depth, verbose=-1),
    ]
    scored, seconds = X[:count].astype(shape.dtype), []
    for model in models:
        model.fit(X[:TRAINING_EVENTS], y[:TRAINING_EVENTS])
        seconds.append(harness.timed(partial(model.predict_proba, scored), 2 if count > 10_000 else 20)[0])
    return [shape.name, count, *(1000 * value for value in seconds), min(seconds[1:]) / seconds[0]]


def rows() -> Iterator[list[object]]:
    parser = harness.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=[shape.name for shape in SHAPES], metavar="SHAPE")
    options = parser.parse_args()
    X, y = harness.events(options)
    chosen = [shape for shape in SHAPES if not options.only or shape.name in options.only]
    return (race(shape, X, y, options.threads) for shape in chosen)


if __name__ == "__main__":
    harness.print_table(["Shape", "Events", "hepboost, ms", "XGBoost, ms", "LightGBM, ms", "Times the faster"], rows())
