"""Classifiers side by side on one sample."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hepboost._progress import track
from hepboost._validation import Table, check_choice
from hepboost.significance import Significance, evaluate
from hepboost.significance._arrays import Scorer
from hepboost.significance._result import Against
from hepboost.study._bootstrap import N_DRAWS, bootstrap
from hepboost.variation import Variation, as_variations

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = {
    "aams": "{:.2f}".format,
    "error": "± {:.2f}".format,
    "p_fluctuation": "{:.1%}".format,
    "paper_maximum": "{:.2f}".format,
    "sigma_b_max": "{:.1f}".format,
    "cut": "{:.3g}".format,
}


class Comparison:
    """Significances of several classifiers on the same events, with bootstrap errors. The first is the baseline.

    Attributes
    ----------
    table
        A row for each classifier. `p_fluctuation` is the probability that its gain over the baseline is one.
    results
        Each classifier's `Significance`, which `comparison[name]` also gives.
    bootstrap
        The draws, to compare any other pair.
    """

    def __init__(
        self, results: Mapping[str, Significance], n_draws: int = N_DRAWS, *, seed: int = 0, n_jobs: int | None = None
    ) -> None:
        self.bootstrap = bootstrap(results, n_draws, seed=seed, n_jobs=n_jobs)
        self.results = dict(results)
        baseline, *others = results

        def column(name: str) -> list[float]:
            return [getattr(result, name) for result in results.values()]

        self.table = pd.DataFrame(
            {
                "aams": column("aams"),
                "error": self.bootstrap.errors.to_numpy(),
                "p_fluctuation": [np.nan, *(self.bootstrap.p_fluctuation(name, baseline) for name in others)],
                **{name: column(name) for name in ("paper_maximum", "sigma_b_max", "cut")},
            },
            index=list(results),
        )

    def __getitem__(self, name: str) -> Significance:
        check_choice("classifier", name, self.results)
        return self.results[name]

    def __repr__(self) -> str:
        return self.table.to_string(formatters=_FORMATS, na_rep="")

    def _repr_html_(self) -> str:
        return self.table.to_html(formatters=_FORMATS, na_rep="")

    def plot(self, ax: Axes | None = None, *, against: Against = "cut") -> Axes:
        """Draw each AAMS against the cut, or against an efficiency where the scores have different scales."""
        from hepboost._plotting import panel

        with panel(ax) as ax:
            for name, result in self.results.items():
                figure = f"{result.aams:.2f} ± {self.table['error'][name]:.2f}"
                result.plot(ax, label=f"{name}: {figure}", against=against)
            # The legend gets a band of its own above the curves.
            highest = max(result.curve["smoothed_aams"].max() for result in self.results.values())
            ax.set_ylim(0, highest * (1.2 + 0.12 * np.ceil(len(self.results) / 2)) or 1)
            ax.legend(loc="upper left", ncols=2, columnspacing=1)
        return ax


def compare(
    scorers: Mapping[str, Scorer],
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    variations: Iterable[Variation] | None = None,
    *,
    n_draws: int = N_DRAWS,
    seed: int = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> Comparison:
    """Compare fitted classifiers of any library, or functions, on test events. `options` go to `evaluate`."""
    listed = as_variations(variations)
    results = {
        name: evaluate(scorer, X, y, sample_weight, listed, **options)
        for name, scorer in track(scorers.items(), "Evaluating")
    }
    return Comparison(results, n_draws, seed=seed, n_jobs=n_jobs)
