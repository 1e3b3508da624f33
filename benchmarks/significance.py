"""Time the significance of a BDT with one two-sided source: from scores, from arrays, and from a ROOT file."""

import importlib.util
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import uproot
from harness import events, generate, parser, print_table, timed
from sklearn.metrics import roc_curve

from hepboost import BDTClassifier, Variation
from hepboost.significance import evaluate, evaluate_rdataframe, evaluate_scores
from hepboost.study import bootstrap

HEADER = ["events", "roc_curve", "evaluate_scores", "bootstrap, 500 draws", "evaluate"]
ROOT_HEADER = ["starting ROOT", "define and evaluate_rdataframe", "the same again"]


def from_file(model: BDTClassifier, path: Path, threads: int) -> list[float]:
    """The times of ROOT_HEADER. Run it in a new process, so that the first call has everything to compile."""
    start = time.perf_counter()
    import ROOT

    if threads > 1:
        ROOT.EnableImplicitMT(threads)
    frame = ROOT.RDataFrame("events", str(path))
    starting = time.perf_counter() - start

    def job() -> None:
        varied = frame.Vary("x0", "ROOT::RVecF{0.97f * x0, 1.03f * x0}", ["down", "up"], "scale")
        scored = model.define(varied, "score")
        evaluate_rdataframe(scored.Filter("y == 1"), scored.Filter("y == 0"), "score", weight="w", event_id="event")

    return [starting, timed(job, repeats=1)[0], timed(job, repeats=1)[0]]


def row(model: BDTClassifier, X: pd.DataFrame, y: np.ndarray, threads: int, with_root: bool) -> list[object]:
    w = np.random.default_rng(0).lognormal(0, 0.5, len(y))
    up, down = (X.assign(x0=X["x0"] * np.float32(factor)) for factor in (1.03, 0.97))
    scores, *varied = (model.decision_function(table) for table in (X, up, down))
    peer, _ = timed(lambda: roc_curve(y, scores, sample_weight=w), repeats=1)
    of_scores, result = timed(lambda: evaluate_scores(scores, y, w, [Variation("scale", *varied)]), repeats=1)
    resampling, _ = timed(lambda: bootstrap({"score": result}), repeats=1)
    of_arrays, _ = timed(lambda: evaluate(model, X, y, w, [Variation("scale", up, down)]), repeats=1)
    cells: list[object] = [len(y), peer, of_scores, resampling, of_arrays]
    if with_root:
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
            path = Path(folder, "events.root")
            write(X.assign(y=y, w=w, event=np.arange(len(y))), path)
            cells += pool.submit(from_file, model, path, threads).result()
    return cells


def write(table: pd.DataFrame, path: Path, cluster: int = 100_000) -> None:
    with uproot.recreate(path, compression=None) as file:
        tree = file.mktree("events", dict(table.dtypes))
        for start in range(0, len(table), cluster):
            tree.extend({name: column.to_numpy() for name, column in table[start : start + cluster].items()})


def main() -> None:
    options = parser(__doc__, events=10_000_000).parse_args()
    features, y = events(options) if options.data else generate(options.events, features=10)
    X = pd.DataFrame(features).add_prefix("x")
    model = BDTClassifier(n_estimators=200, max_depth=3, n_jobs=options.threads).fit(X[:100_000], y[:100_000])
    with_root = importlib.util.find_spec("ROOT") is not None

    def rows() -> Iterator[list[object]]:
        for count in sorted({min(size, len(y)) for size in (10_000, 1_000_000, sys.maxsize)}):
            yield row(model, X[:count], y[:count], options.threads, with_root)

    print(f"Seconds, for 200 trees of depth 3 on {X.shape[1]} features and {options.threads} threads\n")
    print_table(HEADER + ROOT_HEADER * with_root, rows())


if __name__ == "__main__":
    main()
