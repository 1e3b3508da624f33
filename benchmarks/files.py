"""Time and peak memory of reading files, of training from them, and of the commands.

Each row is a process of its own, start-up included. For the largest sample, pass --events 10000000.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import harness

FEATURES = [f"x{index}" for index in range(30)]
BASKET = 100_000
CSV_EVENTS = 300_000

TRAIN = f"""
import hepboost
from hepboost.io import Dataset, read_events
signal, background = (Dataset(f"{{name}}.root", weight="weight") for name in ("signal", "background"))
events = read_events({FEATURES}, signal=signal, background=background, max_bins=MAX_BINS)
hepboost.BDTClassifier(n_estimators=200, max_depth=3).fit(events.X, events.y, events.sample_weight)
"""
ANALYSIS = f"""
features = {FEATURES}
weight = "weight"
signal = "signal.root"
background = "background.root"
model = {{ n_estimators = 200, max_depth = 3 }}
"""
REWEIGHTING = f"""
features = {FEATURES[:10]}
weight = "weight"
original = "background.root"
target = "signal.root"
"""
CLOSURE = f"""
from hepboost import io, reweight
original, target = (io.read(name, {FEATURES[:10]}) for name in ("background.root", "signal.root"))
reweighter = reweight.GBReweighter().fit(original[1:100_000], target[:100_000])
reweight.closure_report(reweighter, original, target).plot().savefig("closure.png")
"""
FLATNESS = """
from hepboost import io, uniform
events = io.read("*.root", ["x0", "x2", "weight"])
for job in JOBS:
    getattr(uniform, job)(events.x0, events.x2, events.weight)
"""


def write_samples(folder: Path, events: int) -> None:
    import numpy as np
    import pandas as pd
    import uproot

    with (
        uproot.recreate(folder / "background.root", compression=uproot.ZSTD(1)) as background,
        uproot.recreate(folder / "signal.root", compression=uproot.ZSTD(1)) as signal,
    ):
        types = dict.fromkeys([*FEATURES, "weight"], "f4") | {"event": "i8"}
        trees = [file.mktree("Events", types) for file in (background, signal)]
        for seed, start in enumerate(range(0, events, 2 * BASKET)):
            X, y = harness.generate(min(2 * BASKET, events - start), seed=seed)
            columns = dict(zip(FEATURES, X.T, strict=True))
            columns |= {
                "weight": np.random.default_rng(seed).uniform(0.5, 1.5, len(y)),
                "event": start + np.arange(len(y)),
            }
            for label, tree in enumerate(trees):
                tree.extend({name: column[y == label] for name, column in columns.items()})
    X, _ = harness.generate(min(events, CSV_EVENTS))
    pd.DataFrame(X, columns=FEATURES).to_csv(folder / "events.csv", index=False)
    (folder / "analysis.toml").write_text(ANALYSIS)
    (folder / "folds.toml").write_text('event_id = "event"' + ANALYSIS)
    (folder / "flat.toml").write_text('flat_in = "x2"' + ANALYSIS)
    (folder / "reweight.toml").write_text(REWEIGHTING)


def measure(folder: Path, *arguments: str) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read())
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, round(peak_bytes / 1e6)


def jobs(events: int) -> Iterator[tuple[str, list[str]]]:
    csv = f"{min(events, CSV_EVENTS):,} CSV rows"
    yield "uproot.concatenate", ["-c", "import uproot; uproot.concatenate('*.root:Events', library='np')"]
    yield "hepboost.io.read", ["-c", "from hepboost import io; io.read('*.root')"]
    yield f"pandas.read_csv, {csv}", ["-c", "import pandas; pandas.read_csv('events.csv')"]
    yield f"hepboost.io.read, {csv}", ["-c", "from hepboost import io; io.read('events.csv')"]
    yield "read_events and fit", ["-c", TRAIN.replace("MAX_BINS", "None")]
    yield "read_events(max_bins=64) and fit", ["-c", TRAIN.replace("MAX_BINS", "64")]
    for command in (
        "--help",
        "init signal.root background.root -o draft.toml",
        "train",
        "evaluate",
        "apply analysis.model.json signal.root background.root",
    ):
        yield f"hepboost {command.split()[0]}", ["-m", "hepboost", *command.split()]
    yield "hepboost train, 5 folds", ["-m", "hepboost", "train", "folds.toml"]
    yield "hepboost train, flat in one feature", ["-m", "hepboost", "train", "flat.toml"]
    yield "hepboost reweight, 10 features", ["-m", "hepboost", "reweight", "reweight.toml"]
    yield "closure_report and its plot, 10 features", ["-c", CLOSURE]
    yield "uniform.cvm", ["-c", FLATNESS.replace("JOBS", "['cvm']")]
    yield (
        "uniform.plot_efficiency and plot_shapes",
        ["-c", FLATNESS.replace("JOBS", "'plot_efficiency', 'plot_shapes'")],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--only", default="", metavar="REGEX", help="run the jobs whose names match")
    parser.add_argument("--folder", type=Path, help="keep the samples here, for later runs with as many events")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)) / str(options.events)
        if not (folder / "reweight.toml").exists():
            folder.mkdir(parents=True, exist_ok=True)
            with ProcessPoolExecutor(1) as pool:  # A child would inherit this process's peak memory.
                pool.submit(write_samples, folder, options.events).result()
        (folder / "draft.toml").unlink(missing_ok=True)
        print(f"{options.events:,} events, {len(FEATURES)} features, a weight and an id; 200 trees of depth 3\n")
        chosen = ((job, arguments) for job, arguments in jobs(options.events) if re.search(options.only, job))
        rows = ((job, *measure(folder, *arguments)) for job, arguments in chosen)
        harness.print_table(["Job", "Seconds", "CPU seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
