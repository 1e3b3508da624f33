"""Training and judging on one sample, with each event scored by a model that never saw it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from hepboost._progress import track
from hepboost._validation import Table, check_class_totals, check_number
from hepboost.folding import Folded, fold_of
from hepboost.significance._arrays import count_yields, groups_in
from hepboost.significance._formulas import B_REG
from hepboost.significance._result import MIN_EFFECTIVE_EVENTS, Significance
from hepboost.significance._yields import Yields, ladder
from hepboost.study._baselines import balanced
from hepboost.study._bootstrap import N_DRAWS
from hepboost.study._comparison import Comparison
from hepboost.variation import Sample, Variation, as_variations

_QUANTILE_STEP = 1.015


class QuantileYields(Yields):
    """Yields whose cuts are quantiles of each fold's scores, and so cannot be applied to a score."""


def cross_validate(
    estimators: Mapping[str, Any],
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    variations: Iterable[Variation] | None = None,
    *,
    event_id: ArrayLike | None = None,
    expected_yields: Mapping[str, float] | None = None,
    b_reg: float = B_REG,
    min_effective_events: float = MIN_EFFECTIVE_EVENTS,
    n_folds: int = 4,
    n_draws: int = N_DRAWS,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Train unfitted classifiers in the same folds, and compare them on the yields summed over the test folds.

    An estimator whose `fit` takes no `variations` gets labels 0 and 1, and the same weight for both classes. The
    folds' scores may differ in scale, so a cut here is a quantile: at 0.9, each fold keeps its top 10% of events.
    The estimators and the bootstrap run through joblib. The other arguments are those of `evaluate`.
    """
    nominal, sources = Sample(X, y, sample_weight, event_id), as_variations(variations)
    check_class_totals(nominal.is_signal, nominal.weights, nominal.classes)
    check_number("n_draws", n_draws, 2, whole=True)
    if event_id is None:
        for source in sources:
            source.shifts(nominal)  # Refuses a sample with ids, which the row numbers below would seem to match.
        nominal = replace(nominal, event_id=np.arange(len(nominal)))

    jobs = (
        delayed(_held_out_yields)(Folded(_aware_of(estimator, expected_yields), n_folds, seed=seed), nominal, sources)
        for estimator in estimators.values()
    )
    done = track(Parallel(n_jobs, return_as="generator")(jobs), "Cross-validating", total=len(estimators))
    results = {
        name: Significance(yields.scaled_to(expected_yields), b_reg, min_effective_events)
        for name, yields in zip(estimators, done, strict=True)
    }
    return Comparison(results, n_draws, seed=seed, n_jobs=n_jobs)


def _aware_of(estimator: Any, expected_yields: Mapping[str, float] | None) -> Any:
    """A copy that tunes itself for the yields by which it will be judged, unless its user chose others."""
    copy = clone(estimator)
    is_open = copy.get_params().get("expected_yields", {}) is None
    return copy.set_params(expected_yields=expected_yields) if is_open else copy


def _held_out_yields(folded: Folded, nominal: Sample, sources: list[Variation]) -> Yields:
    ids = nominal.ids
    assert ids is not None
    if has_fit_parameter(folded.estimator, "variations"):
        folded.fit(nominal.X, nominal.y, nominal.weights, sources, event_id=ids)
    else:
        folded.fit(nominal.X, nominal.is_signal.astype(int), balanced(nominal.is_signal, nominal.weights), event_id=ids)
    quantiles = 1 - ladder(len(nominal), _QUANTILE_STEP) / len(nominal)
    groups = groups_in(nominal)

    def cuts_at_quantiles(scores: np.ndarray, _: np.ndarray) -> np.ndarray:
        return np.sort(scores)[(quantiles * len(scores)).astype(int)]

    def test_fold(fold: int) -> Yields:
        def is_in_fold(event_id: ArrayLike) -> Any:
            return fold_of(event_id, folded.n_folds, folded.seed) == fold

        rows = np.flatnonzero(is_in_fold(ids))
        varied = [source.take(rows, nominal, is_in_fold) for source in sources]
        return count_yields(folded.estimators_[fold], nominal.take(rows), varied, groups[rows], cuts_at_quantiles)

    total = reduce(add, map(test_fold, range(folded.n_folds)))
    return replace(QuantileYields(**vars(total)), cuts=np.insert(quantiles, 0, -np.inf)).thinned()
