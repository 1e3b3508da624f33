"""SABDT through the TMVA Factory: against the stock BDT, and with one two-sided source against none."""

import argparse
import contextlib
import tempfile
import time
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from typing import Any, NamedTuple

import harness
import ROOT

import hepboost.tmva


class Job(NamedTuple):
    training: float  # TMVA's own TrainingTime
    whole: float  # from booking to evaluation
    auc: float


def run(names: list[str], method: str, options: str, varied: int = 0) -> Job:
    """One job on the files in the working directory, in which a source scales the first `varied` features."""
    with ROOT.TFile.Open("signal.root") as signal, ROOT.TFile.Open("background.root") as background:
        loader: Any = (ROOT.hepboost if varied else ROOT.TMVA).DataLoader("dataset")
        for name in names:
            loader.AddVariable(name)
        for name in names[:varied]:
            loader.AddVariationColumn("scale", name, f"{name}*1.05", f"{name}*0.95")
        loader.AddSignalTree(signal["events"])
        loader.AddBackgroundTree(background["events"])
        loader.PrepareTrainingAndTestTree("", "SplitMode=Random")
        factory = ROOT.TMVA.Factory("job", "Silent:!DrawProgressBar:AnalysisType=Classification")
        start = time.perf_counter()
        factory.BookMethod(loader, method, "model", options)
        factory.TrainAllMethods()
        factory.TestAllMethods()
        factory.EvaluateAllMethods()
        whole = time.perf_counter() - start
        training = ET.parse("dataset/weights/job_model.weights.xml").findall(".//Info[@name='TrainingTime']")[0]
        return Job(float(training.attrib["value"]), whole, factory.GetROCIntegral(loader, "model"))


def rows(names: list[str], options: argparse.Namespace) -> Iterator[list[object]]:
    """Each job, and how many times as long as SABDT without variations its training and the whole job take."""
    for boost in ("AdaBoost", "Grad:Shrinkage=0.1"):
        settings = f"NTrees={options.trees}:MaxDepth=3:BoostType={boost}"
        own = run(names, "SABDT", settings)

        def row(label: str, job: Job, boost: str = boost, own: Job = own) -> list[object]:
            return [boost, label, *job, job.training / own.training, job.whole / own.whole]

        yield row("SABDT", own)
        if boost == "AdaBoost":
            varied = max(len(names) // 4, 1)
            penalised = run(names, "SABDT", f"{settings}:LambdaCut=0.01:LambdaBoost=2", varied)
            yield row(f"SABDT, a source on {varied} features", penalised)
        if not options.no_stock:
            yield row("stock BDT", run(names, "BDT", settings))


def main() -> None:
    parser = harness.parser(__doc__, events=200_000)
    parser.add_argument("--trees", type=int, default=200)
    parser.add_argument("--no-stock", action="store_true", help="leave out the stock BDT, which takes most of the time")
    options = parser.parse_args()
    X, y = harness.events(options)
    names = [f"x{index}" for index in range(X.shape[1])]
    hepboost.tmva.load()
    ROOT.TMVA.MsgLogger.InhibitOutput()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for label, sample in enumerate(("background", "signal")):
            ROOT.RDF.FromNumpy(dict(zip(names, X[y == label].T.copy(), strict=True))).Snapshot(
                "events", f"{sample}.root"
            )
        ROOT.EnableImplicitMT(options.threads)
        print(f"{len(y) // 2:,} training and as many test events, {len(names)} features, {options.threads} threads\n")
        header = ["BoostType", "Method", "Training (s)", "Whole job (s)", "AUC", "Training, ratio", "Whole job, ratio"]
        harness.print_table(header, rows(names, options))


if __name__ == "__main__":
    main()
