"""The two samples of a reweighting, read and checked."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost._validation import Matrix, Table, as_features, as_weights, check_total, column_names
from hepboost.estimators.base import model_features

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]


def effective_sample_size(weights: ArrayLike) -> float:
    """(Σw)² / Σw²: the number of unweighted events that would measure a mean as well."""
    values = weights_or_ones(weights, np.size(weights), "weights")
    if not values.any():
        return 0.0
    return effective_size(values / np.abs(values).max())


def effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / np.einsum("i,i", weights, weights))


def weights_or_ones(weights: ArrayLike | None, count: int, what: str) -> Floats:
    checked = as_weights(weights, count, what)
    return np.ones(count) if checked is None else checked


def as_table(X: Table) -> Table:
    """A vector stands for a table of one column without a name."""
    if column_names(X) is None and np.ndim(X) == 1:
        return np.asanyarray(X)[:, None]
    return X


@dataclass(frozen=True)
class Samples:
    """Original and target events with the same columns. The weights of each sample have a mean size of 1."""

    original: Matrix
    target: Matrix
    original_weight: Floats
    target_weight: Floats
    names: list[str]
    has_names: bool

    @property
    def weights(self) -> tuple[Floats, Floats]:
        return self.original_weight, self.target_weight

    def take(self, original: Flags, target: Flags) -> Self:
        for what, weights in ("original", self.original_weight[original]), ("target", self.target_weight[target]):
            check_total(weights.sum(), len(weights), f"a part of the {what} that was set aside")
        return replace(
            self,
            original=self.original[original],
            target=self.target[target],
            original_weight=self.original_weight[original],
            target_weight=self.target_weight[target],
        )

    def halves(self, seed: int) -> tuple[Self, Self]:
        """Two random halves of both samples."""
        rng = np.random.default_rng(seed)
        original, target = (rng.permutation(len(weights)) % 2 == 0 for weights in self.weights)
        return self.take(original, target), self.take(~original, ~target)

    def as_classes(self) -> tuple[Matrix, NDArray[np.int64], Floats]:
        """Features, labels and weights for a classifier: the target is class 1, and the classes weigh the same."""
        counts = [len(self.original), len(self.target)]
        balanced = [weights * (sum(counts) / 2 / weights.sum()) for weights in self.weights]
        events: NDArray[Any] = np.vstack([self.original, self.target])
        return events, np.repeat([0, 1], counts), np.concatenate(balanced)


def _counted(events: Matrix, weights: ArrayLike | None, what: str) -> tuple[Matrix, Floats]:
    values = weights_or_ones(weights, len(events), f"{what}_weight")
    check_total(values.sum(), len(values), f"the {what}")
    if not values.all():  # An event without weight must not count as coverage, or towards a leaf's size.
        events, values = events[values != 0], values[values != 0]
    if len(values) < 2:
        raise ValueError(f"the {what} has a single event with a weight, but a distribution needs more")
    return events, values / np.abs(values).mean()


def read_samples(
    original: Table, target: Table, original_weight: ArrayLike | None, target_weight: ArrayLike | None
) -> Samples:
    """The target's columns are matched to the original's by name where both have names, and otherwise by position."""
    series_name = getattr(original, "name", None)
    names = column_names(original) or ([series_name] if isinstance(series_name, str) else None)
    wanted = column_names(original) if column_names(target) else None
    originals = as_features(as_table(original), what="original")
    targets = as_features(as_table(target), wanted, what="target")
    if originals.shape[1] != targets.shape[1]:
        raise ValueError(f"the original has {originals.shape[1]} features, but the target has {targets.shape[1]}")
    originals, original_weights = _counted(originals, original_weight, "original")
    targets, target_weights = _counted(targets, target_weight, "target")
    labels = model_features(names, originals.shape[1])
    return Samples(originals, targets, original_weights, target_weights, labels, names is not None)
