"""The main job from start to end: ROOT trees, training in the TMVA Factory, and AAMS from RDataFrame."""

import contextlib
import sys
from itertools import permutations
from pathlib import Path
from typing import Any

import cyclopts
import uproot

import hepboost
from hepboost import tmva
from hepboost._atomic import atomic_write
from hepboost.datasets import Events, make_events, read_higgsml
from hepboost.significance import Significance, evaluate_rdataframe
from hepboost.study import Comparison

METHODS = {
    "BDT": "NTrees=400:AdaBoostBeta=0.2:LambdaCut=0:LambdaBoost=0",
    "saBDT": "NTrees=400:AdaBoostBeta=0.2",
    "StableBDT": "BoostType=Stable",
}
_CLASSES = {"Signal": 1, "Background": 0}
_DATASET = "dataset"


def demo(
    *, data: Path | None = None, jes: float | None = None, events: int = 40_000, output: Path = Path("demo_output")
) -> None:
    """Train a plain BDT, saBDT and StableBDT in the TMVA Factory, and compare their AAMS.

    Parameters
    ----------
    data
        The CSV file of the ATLAS Higgs machine learning challenge, whole or an excerpt, in place of generated events.
    jes
        The relative uncertainty of the jet energy scale: by default 0.2 with --data, and otherwise 0.05.
    events
        The number of events to generate.
    output
        The folder for the trees, the weight files and the plot.
    """
    from hepboost._plotting import save

    if jes is None:
        jes = 0.05 if data is None else 0.2
    sample = make_events(events) if data is None else read_higgsml(data)
    output.mkdir(parents=True, exist_ok=True)
    halves = [output.resolve() / f"half{half}.root" for half in (0, 1)]

    _step(f"Writing {len(sample):,} events, and copies with the jet energy scale moved by ±{100 * jes:g}%")
    write_trees(sample, jes, halves)
    weight_files = []
    for number, (training, test) in enumerate(permutations(halves), start=1):
        _step(f"Training {', '.join(METHODS)} in the TMVA Factory, on half {number} of 2")
        weight_files.append(train(training, test, list(sample.X)))
    _step("Evaluating with RDataFrame, each half with the other's models")
    comparison = Comparison(evaluate(halves, weight_files))

    ax = comparison.plot()
    ax.set_title(f"{'HiggsML' if data else 'Generated events'}, jet energy scale ±{100 * jes:g}%", loc="left")
    save(ax, output / "aams.png")
    print(f"\n{comparison}\n")
    print("aams           on events that had no part in the training or in the choice of the cut")
    print("p_fluctuation  the probability that the gain over the plain BDT is a fluctuation")
    print("paper_maximum  the largest AAMS over all cuts, which is biased high")
    print("sigma_b_max    the largest systematic uncertainty of the background over all cuts")
    print("cut            the best cut on the response; -inf where none beats keeping every event")
    print(f"\nThe plot is {output / 'aams.png'}, and the weight files are in {output / _DATASET / 'weights'}")


def write_trees(sample: Events, jes: float, paths: list[Path]) -> None:
    """A file for each half of the events, with a tree for each class and direction, such as "Background_up"."""
    for half, (path, nominal) in enumerate(zip(paths, sample.split(), strict=True)):
        copies = {"": nominal, "_up": nominal.shifted("JES", jes), "_down": nominal.shifted("JES", -jes)}
        with atomic_write(path) as scratch, uproot.recreate(scratch, compression=None) as file:
            for suffix, copy in copies.items():
                # split() scales each half to the full yields, but here the two are added.
                table = copy.X.assign(weight=copy.w / 2, event=copy.event_id, half=half)
                for name, label in _CLASSES.items():
                    tree = file.mktree(f"{name}{suffix}", dict(table.dtypes))
                    tree.extend({column: values.to_numpy() for column, values in table[copy.y == label].items()})


def train(training: Path, test: Path, features: list[str]) -> dict[str, Path]:
    """Train each method, and return its weight file."""
    tmva.load()
    import ROOT

    job = training.stem
    with contextlib.chdir(training.parent), ROOT.TFile.Open(training.name) as own, ROOT.TFile.Open(test.name) as other:
        options = f"Silent:AnalysisType=Classification:DrawProgressBar={sys.stderr.isatty()}"
        factory = ROOT.TMVA.Factory(job, options)
        loader = ROOT.hepboost.DataLoader(_DATASET)
        for feature in features:
            loader.AddVariable(feature)
        loader.SetEventId("event")
        for name in _CLASSES:
            loader.AddTree(own[name], name, 1.0, ROOT.TCut(), "Training")
            loader.AddTree(other[name], name, 1.0, ROOT.TCut(), "Test")
            loader.SetWeightExpression("weight", name)
            loader.AddVariationTrees("JES", name, own[f"{name}_up"], own[f"{name}_down"])
        loader.PrepareTrainingAndTestTree("", "")
        for name, settings in METHODS.items():
            factory.BookMethod(loader, "SABDT", name, f"{settings}:NThreads=0")
        factory.TrainAllMethods()
    return {name: training.parent / _DATASET / "weights" / f"{job}_{name}.weights.xml" for name in METHODS}


def evaluate(halves: list[Path], weight_files: list[dict[str, Path]]) -> dict[str, Significance]:
    """Score each event with the models of the other half, in one event loop over each tree."""
    import ROOT

    models = [{name: hepboost.load(path) for name, path in files.items()} for files in weight_files]

    def scored(tree: str) -> Any:
        frame = ROOT.RDataFrame(tree, [str(path) for path in halves])
        for name in METHODS:
            for half, trained in enumerate(models):
                frame = trained[name].define(frame, f"{name}{half}")
            frame = frame.Define(name, f"half == 0 ? {name}1 : {name}0")
        return frame

    return evaluate_rdataframe(
        scored("Signal"),
        scored("Background"),
        list(METHODS),
        weight="weight",
        event_id="event",
        varied_background={"JES": (scored("Background_up"), scored("Background_down"))},
    )


def _step(text: str) -> None:
    print(f"{text} ...", file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        cyclopts.run(demo)
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"error: {error}")
