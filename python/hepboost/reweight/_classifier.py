"""Reweighting by a classifier's odds."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from hepboost import BDTClassifier, _core
from hepboost._validation import Matrix
from hepboost.reweight._base import SingleReweighter
from hepboost.reweight._boosting import multiplier_model
from hepboost.reweight._samples import Floats, Samples, effective_size

_LEAST_PROBABILITY = 1e-9


def _weight_argument(classifier: Any) -> str | None:
    if isinstance(classifier, Pipeline):
        name, last_step = classifier.steps[-1]
        return (inner := _weight_argument(last_step)) and f"{name}__{inner}"
    inner_classifier = getattr(classifier, "estimator", None)
    if has_fit_parameter(classifier, "sample_weight") or has_fit_parameter(inner_classifier, "sample_weight"):
        return "sample_weight"
    return None


def fit_to_separate(classifier: Any, samples: Samples) -> Any:
    """Train a scikit-learn classifier to tell the target from the original."""
    X, y, weights = samples.as_classes()
    if argument := _weight_argument(classifier):
        return classifier.fit(X, y, **{argument: weights})
    if any(np.ptp(weights) for weights in samples.weights):
        raise TypeError(f"the events have weights, but {type(classifier).__name__}.fit takes no sample_weight")
    return classifier.fit(X, y)  # Unequal classes only scale the odds.


def _default_classifier(samples: Samples, n_jobs: int | None) -> BDTClassifier:
    """Overtraining costs a classifier's odds far more than its ROC curve, so this one is held back.

    Early stopping would leave large odds too small. Instead its size follows the samples', and the leaves' values come
    mostly from other events than those that chose the splits.
    """
    size = min(map(effective_size, samples.weights))
    events = len(samples.original) + len(samples.target)
    return BDTClassifier(
        n_estimators=min(math.ceil(1.2 * size**0.5), 300),
        max_depth=3 if size < 20_000 else 4,
        min_samples_leaf=100,
        reg_lambda=10,
        split_sample=min(max(events // 10, 200), 65_536),
        n_jobs=n_jobs,
    )


class ClassifierReweighter(SingleReweighter):
    """The odds p / (1 − p) of a classifier that is trained to tell the target from the original.

    Parameters
    ----------
    classifier
        Any scikit-learn classifier with `predict_proba`, which is cloned. The default is a `BDTClassifier` whose
        size follows the samples'. Only with a `BDTClassifier` can the reweighter be saved to a model file.
    n_jobs
        Threads; every core by default.
    """

    classifier_: Any
    _cap_: float
    _scale_: float

    def __init__(self, classifier: Any = None, *, n_jobs: int | None = None) -> None:
        self.classifier = classifier
        self.n_jobs = n_jobs

    def _learn(self, samples: Samples) -> None:
        classifier = _default_classifier(samples, self.n_jobs) if self.classifier is None else clone(self.classifier)
        if not hasattr(classifier, "predict_proba"):
            raise TypeError(f"{type(classifier).__name__} has no predict_proba, and so gives no odds")
        fit_to_separate(classifier, samples)
        if hasattr(classifier, "feature_importances_"):
            self.feature_importances_ = classifier.feature_importances_
        if isinstance(classifier, BDTClassifier):
            self.model_ = multiplier_model(samples.names, classifier.model_.forests[0])
        else:
            self.classifier_, self._cap_, self._scale_ = classifier, np.inf, 1.0

    def _multipliers(self, events: Matrix) -> Floats:
        if not hasattr(self, "classifier_"):
            return super()._multipliers(events)
        if not len(events):
            return np.empty(0)
        probabilities = np.maximum(self.classifier_.predict_proba(events), _LEAST_PROBABILITY, dtype=np.float64)
        return self._scale_ * np.minimum(probabilities[:, 1] / probabilities[:, 0], self._cap_)

    def _limit(self, cap: float, scale: float) -> None:
        if hasattr(self, "classifier_"):
            self._cap_, self._scale_ = min(self._cap_, cap / self._scale_), self._scale_ * scale
        else:
            super()._limit(cap, scale)

    def _model_to_save(self) -> _core.Model:
        if hasattr(self, "classifier_"):
            raise TypeError(
                f"a reweighter that wraps {type(self.classifier_).__name__} cannot be saved as a model file, which "
                "holds only hepboost's own trees. Use pickle, or a hepboost.BDTClassifier."
            )
        return super()._model_to_save()
