"""K-fold training, in which each event is scored by the model that never saw it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from hepboost import _core
from hepboost._progress import track
from hepboost._validation import (
    Matrix,
    Table,
    as_event_ids,
    as_weights,
    check_number,
    count_rows,
    take_rows,
    thread_count,
)
from hepboost.estimators.boosting import Booster
from hepboost.estimators.systematics import PenalisedClassifier
from hepboost.model import SavedModel
from hepboost.variation import Sample, Variation, as_variations

type Arguments = tuple[tuple[Any, ...], dict[str, Any]]

MOST_FOLDS = 1000


def fold_of(event_id: ArrayLike, n_folds: int, seed: int = 0) -> NDArray[np.int64]:
    """Each event's fold, from a hash of its 64-bit id. It is the same in C++, and in every release."""
    check_number("n_folds", n_folds, 2, MOST_FOLDS, whole=True)
    check_number("seed", seed, 0, 2**64 - 1, whole=True)
    return _core.fold_of(as_event_ids(event_id, count_rows(event_id)), int(n_folds), int(seed))


def _if_estimator_has[F](method: str) -> Callable[[F], F]:
    return available_if(lambda folded: hasattr(folded.estimator, method))


def _weight_keyword(estimator: Any) -> str:
    """Without metadata routing, a pipeline takes the weights only under the name of a step."""
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    return "sample_weight"


def _fit_fold(estimator: Any, arguments: Arguments) -> Any:
    return estimator.fit(*arguments[0], **arguments[1])


