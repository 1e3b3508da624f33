"""How time and memory grow with the sample, for each feature at its default settings.

Each cell is a process of its own. It gives the job's seconds, and the peak memory while it runs, events included.
"""

import argparse
import contextlib
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import harness
import numpy as np
import uproot

import hepboost
from hepboost import reweight, significance, tmva, uniform
from hepboost.datasets import Events, make_events

type Job = Callable[[], object]


def fit(estimator: Any, events: Events, varied: bool = False) -> Job:
    variations = [[events.variation("JES", 0.05)]] if varied else []
    return partial(estimator.fit, events.X, events.y, events.w, *variations)


def small_model() -> hepboost.BDTClassifier:
    events = make_events(10_000, seed=1)
    return hepboost.BDTClassifier().fit(events.X, events.y, events.w)


def reweighting(reweighter: Any, events: Events) -> Job:
    """Half of the events are the original, and the others, shifted, the target."""
    half = len(events) // 2
    original, target = events.X[:half], events.shifted("JES", 0.05).X[half:]
    return lambda: reweighter.fit(original, target).predict_weights(original)


def write(events: Events) -> list[str]:
    with uproot.recreate("events.root", compression=uproot.LZ4(1)) as file:
        for label, name in enumerate(("background", "signal")):
            table = events.X.assign(w=events.w)[events.y == label]
            tree = file.mktree(name, dict(table.dtypes))
            for start in range(0, len(table), 50_000):
                tree.extend({column: table[column].to_numpy()[start : start + 50_000] for column in table})
    return list(events.X)


def in_rdataframe(events: Events) -> Job:
    write(events)
    model = small_model()

    def job() -> object:
        import ROOT

        ROOT.EnableImplicitMT()
        frames = (ROOT.RDataFrame(name, "events.root") for name in ("signal", "background"))
        varied = (frame.Vary("met", "ROOT::RVecF{0.95f * met, 1.05f * met}", ["down", "up"]) for frame in frames)
        signal, background = (model.define(frame, "score") for frame in varied)
        return significance.evaluate_rdataframe(signal, background, "score", weight="w")

    return job


def in_factory(options: str, events: Events) -> Job:
    names = write(events)

    def job() -> None:
        tmva.load()
        import ROOT

        ROOT.EnableImplicitMT()
        ROOT.TMVA.MsgLogger.InhibitOutput()
        with ROOT.TFile.Open("events.root") as file:
            loader = ROOT.hepboost.DataLoader("dataset")
            for name in names:
                loader.AddVariable(name)
            loader.AddSignalTree(file["signal"])
            loader.AddBackgroundTree(file["background"])
            loader.SetWeightExpression("w")
            if options:
                loader.AddVariationColumn("scale", "met", "met*1.05", "met*0.95")
            factory = ROOT.TMVA.Factory("job", "Silent:!DrawProgressBar:AnalysisType=Classification")
            factory.BookMethod(loader, "SABDT", "model", options)
            factory.TrainAllMethods()
            factory.TestAllMethods()
            factory.EvaluateAllMethods()

    return job


FLAT: dict[str, Any] = {"uniform_features": ["mass"], "uniform_label": 0}
JOBS: dict[str, Callable[[Events], Job]] = {
    "BDTClassifier": partial(fit, hepboost.BDTClassifier()),
    "Folded BDTClassifier": lambda events: partial(
        hepboost.Folded(hepboost.BDTClassifier()).fit, events.X, events.y, events.w, event_id=events.event_id
    ),
    "SABDTClassifier, auto": partial(fit, hepboost.SABDTClassifier(), varied=True),
    "StableBDTClassifier, fixed": partial(
        fit, hepboost.StableBDTClassifier(yield_strength=1, pair_strength=3), varied=True
    ),
    "StableBDTClassifier, auto": partial(fit, hepboost.StableBDTClassifier(), varied=True),
    "FlatnessClassifier, auto": partial(fit, uniform.FlatnessClassifier(**FLAT)),
    "uBoostClassifier": partial(fit, uniform.uBoostClassifier(**FLAT)),
    "GBReweighter": partial(reweighting, reweight.GBReweighter()),
    "Reweighter": partial(reweighting, reweight.Reweighter()),
    "predict_proba": lambda events: partial(small_model().predict_proba, events.X),
    "significance.evaluate": lambda events: partial(
        significance.evaluate, small_model(), events.X, events.y, events.w, [events.variation("JES", 0.05)]
    ),
    "uniform.assess": lambda events: partial(
        uniform.assess, events.X["met"], events.X["mass"], events.y, events.w, uniform_label=0
    ),
    "RDataFrame: define and evaluate": in_rdataframe,
    "Factory: SABDT": partial(in_factory, ""),
    "Factory: StableBDT, fixed": partial(in_factory, "BoostType=Stable:YieldStrength=1:PairStrength=3"),
}


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def measure(name: str, size: int) -> tuple[float, float]:
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # TMVA prints its evaluation even when silent.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        job = JOBS[name](make_events(size))
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present use.
        return harness.timed(job, repeats=1)[0], peak_megabytes()


def cells(name: str, sizes: list[int], patience: float) -> Iterator[str]:
    seconds = 0.0
    for size in sizes:
        if seconds > patience:
            yield "not run"
            continue
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, megabytes = pool.submit(measure, name, size).result()
        yield f"{seconds:.3g} s, {megabytes:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[10_000, 1_000_000, 10_000_000])
    parser.add_argument("--only", default="", metavar="REGEX", help="run the jobs whose names match")
    parser.add_argument("--patience", type=float, default=np.inf, help="seconds, after which a job grows no further")
    options = parser.parse_args()
    names = [name for name in JOBS if re.search(options.only, name)]
    rows = ([name, *cells(name, options.events, options.patience)] for name in names)
    harness.print_table(["Job", *(f"{size:,} events" for size in options.events)], rows)


if __name__ == "__main__":
    main()
