"""Time the evaluation of scores with one two-sided source, beside scikit-learn's ROC curve of the nominal ones."""

import sys
from collections.abc import Iterator

import numpy as np
from harness import events, parser, print_table, timed
from sklearn.metrics import roc_curve

from hepboost import Variation
from hepboost.significance import evaluate_scores
from hepboost.study import bootstrap


def row(scores: np.ndarray, y: np.ndarray) -> tuple[int, float, float, float]:
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 0.5, len(y))
    shift = 0.03 * scores.std()
    sources = [Variation("scale", scores + shift, scores - shift)]
    seconds, result = timed(lambda: evaluate_scores(scores, y, weights, sources))
    resampling, _ = timed(lambda: bootstrap({"score": result}), repeats=1)
    peer, _ = timed(lambda: roc_curve(y, scores, sample_weight=weights), repeats=1)
    return len(y), seconds, resampling, peer


def rows(scores: np.ndarray, y: np.ndarray) -> Iterator[tuple[int, float, float, float]]:
    for count in sorted({min(size, len(y)) for size in (10_000, 1_000_000, sys.maxsize)}):
        yield row(scores[:count], y[:count])


def main() -> None:
    options = parser(f"{__doc__} With --data, the first of --features is the score.", events=10_000_000).parse_args()
    if options.data:
        X, y = events(options)
        scores = X[:, 0].astype(float)
    else:
        y = np.arange(options.events) % 2
        scores = np.random.default_rng(0).normal(2 * y)
    print_table(["events", "evaluate_scores (s)", "bootstrap, 500 draws (s)", "roc_curve (s)"], rows(scores, y))


if __name__ == "__main__":
    main()
