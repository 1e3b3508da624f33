"""The study of Alef and von Toerne on the HiggsML file: their table 1 and their three figures."""

import sys
from pathlib import Path
from typing import Any

import cyclopts
import joblib
import pandas as pd

from hepboost import BDTClassifier, SABDTClassifier, StableBDTClassifier
from hepboost._atomic import atomic_write
from hepboost._optional import require
from hepboost.datasets import Events, read_higgsml
from hepboost.study import AdversarialNetwork, Comparison, Pooled, WithoutAffectedFeatures, cross_validate, scan

TABLE_SIZES = (0.2, 0.1, 0.03, 0.01)
# Each range starts with the paper's best value, and reaches the values at which the penalty acts.
LAMBDA_CUTS = (0, 0.001, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
LAMBDA_GRID = {"lambda_cut": (0, 0.001, 0.3, 1, 3), "lambda_boost": (0, 2, 1e4, 1e5)}
ADVERSARY_STRENGTHS = (10, 100, 1000)


def reproduce(
    data: Path,
    /,
    *,
    jes: float = 0.01,
    output: Path = Path("study_output"),
    trees: int | None = None,
    network_steps: int = 800,
    folds: int = 4,
    draws: int = 500,
    jobs: int = 1,
) -> None:
    """Reproduce table 1 and the three figures of Alef and von Toerne's paper.

    Parameters
    ----------
    data
        The CSV file of the ATLAS Higgs machine learning challenge, whole or an excerpt, plain or gzipped.
    jes
        The relative uncertainty of the jet energy scale in the figures. The table has 20%, 10%, 3% and 1%.
    output
        The folder for the figures, and for the numbers as CSV files.
    trees
        The number of trees in each BDT, in place of its default.
    network_steps
        The number of training steps of each network.
    folds
        The number of folds of the cross-validation.
    draws
        The number of bootstrap draws.
    jobs
        The number of processes.
    """
    from hepboost._plotting import save

    require("optax", "adversary")
    events = read_higgsml(data)
    sample = _sample(events, jes)
    options: dict[str, Any] = {"event_id": events.event_id, "n_folds": folds, "n_draws": draws}
    settings: dict[str, Any] = {} if trees is None else {"n_estimators": trees}
    output.mkdir(parents=True, exist_ok=True)

    def report(name: str, title: str, shown: object, table: pd.DataFrame, index: bool = True) -> None:
        print(f"\n{title}\n{shown}", flush=True)
        with atomic_write(output / f"{name}.csv") as scratch:
            table.to_csv(scratch, index=index)

    with joblib.parallel_config(n_jobs=jobs):
        comparisons = {}
        for size in dict.fromkeys((*TABLE_SIZES, jes)):
            comparisons[size] = cross_validate(_bdts(settings), *_sample(events, size), **options)
            table = pd.concat({key: each.table for key, each in comparisons.items()}, names=["jes", "method"])
            report("table1", f"Table 1, jet energy scale ±{100 * size:g}%", comparisons[size], table)

        sabdt = SABDTClassifier(lambda_boost=0, **settings)
        for number, grid in ((1, {"lambda_cut": LAMBDA_CUTS}), (2, LAMBDA_GRID)):
            result = scan(sabdt, grid, *sample, **options)
            report(f"figure{number}", f"Figure {number}", result, result.table, index=False)
            save(result.plot(), output / f"figure{number}.png")

        network = AdversarialNetwork(n_steps=network_steps)
        networks = scan(network, {"strength": (0, *ADVERSARY_STRENGTHS)}, *sample, **options).comparison
        report("networks", "Networks, of which figure 3 shows the best with an adversary", networks, networks.table)
        plain, *opposed = networks.results.values()
        results = {name: comparisons[jes][name] for name in ("BDT", "saBDT", "StableBDT")}
        final = Comparison(results | {"ANN": plain, "AdvANN": max(opposed, key=lambda each: each.aams)}, draws)
    report("figure3", "Figure 3", final, final.table)
    ax = final.plot()
    ax.set_xlabel("Cut, as a quantile of the score")
    save(ax, output / "figure3.png")
    print(f"\nThe figures and the numbers are in {output}")


def _sample(events: Events, jes: float) -> tuple[Any, Any, Any, Any]:
    return events.X, events.y, events.w, [events.variation("JES", jes)]


def _bdts(settings: dict[str, Any]) -> dict[str, Any]:
    gradient = BDTClassifier(max_depth=4, **settings)
    return {
        "BDT": SABDTClassifier(lambda_cut=0, lambda_boost=0, **settings),
        "saBDT": SABDTClassifier(**settings),
        "StableBDT": StableBDTClassifier(**settings),
        "Pooled": Pooled(gradient),
        "Features dropped": WithoutAffectedFeatures(gradient),
    }


if __name__ == "__main__":
    try:
        cyclopts.run(reproduce)
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"error: {error}")
