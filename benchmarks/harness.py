"""What the benchmarks share: their options, their events, timing and the table of results."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

type Events = tuple[NDArray[np.float32], NDArray[np.int64]]


def parser(description: str | None, events: int = 1_000_000) -> argparse.ArgumentParser:
    """The options that every benchmark has."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", metavar="FILE", help="a ROOT, CSV or Parquet file, in place of generated events")
    options.add_argument("--features", nargs="+", metavar="COLUMN", help="the features in --data")
    options.add_argument("--label", default="label", help="the column or expression in --data that is 1 for signal")
    options.add_argument("--events", type=int, default=events, help="the number of events, at most")
    options.add_argument("--threads", type=int, default=2)
    return options


def generate(events: int, features: int = 30, seed: int = 0) -> Events:
    """Features with long tails and integer values among them, and a label that depends on their interplay."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((events, features), np.float32)
    odds = rng.logistic(size=events).astype(np.float32)
    for k in range(min(features, 24)):
        own, other = X[:, k], X[:, (k + 1) % features]
        odds += (own, own * other, own**2 - 1)[k % 3] * (2 / (2 + k))
    X[:, 1::4] = np.exp(X[:, 1::4])
    X[:, 4::8] = np.round(2 * X[:, 4::8])
    return X, (odds > 0).astype(np.int64)


def events(options: argparse.Namespace) -> Events:
    """The events that the options ask for."""
    if options.data is None:
        return generate(options.events)
    if not options.features:
        raise SystemExit("--data needs --features")
    from hepboost.io import read

    table = read(options.data, [*options.features, options.label]).sample(frac=1, random_state=0)[: options.events]
    return np.ascontiguousarray(table[options.features], np.float32), table[options.label].to_numpy(np.int64)


def timed[T](job: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """The shortest wall time of `job`, in seconds, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready. Floats get four digits."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
