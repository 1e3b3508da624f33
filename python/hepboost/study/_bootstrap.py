"""Statistical errors of significances, and of the differences between them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from hepboost._progress import track
from hepboost._validation import check_choice, check_number
from hepboost.significance import Significance
from hepboost.significance._working_point import CutFinder
from hepboost.significance._yields import GROUPS

N_DRAWS = 500
_DRAWS_PER_JOB = 250


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """`draws` holds each classifier's AAMS in a column, with a row for each resampling of the events."""

    draws: pd.DataFrame

    @property
    def errors(self) -> pd.Series:
        """The standard error of each AAMS."""
        return self.draws.std()

    def p_fluctuation(self, name: str, baseline: str) -> float:
        """The probability that the gain of `name` over `baseline` is a fluctuation: the share of draws without it."""
        for each in (name, baseline):
            check_choice("classifier", each, self.draws.columns)
        no_gain = self.draws[name] <= self.draws[baseline] * (1 + 1e-9)
        return (int(no_gain.sum()) + 1) / (len(no_gain) + 1)  # Never zero, which finitely many draws cannot show.


def bootstrap(
    results: Mapping[str, Significance], n_draws: int = N_DRAWS, *, seed: int = 0, n_jobs: int | None = None
) -> Bootstrap:
    """Resample the events, each with its varied copies and alike for all classifiers, and choose the cuts anew.

    The classifiers are not trained again. The draws run through joblib, and do not depend on where they run.
    """
    check_number("n_draws", n_draws, 2, whole=True)
    _check_same_events(results)
    multiplicities = np.random.default_rng(seed).multinomial(GROUPS, np.full(GROUPS, 1 / GROUPS), n_draws)
    batches = np.array_split(multiplicities, -(-n_draws // _DRAWS_PER_JOB))
    finders = (CutFinder(result.yields, result.b_reg, result.min_effective_events) for result in results.values())
    jobs = (delayed(_resampled)(finder, batch) for finder in finders for batch in batches)
    done = track(Parallel(n_jobs, return_as="generator")(jobs), "Bootstrap", total=len(results) * len(batches))
    return Bootstrap(pd.DataFrame(np.concatenate(list(done)).reshape(len(results), -1).T, columns=list(results)))


def _resampled(finder: CutFinder, batch: np.ndarray) -> list[float]:
    return [finder.held_out(multiplicities)[0] for multiplicities in batch]


def _check_same_events(results: Mapping[str, Significance]) -> None:
    if not isinstance(results, Mapping) or not all(isinstance(result, Significance) for result in results.values()):
        raise TypeError("results must be a dictionary from names to what hepboost.significance.evaluate returns")
    if not results:
        raise ValueError("there are no classifiers to compare")
    totals = {name: result.yields.passing[:, 0, :, 0] for name, result in results.items()}
    first, expected = next(iter(totals.items()))
    for name, total in totals.items():
        if not np.allclose(total, expected, rtol=1e-5, atol=0):
            raise ValueError(
                f"{first!r} and {name!r} were not evaluated on the same events with the same weights. "
                "If only the order differs, pass event_id to both."
            )
