"""Folding for samples that may have no event ids."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hepboost._core import Model
from hepboost._validation import Matrix, Table, as_features, count_rows, seed_of
from hepboost.exceptions import CoverageWarning
from hepboost.folding import Folded
from hepboost.model import SavedModel
from hepboost.reweight._base import BaseReweighter, SingleReweighter, times_weights
from hepboost.reweight._coverage import reachable_part
from hepboost.reweight._samples import Floats, as_table, read_samples, weights_or_ones


def _ids_from_values(events: Matrix) -> NDArray[np.uint64]:
    """A hash of each event's values. Equal events are numbered, or a discrete value would fill one fold alone."""
    with np.errstate(over="ignore"):
        hashes = pd.util.hash_pandas_object(pd.DataFrame(events.astype(np.float32)), index=False)
    return hashes.to_numpy() + hashes.groupby(hashes, sort=False).cumcount().to_numpy(np.uint64)


class FoldingReweighter(BaseReweighter, SavedModel):
    """`hepboost.Folded` with optional event ids: each event is reweighted by a copy that did not see it.

    Without ids, an event is recognised by the values of its features, and equal events by their order.

    Parameters
    ----------
    base_reweighter
        The reweighter, which is cloned for each fold.
    n_folds, random_state
        The number of folds, and the seed of the hash that picks an event's fold.
    verbose
        Whether to show a progress bar. None shows one for a long fit.
    """

    def __init__(
        self,
        base_reweighter: SingleReweighter,
        n_folds: int = 2,
        random_state: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.base_reweighter = base_reweighter
        self.n_folds = n_folds
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        original: Table,
        target: Table,
        original_weight: ArrayLike | None = None,
        target_weight: ArrayLike | None = None,
        *,
        event_id: ArrayLike | None = None,
        target_event_id: ArrayLike | None = None,
    ) -> Self:
        """Fit each fold's copy on the other folds.

        `event_id` belongs to the original's events. Without `target_event_id`, the target is folded by row number.
        """
        if not isinstance(self.base_reweighter, SingleReweighter):
            raise TypeError(f"base_reweighter must be a reweighter of hepboost, not {type(self.base_reweighter)}")
        samples = read_samples(original, target, original_weight, target_weight)
        original, target = as_table(original), as_table(target)
        ids = _ids_from_values(as_features(original)) if event_id is None else event_id
        folded = Folded(self.base_reweighter, self.n_folds, seed=seed_of(self.random_state), verbose=self.verbose)
        reachable_part(samples)  # Warns once, in place of every fold.
        with warnings.catch_warnings(action="ignore", category=CoverageWarning):
            folded.fit(
                original,
                target,
                event_id=ids,
                original_weight=original_weight,
                target_weight=target_weight,
                target_event_id=np.arange(count_rows(target)) if target_event_id is None else target_event_id,
            )
        # Each copy keeps the total of the events that it saw, which is not quite the total of those it reweights.
        weights = weights_or_ones(original_weight, count_rows(original), "original_weight")
        scale = weights.sum() / folded.predict_weights(original, weights, event_id=ids).sum()
        for member in folded.estimators_:
            member._limit(np.inf, scale)
        folded._adopt(folded.estimators_)

        self._forget()
        self.folded_, self._has_ids_ = folded, event_id is not None
        for name in ("model_", "feature_importances_"):
            if hasattr(folded, name):
                setattr(self, name, getattr(folded, name))
        return self._remember(samples)

    def predict_multipliers(
        self,
        original: Table,
        vote_function: Callable[[Floats], Any] | None = None,
        *,
        event_id: ArrayLike | None = None,
    ) -> Floats:
        """Each event's multiplier by the copy of its fold.

        For events that were not in the fit, `vote_function` can combine all copies. It gets a row from each.
        """
        events = self._features(original)
        if vote_function is not None:
            return vote_function(np.array([member.predict_multipliers(events) for member in self.folded_.estimators_]))
        if self._has_ids_ != (event_id is not None):
            raise ValueError("give event_id both to fit and to predict, or to neither: it decides an event's fold")
        ids = _ids_from_values(events) if event_id is None else event_id
        return self.folded_.predict_multipliers(events, event_id=ids)

    def predict_weights(
        self,
        original: Table,
        original_weight: ArrayLike | None = None,
        vote_function: Callable[[Floats], Any] | None = None,
        *,
        event_id: ArrayLike | None = None,
    ) -> Floats:
        """The new weights: each event's multiplier times its `original_weight`."""
        return times_weights(self.predict_multipliers(original, vote_function, event_id=event_id), original_weight)

    def _model_to_save(self) -> Model:
        if hasattr(self, "folded_"):
            return self.folded_._model_to_save()
        return super()._model_to_save()