class Folded(SavedModel, MetaEstimatorMixin, BaseEstimator):
    """Trains one copy of a classifier, regressor or reweighter for each fold, on the events of the other folds.

    Parameters
    ----------
    estimator
        Any estimator. Those of hepboost can also be saved, and scored from C++.
    n_folds, seed
        An event's fold is `fold_of(event_id, n_folds, seed)`.
    n_jobs
        The folds that joblib fits at once. By default they take turns, each on the estimator's threads.
    verbose
        Whether to show a progress bar. None shows one for a long fit.
    """

    def __init__(
        self, estimator: Any, n_folds: int = 5, *, seed: int = 0, n_jobs: int | None = None, verbose: bool | None = None
    ) -> None:
        self.estimator = estimator
        self.n_folds = n_folds
        self.seed = seed
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Table,
        y: Any,
        sample_weight: ArrayLike | None = None,
        variations: Variation | Iterable[Variation] | None = None,
        *,
        event_id: ArrayLike,
        **fit_params: Any,
    ) -> Self:
        """Train. Varied copies stay in their event's fold, and `fit_params` go to every fold as they are.

        For a reweighter, X and y are the original and the target, and the keywords are `original_weight`,
        `target_weight` and `target_event_id`. Without the last, every fold learns from the whole target.
        """
        nominal = Sample(X, y, sample_weight, event_id)
        folds = fold_of(as_event_ids(event_id, len(nominal)), self.n_folds, self.seed)
        if folds.size and (folds == folds[0]).all():
            raise ValueError("all events fall in one fold, which leaves nothing to train on: check event_id")
        template = clone(self.estimator)
        if isinstance(template, SavedModel) and hasattr(template, "n_folds"):
            raise TypeError(f"a {type(template).__name__} has folds of its own: give Folded the estimator inside it")
        if isinstance(template, PenalisedClassifier):  # A fold's own weights would understate the yields.
            template.expected_yields = template._yields(nominal)
        sources = as_variations(variations)
        if sources and not has_fit_parameter(template, "variations"):
            raise ValueError(f"{type(template).__name__} takes no variations")

        def arguments(fold: int) -> Arguments:
            rows = np.flatnonzero(folds != fold)
            if hasattr(template, "predict_multipliers"):
                return self._reweighter_arguments(nominal, rows, fold, **fit_params)
            return self._supervised_arguments(nominal, sources, rows, fold, fit_params)

        fits = Parallel(self.n_jobs, prefer="threads", pre_dispatch="n_jobs", return_as="generator")(
            delayed(_fit_fold)(clone(template), arguments(fold)) for fold in range(self.n_folds)
        )
        self._adopt(list(track(fits, "Folds", self.verbose, total=self.n_folds)))
        return self

    def _supervised_arguments(
        self, nominal: Sample, sources: Sequence[Variation], rows: NDArray[np.intp], fold: int, others: dict[str, Any]
    ) -> Arguments:
        if count_rows(nominal.y) != len(nominal):
            raise ValueError(f"y has {count_rows(nominal.y)} events, but X has {len(nominal)}")
        events, keywords = nominal.take(rows), dict(others)
        if events.sample_weight is not None:
            keywords[_weight_keyword(self.estimator)] = events.sample_weight
        if has_fit_parameter(self.estimator, "event_id"):
            keywords["event_id"] = events.event_id
        if sources:
            keywords["variations"] = [
                source.take(rows, nominal, lambda ids: fold_of(ids, self.n_folds, self.seed) != fold)
                for source in sources
            ]
        return (events.X, events.y), keywords

    def _reweighter_arguments(
        self,
        nominal: Sample,
        rows: NDArray[np.intp],
        fold: int,
        *,
        original_weight: ArrayLike | None = None,
        target_weight: ArrayLike | None = None,
        target_event_id: ArrayLike | None = None,
    ) -> Arguments:
        if nominal.sample_weight is not None and original_weight is not None:
            raise ValueError("sample_weight and original_weight mean the same: give one of them")
        weights = (
            nominal.weights if original_weight is None else as_weights(original_weight, len(nominal), "original_weight")
        )
        target = nominal.y
        target_weights = as_weights(target_weight, count_rows(target), "target_weight")
        if target_event_id is not None:
            ids = as_event_ids(target_event_id, count_rows(target), "target_event_id")
            target_rows = np.flatnonzero(fold_of(ids, self.n_folds, self.seed) != fold)
            target, target_weights = take_rows(target, target_rows), take_rows(target_weights, target_rows)
        keywords = {"original_weight": take_rows(weights, rows), "target_weight": target_weights}
        return (take_rows(nominal.X, rows), target), keywords

    def _adopt(self, estimators: list[Any]) -> None:
        if any(
            not np.array_equal(getattr(one, "classes_", ()), getattr(estimators[0], "classes_", ()))
            for one in estimators
        ):
            raise ValueError("a class is missing from the training events of a fold")
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.estimators_ = estimators
        self.seed_ = int(self.seed)
        for name in ("classes_", "n_features_in_", "feature_names_in_"):
            if hasattr(estimators[0], name):
                setattr(self, name, getattr(estimators[0], name))
        if all(hasattr(one, "feature_importances_") for one in estimators):
            self.feature_importances_ = np.mean([one.feature_importances_ for one in estimators], axis=0)
        if all(isinstance(getattr(one, "model_", None), _core.Model) for one in estimators):
            self.model_ = _core.Model.from_folds([one.model_ for one in estimators], self.seed_)

    def _model_to_save(self) -> _core.Model:
        check_is_fitted(self)
        if not hasattr(self, "model_"):
            raise TypeError(f"this {type(self.estimator).__name__} has no hepboost model, so its folds cannot be saved")
        return self.model_

    def _features(self, X: Table) -> Matrix:
        self._model_to_save()
        return self.estimators_[0]._features(X)

    def _out_of_fold(self, method: str, X: Table, event_id: ArrayLike, output: _core.Output | None = None) -> Any:
        """Call `method` of each fold's estimator on its events. For a Booster, that is the model's `output`."""
        check_is_fitted(self, "estimators_")
        first = self.estimators_[0]
        ids = as_event_ids(event_id, count_rows(X))
        if output is not None and isinstance(first, Booster):
            return self.model_.score(first._features(X), output, thread_count(first.n_jobs), ids)
        if not ids.size:
            return getattr(first, method)(X)
        folds = fold_of(ids, len(self.estimators_), self.seed_)
        rows = {fold: np.flatnonzero(folds == fold) for fold in np.flatnonzero(np.bincount(folds))}
        parts = np.concatenate([getattr(self.estimators_[fold], method)(take_rows(X, rows[fold])) for fold in rows])
        result = np.empty_like(parts)
        result[np.concatenate(list(rows.values()))] = parts
        return result

    @_if_estimator_has("decision_function")
    def decision_function(self, X: Table, *, event_id: ArrayLike) -> NDArray[np.float64]:
        """Each event's score by the model of its fold."""
        return self._out_of_fold("decision_function", X, event_id, _core.Output.raw)

    @_if_estimator_has("predict_proba")
    def predict_proba(self, X: Table, *, event_id: ArrayLike) -> NDArray[np.float64]:
        """Each event's class probabilities by the model of its fold."""
        return self._out_of_fold("predict_proba", X, event_id, _core.Output.probabilities)

    @_if_estimator_has("predict")
    def predict(self, X: Table, *, event_id: ArrayLike) -> NDArray[Any]:
        """Each event's class, or regressed value, by the model of its fold."""
        return self._out_of_fold("predict", X, event_id, None if hasattr(self, "classes_") else _core.Output.raw)

    @_if_estimator_has("predict_multipliers")
    def predict_multipliers(self, original: Table, *, event_id: ArrayLike) -> NDArray[np.float64]:
        """Each event's multiplier by the reweighter of its fold."""
        return self._out_of_fold("predict_multipliers", original, event_id)

    @_if_estimator_has("predict_multipliers")
    def predict_weights(
        self, original: Table, original_weight: ArrayLike | None = None, *, event_id: ArrayLike
    ) -> NDArray[np.float64]:
        """The multipliers times the original weights."""
        weights = as_weights(original_weight, count_rows(original), "original_weight")
        multipliers = self._out_of_fold("predict_multipliers", original, event_id)
        return multipliers if weights is None else multipliers * weights
