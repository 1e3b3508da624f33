"""Training time, binning included: against XGBoost and LightGBM, and with sources of uncertainty."""

import os
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import harness
import lightgbm
import numpy as np
import xgboost
from harness import Events, print_table, timed
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from hepboost import BDTClassifier, SABDTClassifier, Sample, StableBDTClassifier, Variation

type Row = tuple[object, ...]

RACE_HEADER = ("Case", "hepboost (s)", "XGBoost (s)", "LightGBM (s)", "Speed-up", "AUC", "Peers' AUCs")


def in_new_process[T](job: Callable[[], T]) -> T:
    with ProcessPoolExecutor(1) as executor:
        return executor.submit(job).result()


def contest(model: Any, X: Any, y: Any, weights: Any, repeats: int = 1, simd: str | None = None) -> tuple[float, float]:
    """The time to fit five sixths of the events, and the AUC on the rest."""
    if simd:
        os.environ["HEPBOOST_SIMD"] = simd
    split = len(y) * 5 // 6
    training_weights, test_weights = (None, None) if weights is None else (weights[:split], weights[split:])
    seconds, _ = timed(lambda: model.fit(X[:split], y[:split], sample_weight=training_weights), repeats)
    return seconds, roc_auc_score(y[split:], model.predict_proba(X[split:])[:, 1], sample_weight=test_weights)


def race(case: str, X: Any, y: Any, threads: int, weights: Any = None, simd: str | None = None, **trees: int) -> Row:
    """The peers run in their fastest set-ups, which have as many bins as hepboost has."""
    settings: dict[str, Any] = {"n_estimators": 200, "max_depth": 4, "learning_rate": 0.1, "n_jobs": threads, **trees}
    leaves = 2 ** settings["max_depth"]
    peers = [
        xgboost.XGBClassifier(**settings, max_bin=64),
        lightgbm.LGBMClassifier(**settings, num_leaves=leaves, max_bin=63, use_quantized_grad=True, verbose=-1),
    ]
    repeats = 5 if len(y) < 20_000 else 1
    own = partial(contest, BDTClassifier(**settings), X, y, weights, max(repeats, 2), simd)
    seconds, auc = in_new_process(own) if simd else own()
    peer_seconds, peer_aucs = zip(*(contest(peer, X, y, weights, repeats) for peer in peers), strict=True)
    return case, seconds, *peer_seconds, min(peer_seconds) / seconds, auc, ", ".join(f"{a:.4f}" for a in peer_aucs)


def large(events: Events, threads: int) -> Iterator[Row]:
    X, y = events
    for depth in (3, 6):
        yield race(f"{len(y) * 5 // 6:,} × {X.shape[1]}, depth {depth}", X, y, threads, max_depth=depth)


def sampling(events: Events, threads: int) -> Iterator[Row]:
    """200 trees, with splits searched on a sample, as by default, and on every event."""
    for depth in (3, 6):
        model = BDTClassifier(n_estimators=200, max_depth=depth, n_jobs=threads)
        sampled, whole = (contest(clone(model).set_params(split_sample=size), *events, None, 2) for size in (None, 0))
        yield depth, *sampled, *whole


def shapes(events: Events, threads: int) -> Iterator[Row]:
    """Unless a case says otherwise: 100,000 events and 200 trees of depth 4."""
    X, y = (values[:120_000] for values in events)
    rng = np.random.default_rng(0)
    yield race("5,000 events", X[:6000], y[:6000], threads)
    yield race("5 features", X[:, :5].copy(), y, threads)
    wide = np.hstack([X[:, :200], rng.standard_normal((len(y), max(200 - X.shape[1], 0)), np.float32)])
    yield race("200 features", wide, y, threads)
    yield race("Depth 10", X, y, threads, max_depth=10)
    yield race("2,000 trees", X, y, threads, n_estimators=2000)
    yield race("float64", X.astype(np.float64), y, threads)
    yield race("Weighted events", X, y, threads, weights=rng.lognormal(0, 1, len(y)))
    yield race("AVX2 only", X, y, threads, simd="avx2")


