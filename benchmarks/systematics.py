"""Held-out AAMS on generated events: StableBDT and saBDT at their defaults, XGBoost, and the two simple tricks.

The lepton energy scale (LES) moves the strongest feature, the mass. For HiggsML, run `python -m hepboost.study`.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import harness
import xgboost

from hepboost import SABDTClassifier, StableBDTClassifier
from hepboost.datasets import make_events
from hepboost.significance import evaluate
from hepboost.study import Pooled, WithoutAffectedFeatures

# The training events, the factor on the expected yields, and each source's size.
CASES: list[tuple[int, float, dict[str, float]]] = [
    (20_000, 1, {"JES": 0.1}),
    (20_000, 1, {"JES": 0.05, "LES": 0.03}),
    (150_000, 10, {"JES": 0.05, "LES": 0.03}),
]
TEST_EVENTS = 500_000


def methods(threads: int) -> dict[str, Any]:
    peer = xgboost.XGBClassifier(n_estimators=200, max_depth=4, learning_rate=0.1, reg_lambda=10, n_jobs=threads)
    return {
        "XGBoost": Pooled(peer),  # It gets no variations to pool.
        "Pooled": Pooled(peer),
        "Features dropped": WithoutAffectedFeatures(peer),
        "AdaBoost": SABDTClassifier(lambda_cut=0, lambda_boost=0, n_jobs=threads),
        "saBDT": SABDTClassifier(n_jobs=threads),
        "StableBDT": StableBDTClassifier(n_jobs=threads),
    }


def rows(threads: int) -> Iterator[list[object]]:
    test = make_events(TEST_EVENTS, seed=1)
    for count, factor, sizes in CASES:
        train = make_events(count)
        sources, test_sources = ([events.variation(*size) for size in sizes.items()] for events in (train, test))
        row: list[object] = [f"{count:,}", factor, ", ".join(f"{name} {size:.0%}" for name, size in sizes.items())]
        for name, model in methods(threads).items():
            model.fit(train.X, train.y, factor * train.w, [] if name == "XGBoost" else sources)
            row.append(round(evaluate(model, test.X, test.y, factor * test.w, test_sources).aams, 2))
        yield row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    threads = parser.parse_args().threads
    harness.print_table(["Events", "Yields ×", "Sources", *methods(threads)], rows(threads))
