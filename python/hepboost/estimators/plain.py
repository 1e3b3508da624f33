"""Boosted decision trees without systematic uncertainties."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from hepboost import _core
from hepboost._validation import Table, as_column, as_numbers, check_choice, check_total
from hepboost.estimators.adaboost import ADA_BOOST, METHODS, Criterion, ada_boost_settings
from hepboost.estimators.base import Scores
from hepboost.estimators.boosting import GRADIENT, BoostedClassifier, Booster, with_settings
from hepboost.estimators.losses import CustomLoss
from hepboost.variation import Sample

_GRADIENT_LOSSES = {"log_loss": _core.Loss.log, "exponential": _core.Loss.exponential, "tmva_grad": _core.Loss.log}


@with_settings
class BDTClassifier(BoostedClassifier):
    """Boosted decision trees that separate signal, the greater label, from background.

    A setting of None means the default of the chosen loss.

    Parameters
    ----------
    loss
        "log_loss" or "exponential" (AdaLoss) for gradient boosting; "adaboost", "real_adaboost" or "tmva_grad" for
        TMVA's three kinds of boosting; or a function `(y, scores) -> (gradient, curvature)` without weights.
    n_estimators, learning_rate, max_depth
        The number of trees, the factor on each (AdaBoost's β), and their depth.
    min_samples_leaf, min_child_weight, min_node_fraction
        A leaf's least number of events, summed curvature (weight, for AdaBoost) and share of the sample.
    reg_lambda
        Gradient boosting's L2 penalty on leaves. Like min_child_weight, it refers to weights of mean size 1.
    subsample, bootstrap
        The share of the events that each tree draws, and whether it draws with replacement.
    max_features, poisson_features
        The number or share of the features that each node draws, or "sqrt", and whether that number fluctuates.
    max_bins
        Quantile bins per feature, at most 256.
    split_sample
        On large samples, splits are searched on about this many events. 0 uses all.
    signal_to_background
        The ratio to which the classes' weights are scaled. None leaves them, and "auto" follows the loss.
    negative_weights, criterion, purity_limit
        TMVA's NegWeightTreatment, SeparationType and NodePurityLimit.
    initial_score
        Gradient boosting's start, in place of the log-odds of the training sample.
    early_stopping_rounds, validation_fraction, eval_metric
        Stop after this many trees without a lower loss, or a lower `eval_metric(y, scores, weights)`, on `eval_set`
        or else on this share of the events.
    random_state, n_jobs, verbose
        The seed (None means 0), the threads (None means all), and whether to show a progress bar (None: if long).
    """

    loss: Literal["log_loss", "exponential", "adaboost", "real_adaboost", "tmva_grad"] | CustomLoss = "log_loss"
    reg_lambda: float | None = None
    initial_score: float | None = None
    criterion: Criterion | None = None
    purity_limit: float | None = None

    def _method_settings(self, nominal: Sample) -> _core.BoostSettings:
        loss = "log_loss" if callable(self.loss) else self.loss
        check_choice("loss", loss, [*_GRADIENT_LOSSES, *METHODS])
        for name in ("reg_lambda", "initial_score") if loss in METHODS else ("criterion", "purity_limit"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} has no meaning with loss={self.loss!r}")
        if loss in METHODS:
            return ada_boost_settings(loss, self.criterion, self.purity_limit)
        settings = _core.BoostSettings.defaults(_core.Method.gradient)
        settings.loss = _GRADIENT_LOSSES[loss]
        if loss == "tmva_grad":  # TMVA's limits on leaves and its class weights are the same for every kind.
            settings.tmva_gradient = True
            settings.tree.l2, settings.tree.min_leaf_events = 0, ADA_BOOST.tree.min_leaf_events
            settings.min_node_fraction = ADA_BOOST.min_node_fraction
            settings.signal_to_background = ADA_BOOST.signal_to_background
        self._apply("reg_lambda", settings.tree, "l2", 0)
        return settings


@with_settings
class BDTRegressor(RegressorMixin, Booster):
    """Gradient-boosted regression trees.

    `loss` is "squared_error", or a function `(y, predictions) -> (gradient, curvature)` without weights. The other
    settings are those of BDTClassifier.
    """

    loss: Literal["squared_error"] | CustomLoss = "squared_error"
    learning_rate: float | None = GRADIENT.learning_rate
    reg_lambda: float | None = None
    initial_score: float | None = None

    def predict(self, X: Table) -> Scores:
        """The regressed value."""
        return self._model_output(X, _core.Output.raw)

    def staged_predict(self, X: Table) -> Iterator[Scores]:
        """`predict` after each tree."""
        return self._staged_scores(X)

    def _targets(self, sample: Sample, nominal: Sample) -> NDArray[np.float64]:
        count, what = len(sample), "the sample" if sample is nominal else "eval_set"
        targets = as_numbers(as_column(sample.y, count), count, "y")
        if sample is nominal and count == 1:
            raise ValueError("a regression needs more than one sample, but X has 1 event")
        check_total(count if sample.weights is None else sample.weights.sum(), count, what)
        return targets

    def _method_settings(self, nominal: Sample) -> _core.BoostSettings:
        if not callable(self.loss):
            check_choice("loss", self.loss, ["squared_error"])
        settings = _core.BoostSettings.defaults(_core.Method.gradient)
        settings.loss = _core.Loss.squared
        self._apply("reg_lambda", settings.tree, "l2", 0)
        return settings
