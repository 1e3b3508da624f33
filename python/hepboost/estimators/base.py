"""What every estimator with a fitted `model_` shares: its features, and scoring."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from hepboost import _core
from hepboost._validation import Table, thread_count
from hepboost.model import SavedModel

type Scores = NDArray[np.float64]


def model_features(names: Sequence[str] | None, count: int) -> list[str]:
    """The names that a model gives its features: x0, x1 and so on where they had none."""
    return [f"x{index}" for index in range(count)] if names is None else list(names)


class ModelEstimator(SavedModel, BaseEstimator):
    """An estimator that scores with its `model_`."""

    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _adopt(self, model: _core.Model, *, named: bool) -> None:
        """Become fitted. `named` tells whether the model's features have the user's names."""
        self.model_ = model
        self.n_features_in_ = len(model.features)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(model.features, object)

    def _staged_scores(self, X: Table) -> Iterator[Scores]:
        """The sum of the first tree, of the first two, and so on."""
        features = self._features(X)
        (forest,) = self.model_.forests
        names, threads = self.model_.features, thread_count(self.n_jobs)
        scores = np.full(len(features), forest.bias)
        for tree in forest.trees:
            stage = _core.Model.from_forest(names, _core.Forest([tree]), _core.Link.identity)
            scores = scores + stage.score(features, _core.Output.raw, threads)
            yield scores


class ForestClassifier(ClassifierMixin, ModelEstimator):
    """A classifier whose trees sum to the log-odds of signal, which is the second of `classes_`."""

    classes_: NDArray[Any]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def decision_function(self, X: Table) -> Scores:
        """The log-odds of signal."""
        return self._model_output(X, _core.Output.raw)

    def predict_proba(self, X: Table) -> Scores:
        """The probabilities of background and of signal, as two columns."""
        return self._model_output(X, _core.Output.probabilities)

    def predict(self, X: Table) -> NDArray[Any]:
        """The more probable class."""
        return self._classify(self.decision_function(X))

    def staged_decision_function(self, X: Table) -> Iterator[Scores]:
        """`decision_function` after each tree."""
        return self._staged_scores(X)

    def staged_predict_proba(self, X: Table) -> Iterator[Scores]:
        """`predict_proba` after each tree."""
        from scipy.special import expit

        return (expit(np.column_stack([-scores, scores])) for scores in self._staged_scores(X))

    def staged_predict(self, X: Table) -> Iterator[NDArray[Any]]:
        """`predict` after each tree."""
        return map(self._classify, self._staged_scores(X))

    def _classify(self, scores: Scores) -> NDArray[Any]:
        return self.classes_.take(scores > 0)
