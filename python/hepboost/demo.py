"""The main job from start to end: ROOT trees, training in the TMVA Factory, and AAMS from RDataFrame."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import cyclopts
import uproot

from hepboost import model, tmva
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
_JOB, _DATASET = "demo", "dataset"


def demo(
    *, data: Path | None = None, jes: float | None = None, events: int = 80_000, output: Path = Path("demo_output")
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
    trees = output.resolve() / "events.root"

    _step(f"Writing {len(sample):,} events, and copies with the jet energy scale moved by ±{100 * jes:g}%")
    write_trees(sample, jes, trees)
    _step(f"Training {', '.join(METHODS)} on half of them in the TMVA Factory")
    weight_files = train(trees, list(sample.X))
    _step("Evaluating on the other half with RDataFrame")
    comparison = Comparison(evaluate(trees, weight_files))

    ax = comparison.plot()
    ax.set_title(f"{'HiggsML' if data else 'Generated events'}, jet energy scale ±{100 * jes:g}%", loc="left")
    save(ax, output / "aams.png")
    print(f"\n{comparison}\n")
    print("aams           on events that had no part in the training or in the choice of the cut")
    print("p_fluctuation  the probability that the gain over the plain BDT is a fluctuation")
    print("paper_maximum  the largest AAMS over all cuts, which is biased high")
    print(f"\nThe plot is {output / 'aams.png'}, and the weight files are in {output / _DATASET / 'weights'}")


def write_trees(sample: Events, jes: float, path: Path) -> None:
    """A tree for each half, class and direction, such as "train_Signal" and "test_Background_up"."""
    with atomic_write(path) as scratch, uproot.recreate(scratch, compression=None) as file:
        for half, nominal in zip(("train", "test"), sample.split(), strict=True):
            copies = {"": nominal, "_up": nominal.shifted("JES", jes), "_down": nominal.shifted("JES", -jes)}
            for suffix, copy in copies.items():
                table = copy.X.assign(weight=copy.w, event=copy.event_id)
                for name, label in _CLASSES.items():
                    tree = file.mktree(f"{half}_{name}{suffix}", dict(table.dtypes))
                    tree.extend({column: values.to_numpy() for column, values in table[copy.y == label].items()})


def train(trees: Path, features: list[str]) -> dict[str, Path]:
    """Train each method, and return its weight file."""
    tmva.load()
    import ROOT

    with contextlib.chdir(trees.parent), ROOT.TFile.Open(trees.name) as file:
        options = f"Silent:AnalysisType=Classification:DrawProgressBar={sys.stderr.isatty()}"
        factory = ROOT.TMVA.Factory(_JOB, options)
        loader = ROOT.hepboost.DataLoader(_DATASET)
        for feature in features:
            loader.AddVariable(feature)
        loader.SetEventId("event")
        for name in _CLASSES:
            # Each half holds the full expected yield, and `auto` tunes for the sum of all trees.
            loader.AddTree(file[f"train_{name}"], name, 0.5, ROOT.TCut(), "Training")
            loader.AddTree(file[f"test_{name}"], name, 0.5, ROOT.TCut(), "Test")
            loader.SetWeightExpression("weight", name)
            loader.AddVariationTrees("JES", name, file[f"train_{name}_up"], file[f"train_{name}_down"])
        loader.PrepareTrainingAndTestTree("", "")
        for name, settings in METHODS.items():
            factory.BookMethod(loader, "SABDT", name, settings)
        factory.TrainAllMethods()
    return {name: trees.parent / _DATASET / "weights" / f"{_JOB}_{name}.weights.xml" for name in METHODS}


def evaluate(trees: Path, weight_files: dict[str, Path]) -> dict[str, Significance]:
    """Score the test trees with every model, in one event loop over each tree."""
    import ROOT

    def scored(tree: str) -> Any:
        frame = ROOT.RDataFrame(f"test_{tree}", str(trees))
        for name, weight_file in weight_files.items():
            frame = model.define(frame, name, weight_file)
        return frame

    return evaluate_rdataframe(
        scored("Signal"),
        scored("Background"),
        list(weight_files),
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
