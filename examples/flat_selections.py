"""Compare AdaBoost with the uniform classifiers, on held-out events.

    python examples/flat_selections.py mass           background along mass, where AdaBoost makes a false peak
    python examples/flat_selections.py flight-time    signal along flight time
    python examples/flat_selections.py dalitz         signal over a Dalitz plot
    python examples/flat_selections.py dalitz --data dalitz.root --flat-in M2AB M2AC --label labels

Prints each classifier's AUC and non-uniformity, and draws its efficiency and the trade-off between the two.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from hepboost import BDTClassifier, uniform
from hepboost.datasets import make_events
from hepboost.io import read

STRENGTHS = (0, 0.3, 1, 3, 10, 30)
MOST_CORRELATION = 0.1


@dataclass(frozen=True)
class Case:
    X: pd.DataFrame
    y: Any
    flat_in: list[str]
    flat_for: int


def generated(name: str, count: int) -> Case:
    if name == "mass":
        events = make_events(count)
        return Case(events.X, events.y, ["mass"], 0)
    if name == "flight-time":
        return Case(*uniform.make_flight_time_events(count), ["flight_time"], 1)
    return Case(*uniform.make_dalitz_events(count), ["m2_ab", "m2_ac"], 1)


def uncorrelated_features(case: Case, features: list[str]) -> list[str]:
    correlations = case.X[case.y == case.flat_for].corr("spearman").loc[features, case.flat_in].abs().max(axis=1)
    return correlations.index[correlations < MOST_CORRELATION].tolist()


def draw(case: Case, scores: dict[str, Any], output: Path) -> None:
    """One panel for each classifier."""
    rows = case.y == case.flat_for
    plots: dict[str, Any] = {"efficiency": uniform.plot_efficiency, "shapes": uniform.plot_shapes}
    if len(case.flat_in) > 1:
        plots = {"efficiency": uniform.plot_efficiency_map}
    for name, plot in plots.items():
        figure, axes = plt.subplots(1, len(scores), figsize=(6 * len(scores), 5), layout="constrained")
        for ax, (title, values) in zip(axes, scores.items(), strict=True):
            plot(values[rows], case.X.loc[rows, case.flat_in[:2]], ax=ax).set_title(title)
        figure.savefig(output / f"{name}.png")


def compare(case: Case, output: Path) -> None:
    X, X_test, y, y_test = train_test_split(case.X, case.y, test_size=0.5, random_state=0)
    train, test = replace(case, X=X, y=y), replace(case, X=X_test, y=y_test)
    features = [name for name in X if name not in case.flat_in]
    flatness = uniform.FlatnessClassifier(case.flat_in, case.flat_for)
    models = {"AdaBoost": BDTClassifier(loss="adaboost").fit(X[features], y)}
    if 0 < len(kept := uncorrelated_features(train, features)) < len(features):
        models["Correlated features dropped"] = BDTClassifier(loss="adaboost").fit(X[kept], y)
    models["uBoost"] = uniform.uBoostClassifier(case.flat_in, case.flat_for).fit(X, y)
    models["Flatness loss"] = flatness.fit(X, y)

    def assess(model: Any) -> uniform.Assessment:
        scores = model.decision_function(X_test)
        return uniform.assess(scores, X_test[case.flat_in], y_test, uniform_label=case.flat_for)

    curves = {name: [assess(model)] for name, model in models.items()}
    for name, (assessment,) in curves.items():
        print(f"{name:28} {assessment}")
    curves["Flatness loss, fixed strengths"] = [
        assess(clone(flatness).set_params(strength=strength).fit(X, y)) for strength in STRENGTHS
    ]
    output.mkdir(parents=True, exist_ok=True)
    uniform.plot_tradeoff(curves)
    plt.savefig(output / "tradeoff.png")
    draw(test, {name: model.decision_function(X_test) for name, model in models.items()}, output)
    print(f"The flatness loss chose a strength of {flatness.strength_:g}. The plots are in {output}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=["mass", "flight-time", "dalitz"])
    parser.add_argument("--events", type=int, default=60_000, help="the number of generated events")
    parser.add_argument("--data", metavar="FILE", help="a ROOT, CSV or Parquet file, whose other columns are features")
    parser.add_argument("--flat-in", nargs="+", metavar="COLUMN", help="the variables in --data")
    parser.add_argument("--label", default="label", metavar="COLUMN", help="1 for signal and 0 for background")
    parser.add_argument("--output", type=Path, default=Path("uniformity"), help="the folder for the plots")
    options = parser.parse_args()
    case = generated(options.case, options.events)
    if options.data is not None:
        if not options.flat_in:
            parser.error("--data needs --flat-in")
        X, y = read(options.data), read(options.data, [options.label])[options.label].to_numpy(int)
        case = Case(X.drop(columns=options.label, errors="ignore"), y, options.flat_in, case.flat_for)
    compare(case, options.output)


if __name__ == "__main__":
    main()
