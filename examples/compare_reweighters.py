"""Compare no weights, bins, a classifier's odds and the two BDT reweighters, on held-out events.

    python examples/compare_reweighters.py
    python examples/compare_reweighters.py mc.root data.root --features pt eta nTracks --selection "pt > 20"

Prints the Kolmogorov-Smirnov distances and the feature importances, and draws the ROC curves and the closure.
"""

import argparse
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import train_test_split

from hepboost.datasets import make_events
from hepboost.io import read
from hepboost.reweight import BinsReweighter, ClassifierReweighter, GBReweighter, Reweighter, closure_report

type Sample = tuple[pd.DataFrame, Any]


def generated() -> tuple[Sample, Sample]:
    """The "data" have more pile-up, and harder jets and leptons, than the "simulation"."""
    simulation = make_events(60_000, seed=1)
    data = make_events(60_000, seed=2).shifted("pileup", 0.08).shifted("LES", 0.05).shifted("JES", 0.08)
    features = ["mass", "lep1_pt", "lep_isolation", "dijet_pt", "met", "n_vertices"]
    return (simulation.X[features], simulation.w), (data.X[features], data.w)


def from_file(path: str, weight: str | None, options: argparse.Namespace) -> Sample:
    table = read(path, options.features + ([weight] if weight else []), selection=options.selection)
    return table[options.features], table[weight] if weight else pd.Series(1.0, table.index)


def compare(simulation: Sample, data: Sample, output: Path) -> None:
    original, test_original, original_weight, test_original_weight = train_test_split(
        *simulation, test_size=0.5, random_state=0
    )
    target, test_target, target_weight, test_target_weight = train_test_split(*data, test_size=0.5, random_state=0)
    trees = {
        "classifier": ClassifierReweighter(),
        "BDT": GBReweighter(n_estimators=200, max_depth=4, learning_rate=0.1),
        "automatic": Reweighter(),
    }
    for reweighter in trees.values():
        reweighter.fit(original, target, original_weight, target_weight)
    importances = pd.DataFrame({name: one.feature_importances_ for name, one in trees.items()}, original.columns)
    strongest = importances.automatic.nlargest(2).index.tolist()
    bins = BinsReweighter(n_bins=60, n_neighs=1).fit(original[strongest], target, original_weight, target_weight)

    reports = {
        name: closure_report(reweighter, test_original, test_target, test_original_weight, test_target_weight)
        for name, reweighter in {"bins": bins, **trees}.items()
    }
    last = reports["automatic"]
    distances = {"no weights": last.features.ks_before} | {name: one.features.ks_after for name, one in reports.items()}
    print(f"KS distances (bins use {' and '.join(strongest)})", pd.DataFrame(distances).round(4), sep="\n", end="\n\n")
    print("Feature importances", importances.round(3), "", last, sep="\n")

    ax = last.classifier_before.plot(label="no weights")
    for name, report in reports.items():
        report.classifier_after.plot(ax, name)
    output.mkdir(parents=True, exist_ok=True)
    plt.savefig(output / "roc.png")
    last.plot().savefig(output / "closure.png")
    print(f"\nThe plots are in {output}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("original", nargs="?", help="the simulation: a ROOT, CSV or Parquet file")
    parser.add_argument("target", nargs="?", help="the data")
    parser.add_argument("--features", nargs="+", metavar="COLUMN")
    parser.add_argument("--selection", help="a cut on both files")
    parser.add_argument("--original-weight", metavar="COLUMN")
    parser.add_argument("--target-weight", metavar="COLUMN")
    parser.add_argument("--output", type=Path, default=Path("reweighting"), help="the folder for the plots")
    options = parser.parse_args()
    if options.original is None:
        compare(*generated(), options.output)
    elif options.target is None or not options.features:
        parser.error("give two files and --features, or nothing for generated events")
    else:
        simulation = from_file(options.original, options.original_weight, options)
        compare(simulation, from_file(options.target, options.target_weight, options), options.output)


if __name__ == "__main__":
    main()
