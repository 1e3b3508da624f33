"""What the uniform classifiers share: their columns, and the regions of their uniform classes."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepboost import _core
from hepboost._validation import (
    Columns,
    Matrix,
    Table,
    as_features,
    check_class_totals,
    column_keys,
    column_names,
    column_positions,
)
from hepboost.estimators.base import ForestClassifier, model_features
from hepboost.estimators.boosting import with_settings
from hepboost.uniform._regions import Bins, Floats, find_regions
from hepboost.uniform.metrics import uniform_sides
from hepboost.variation import Sample

_LARGE_SAMPLE = 300_000  # From about here on, the engine's own sample for splits is small enough.


def limit_overtraining(tree: _core.TreeSettings, count: int, largest_leaf: int) -> None:
    """Trees that memorise events are flat on those alone.

    So leaves are large, and their values come mostly from other events than those that chose the splits.
    """
    tree.min_leaf_events = min(max(count // 20, 1), largest_leaf)
    if count < _LARGE_SAMPLE:
        tree.split_sample = max(count // 5, 200)


@dataclass(frozen=True)
class UniformEvents:
    """Training events as their regions see them. `sides` has True for the signal and False for the background."""

    variables: Floats
    is_signal: NDArray[np.bool_]
    weights: Floats
    sides: list[bool]
    n_bins: Bins
    n_neighbors: int | None

    def take(self, rows: NDArray[np.integer]) -> Self:
        arrays = self.variables[rows], self.is_signal[rows], self.weights[rows]
        return type(self)(*arrays, self.sides, self.n_bins, self.n_neighbors)

    def classes(self) -> list[_core.UniformClass]:
        """The regions to train on. A second grid, offset by half a bin, keeps steps from forming at the edges."""
        classes = []
        for side in self.sides:
            rows = np.flatnonzero(self.is_signal == side).astype(np.uint32)
            weights = self.weights[rows]
            regions = find_regions(self.variables[rows], weights, self.n_bins, self.n_neighbors, offsets=(0, 0.5))
            classes.append(_core.UniformClass(rows, weights, regions.starts, regions.members, regions.homes.ravel()))
        return classes


@with_settings
class UniformClassifier(ForestClassifier):
    """A classifier that trains on some columns of X, and is flat in others."""

    uniform_features: Columns = field(kw_only=False)
    uniform_label: Any = field(kw_only=False)
    train_features: Columns | None = field(default=None, kw_only=False)
    n_bins: Bins = 10
    n_neighbors: int | None = None

    def _train_positions(self, X: Table) -> list[int]:
        keys = column_keys(X)
        if self.uniform_features is None or not (uniform := column_positions(keys, self.uniform_features)):
            raise ValueError("uniform_features must list at least one column")
        if self.train_features is None:
            positions = [position for position in range(len(keys)) if position not in uniform]
        else:
            positions = column_positions(keys, self.train_features)
        if not positions:
            raise ValueError("there is no feature to train on: X needs other columns than uniform_features")
        if len(set(positions)) < len(positions) or len(set(uniform)) < len(uniform):
            raise ValueError("uniform_features and train_features must each list a column only once")
        return positions

    def _train_columns(self, X: Table) -> Any:
        keys = column_keys(X)
        return [keys[position] for position in self._train_positions(X)]

    def _uniform_events(self, nominal: Sample) -> UniformEvents:
        check_class_totals(nominal.is_signal, nominal.weights, nominal.classes)
        weights = np.ones(len(nominal)) if nominal.weights is None else nominal.weights
        sides = uniform_sides(self.uniform_label, nominal.classes)
        variables = as_features(nominal.X, self.uniform_features).astype(np.float32).astype(float)
        return UniformEvents(variables, nominal.is_signal, weights, sides, self.n_bins, self.n_neighbors)

    def _feature_names(self, X: Table) -> list[str]:
        names = model_features(column_names(X), len(column_keys(X)))
        return [names[position] for position in self._train_positions(X)]

    def _adopt_for(self, model: _core.Model, nominal: Sample) -> None:
        self._adopt(model, named=column_names(nominal.X) is not None)
        self._positions_, self._width_ = self._train_positions(nominal.X), len(column_keys(nominal.X))
        self.classes_ = nominal.classes

    def _features(self, X: Table) -> Matrix:
        """Without names to match, X may have the columns that `fit` got, or only those that were trained on."""
        if hasattr(self, "model_") and not (hasattr(self, "feature_names_in_") and column_names(X)):
            X = as_features(X)
            if X.shape[1] == self._width_:
                X = as_features(X, self._positions_)
        return super()._features(X)
