"""The simple ways to blunt a systematic uncertainty, around any scikit-learn classifier."""

from collections.abc import Iterable
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from hepboost._validation import (
    Columns,
    Matrix,
    Table,
    as_features,
    check_class_totals,
    column_keys,
    column_names,
    column_positions,
    match_features,
)
from hepboost.significance._arrays import scores_of
from hepboost.variation import Sample, Variation, as_variations


def balanced(is_signal: NDArray[np.bool_], weights: NDArray[np.float64] | None) -> NDArray[np.float64]:
    """Weights with a mean of 1, and the same total for both classes."""
    weights = np.ones(len(is_signal)) if weights is None else weights
    return weights * (len(weights) / 2 / np.bincount(is_signal, weights))[is_signal.astype(int)]


class Baseline(BaseEstimator):
    """A classifier that takes variations, and matches features by name."""

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        variations: Iterable[Variation] | None = None,
        *,
        event_id: ArrayLike | None = None,
    ) -> Self:
        """Train, with the same weight for both classes. Variations for evaluation only are passed over."""
        nominal = Sample(X, y, sample_weight, event_id)
        check_class_totals(nominal.is_signal, nominal.weights, nominal.classes)
        self._fit(nominal, [source for source in as_variations(variations) if not source.evaluation_only])
        self.classes_, self.n_features_in_, self._names = nominal.classes, len(column_keys(X)), column_names(X)
        return self

    def decision_function(self, X: Table) -> NDArray[np.float64]:
        """A score that is high for signal."""
        check_is_fitted(self, "classes_")
        return self._score(match_features(X, self._names, self.n_features_in_, type(self).__name__))

    def _fit(self, nominal: Sample, sources: list[Variation]) -> None:
        raise NotImplementedError

    def _score(self, features: Matrix) -> np.ndarray:
        raise NotImplementedError


class Pooled(Baseline):
    """Trains `estimator` on the nominal and all the varied samples together."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _fit(self, nominal: Sample, sources: list[Variation]) -> None:
        varied = [events for source in sources for events in source.apply(nominal)]
        features = np.concatenate([as_features(nominal.X), *(as_features(events.X) for events in varied)])
        is_signal = np.concatenate([nominal.is_signal, *(events.is_signal for events in varied)])
        own_weights = np.ones(len(nominal)) if nominal.weights is None else nominal.weights
        weights = balanced(is_signal, np.concatenate([own_weights, *(events.weights for events in varied)]))
        self.estimator_ = clone(self.estimator).fit(features, is_signal.astype(int), sample_weight=weights)

    def _score(self, features: Matrix) -> np.ndarray:
        return scores_of(self.estimator_, features, None, "X")


class WithoutAffectedFeatures(Baseline):
    """Trains `estimator` on the features that no variation moves. The others are then in `dropped_`.

    An unpaired sample does not show which those are, and `drop` must list them.
    """

    def __init__(self, estimator: Any, drop: Columns | None = None) -> None:
        self.estimator = estimator
        self.drop = drop

    def _fit(self, nominal: Sample, sources: list[Variation]) -> None:
        keys, features = column_keys(nominal.X), as_features(nominal.X)
        is_dropped = np.zeros(len(keys), bool)
        if self.drop is not None:
            is_dropped[column_positions(keys, self.drop)] = True
        else:
            for source in sources:
                is_dropped |= _moved_features(source, nominal, features)
        if is_dropped.all():
            raise ValueError("the variations move every feature, so none is left to train on")
        self._kept, self.dropped_ = ~is_dropped, list(compress(keys, is_dropped))
        weights = balanced(nominal.is_signal, nominal.weights)
        self.estimator_ = clone(self.estimator)
        self.estimator_.fit(features[:, self._kept], nominal.is_signal.astype(int), sample_weight=weights)

    def _score(self, features: Matrix) -> np.ndarray:
        return scores_of(self.estimator_, features[:, self._kept], None, "X")


def _moved_features(source: Variation, nominal: Sample, features: Matrix) -> NDArray[np.bool_]:
    moved = np.zeros(features.shape[1], bool)
    for shift in source.shifts(nominal):
        if shift.nominal_rows is not None and (shift.nominal_rows < 0).all():
            raise ValueError(f"variation {source.name!r} is unpaired, so list the features that it moves in drop=[...]")
        events = shift.apply(nominal)
        is_paired = events.nominal_rows >= 0
        varied, own = as_features(events.X)[is_paired], features[events.nominal_rows[is_paired]]
        moved |= ~np.isclose(varied, own, rtol=1e-6, atol=0, equal_nan=True).all(axis=0)  # Beyond float32's rounding.
    return moved
