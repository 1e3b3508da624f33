"""What all reweighters share: their input, the cap on a multiplier, and the normalisation."""

import zlib
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from hepboost import _core
from hepboost._validation import Matrix, Table, as_weights, check_total, match_features, thread_count
from hepboost.model import SavedModel
from hepboost.reweight._coverage import reachable_part
from hepboost.reweight._samples import Floats, Samples, as_table, read_samples


def cap_and_scale(multipliers: Floats, weights: Floats) -> tuple[float, float]:
    """A cap on raw multipliers, and the factor on the capped ones that keeps the total of `weights`.

    As in truncated importance sampling, no one of n events may be raised above 1/√n of the total. Nor is the cap
    above the largest multiplier given, so that other events cannot get a larger one than these.
    """
    limit = max(len(weights) ** 0.5, 2.0)
    cap, sizes = float(multipliers.max()), np.abs(weights) / np.abs(weights).sum()
    for _ in range(100):  # Each cap lowers the mean, and so what the next one allows.
        capped = np.minimum(multipliers, cap)
        mean = np.einsum("i,i", capped, sizes)
        # A light event may have a larger multiplier, as it is its share that matters.
        large = np.flatnonzero(capped > limit * mean)
        allowed = limit * mean / np.minimum(len(sizes) * sizes[large], 1)
        too_large = capped[large] > 1.001 * allowed
        if not too_large.any():
            break
        cap = float(allowed[too_large].min())
    total = np.einsum("i,i", np.minimum(multipliers, cap), weights)
    check_total(total, len(weights), "the reweighted original")
    return cap, float(weights.sum() / total)


def fingerprint(events: Matrix) -> int:
    """Recognises a sample by its first events."""
    with np.errstate(over="ignore"):
        return zlib.crc32(events[:1000].astype(np.float32).tobytes())


def times_weights(multipliers: Floats, original_weight: ArrayLike | None) -> Floats:
    weights = as_weights(original_weight, len(multipliers), "original_weight")
    return multipliers if weights is None else multipliers * weights


class BaseReweighter(BaseEstimator):
    """The features of a fitted reweighter."""

    n_features_in_: int
    _fingerprint_: int

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _remember(self, samples: Samples) -> Self:
        self.n_features_in_ = len(samples.names)
        if samples.has_names:
            self.feature_names_in_ = np.array(samples.names, object)
        self._fingerprint_ = fingerprint(samples.original)
        return self

    def _features(self, original: Table) -> Matrix:
        check_is_fitted(self, "n_features_in_")
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        return match_features(as_table(original), names, self.n_features_in_, type(self).__name__)


class SingleReweighter(BaseReweighter, SavedModel):
    """A reweighter with one rule for all events."""

    n_jobs: int | None

    def fit(
        self,
        original: Table,
        target: Table,
        original_weight: ArrayLike | None = None,
        target_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn the multipliers that give `original` the distribution of `target`, and keep its total weight.

        Weights may have either sign. The target's columns are matched by name, and its other columns are passed over.
        """
        samples = reachable_part(read_samples(original, target, original_weight, target_weight))
        fitted = clone(self)._fit(samples)  # A fit that fails leaves the last one in place.
        self._forget()
        self.__dict__.update({name: value for name, value in vars(fitted).items() if name.endswith("_")})
        return self

    def predict_multipliers(self, original: Table) -> Floats:
        """The factor on each event's weight. It does not depend on the other events that are given."""
        return self._multipliers(self._features(original))

    def predict_weights(self, original: Table, original_weight: ArrayLike | None = None) -> Floats:
        """The new weights: each event's multiplier times its `original_weight`."""
        return times_weights(self.predict_multipliers(original), original_weight)

    def _fit(self, samples: Samples) -> Self:
        self._learn(samples)
        self._limit(*cap_and_scale(self._multipliers(samples.original), samples.original_weight))
        return self._remember(samples)

    def _learn(self, samples: Samples) -> None:
        """Set `model_`, whose multipliers may have any normalisation."""
        raise NotImplementedError

    def _multipliers(self, events: Matrix) -> Floats:
        return self.model_.score(events, _core.Output.prediction, thread_count(self.n_jobs))

    def _limit(self, cap: float, scale: float) -> None:
        """Turn each multiplier m into `scale * min(m, cap)`."""
        self.model_ = _core.limited_multipliers(self.model_, cap, scale)