def scale_source(X: Any, index: int = 0, columns: int = 6) -> Variation:
    """A two-sided source that scales some of the features by 3%."""
    moved = {(index + 5 * k + k // 6) % X.shape[1] for k in range(columns)}
    up, down = ({column: X[:, column] * np.float32(factor) for column in moved} for factor in (1.03, 0.97))
    return Variation(f"scale {index}", up, down)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def time_and_memory(model: Any, folder: Path, columns: int) -> tuple[float, float]:
    """Run in a new process, so that the rise of its peak memory is the fit's alone."""
    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
    variations = [scale_source(X, columns=columns)] if columns else []
    before = peak_megabytes()
    first, _ = timed(lambda: model.fit(X, y, variations=variations), 1)
    memory = peak_megabytes() - before
    return min(first, timed(lambda: model.fit(X, y, variations=variations), 1)[0]), memory


def one_source(events: Events, threads: int) -> Iterator[Row]:
    """200,000 events and 200 trees."""
    X, y = events
    plain = SABDTClassifier(n_estimators=200, lambda_cut=0, lambda_boost=0, n_jobs=threads)
    penalised = clone(plain).set_params(lambda_cut=0.01, lambda_boost=100)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "X.npy", X[:200_000])
        np.save(folder / "y.npy", y[:200_000])
        base, memory = in_new_process(partial(time_and_memory, plain, folder, 0))
        yield "λ = 0", base, 1.0, memory
        for columns in (1, 6, X.shape[1]):
            seconds, memory = in_new_process(partial(time_and_memory, penalised, folder, columns))
            yield f"One source on {columns} of the features", seconds, seconds / base, memory


def stable(events: Events, threads: int) -> Iterator[Row]:
    """20,000 events, StableBDT's default trees, and sources that move six features each."""
    X, y = (values[:20_000] for values in events)
    sources = [scale_source(X, index) for index in range(20)]
    fixed = StableBDTClassifier(yield_strength=0.3, pair_strength=3, n_jobs=threads)
    base, _ = timed(lambda: fixed.fit(X, y, variations=sources[:1]))
    yield "StableBDT, 1 source", base, 1.0

    pooled = np.concatenate([X, *(varied.X for varied in sources[0].apply(Sample(X, y)))])
    trees = {name: getattr(fixed, name) for name in ("n_estimators", "max_depth", "learning_rate", "n_jobs")}
    jobs: dict[str, Callable[[], object]] = {
        "XGBoost, pooled": lambda: xgboost.XGBClassifier(**trees, max_bin=64).fit(pooled, np.tile(y, 3)),
        "StableBDT, 1 source, auto": lambda: StableBDTClassifier(n_jobs=threads).fit(X, y, variations=sources[:1]),
        "StableBDT, 5 sources": lambda: fixed.fit(X, y, variations=sources[:5]),
        "StableBDT, 20 sources": lambda: fixed.fit(X, y, variations=sources),
    }
    for case, job in jobs.items():
        seconds, _ = timed(job, 1)
        yield case, seconds, seconds / base


PARTS = {
    "large": (large, RACE_HEADER),
    "sampling": (sampling, ("Depth", "Default (s)", "AUC", "split_sample=0 (s)", "AUC")),
    "shapes": (shapes, RACE_HEADER),
    "source": (one_source, ("saBDT", "Time (s)", "Over λ = 0", "Memory (MB)")),
    "stable": (stable, ("Fit", "Time (s)", "Over one StableBDT fit")),
}


def main() -> None:
    parser = harness.parser(__doc__, events=1_200_000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    events = harness.events(options)
    for part in options.parts:
        rows, header = PARTS[part]
        print(f"\n{rows.__doc__ or '200 trees.'}\n")
        print_table(header, rows(events, options.threads))


if __name__ == "__main__":
    main()
