"""The settings and the steps of a fit that all boosted estimators share. The boosting itself is the engine's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost import _core
from hepboost._progress import progress_bar
from hepboost._validation import (
    Table,
    check_choice,
    check_class_totals,
    check_number,
    column_names,
    encode_labels,
    features_per_node,
    match_features,
    seed_of,
    thread_count,
)
from hepboost.estimators.base import ForestClassifier, ModelEstimator, model_features
from hepboost.estimators.events import add_variations, bin_features, hold_out
from hepboost.estimators.losses import CustomLoss, Metric, derivative_hook, metric_hook
from hepboost.variation import Sample, Variation

type EvalSet = Sample | tuple[Any, ...] | list[tuple[Any, ...]]

GRADIENT = _core.BoostSettings.defaults(_core.Method.gradient)
_MOST_TREES = 1_000_000


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_settings[T](cls: type[T]) -> type[T]:
    """Turn the annotated attributes, inherited ones included, into the constructor's keywords."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


@with_settings
class Booster(ModelEstimator):
    """An estimator that the engine's `train` fits. A setting of None means the method's default."""

    n_estimators: int = GRADIENT.trees
    learning_rate: float | None = None
    max_depth: int = GRADIENT.tree.max_depth
    min_samples_leaf: int | None = None
    min_child_weight: float | None = None
    min_node_fraction: float | None = None
    subsample: float | None = None
    bootstrap: bool = False
    max_features: int | float | Literal["sqrt", "log2"] | None = None
    poisson_features: bool = False
    max_bins: int = _core.Binning.default_bins
    split_sample: int | None = None
    early_stopping_rounds: int | None = None
    validation_fraction: float = 0.1
    eval_metric: Metric | None = None
    random_state: int | np.random.Generator | np.random.RandomState | None = None
    n_jobs: int | None = None
    verbose: bool | None = None

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        event_id: ArrayLike | None = None,
        eval_set: EvalSet | None = None,
    ) -> Self:
        """Train. Weights may be negative, and NaN in X means absent.

        `eval_set` is `(X, y)` or `(X, y, sample_weight)`. Without it, early stopping holds out events, by their
        `event_id` if that is given.
        """
        return self._fit(Sample(X, y, sample_weight, event_id), eval_set)

    def _method_settings(self, nominal: Sample) -> _core.BoostSettings:
        """The method's defaults, changed by the settings that are particular to it."""
        raise NotImplementedError

    def _targets(self, sample: Sample, nominal: Sample) -> NDArray[Any]:
        """The checked targets of `sample`, which is `nominal` or the validation sample."""
        raise NotImplementedError

    def _custom_loss(self) -> CustomLoss | None:
        loss = getattr(self, "loss", None)
        return loss if callable(loss) else None

    def _apply(self, name: str, target: object, field: str, low: float, high: float = math.inf, **kind: bool) -> None:
        """Check the setting `name` and copy it to the engine's `field`, unless it is None."""
        if (value := getattr(self, name)) is not None:
            check_number(name, value, low, high, **kind)
            setattr(target, field, int(value) if kind.get("whole") else float(value))

    def _settings(self, nominal: Sample) -> _core.BoostSettings:
        settings = self._method_settings(nominal)
        tree = settings.tree
        check_number("max_depth", self.max_depth, 1, _core.TreeSettings.deepest, whole=True)
        check_number("validation_fraction", self.validation_fraction, 0, 0.9, above=True)
        tree.max_depth = int(self.max_depth)
        self._apply("n_estimators", settings, "trees", 1, _MOST_TREES, whole=True)
        self._apply("learning_rate", settings, "learning_rate", 0, above=True)
        self._apply("min_node_fraction", settings, "min_node_fraction", 0, 0.5)
        self._apply("early_stopping_rounds", settings, "early_stopping_rounds", 1, _MOST_TREES, whole=True)
        self._apply("min_samples_leaf", tree, "min_leaf_events", 1, whole=True)
        self._apply("min_child_weight", tree, "min_leaf_weight", 0)
        self._apply("subsample", tree, "row_fraction", 0, math.inf if self.bootstrap else 1, above=True)
        self._apply("split_sample", tree, "split_sample", 0, 2**62, whole=True)
        for name, field in (("bootstrap", "with_replacement"), ("poisson_features", "poisson_features")):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}")
            setattr(tree, field, bool(value))
        tree.seed = seed_of(self.random_state)
        return settings

    def _fit(
        self, nominal: Sample, eval_set: EvalSet | None, variations: Variation | Iterable[Variation] | None = None
    ) -> Self:
        """Nothing of the estimator changes before the training has succeeded."""
        pool = _core.ThreadPool(thread_count(self.n_jobs))
        table = bin_features(nominal.X, self.max_bins, pool)
        names = column_names(nominal.X)
        targets = self._targets(nominal, nominal)
        settings = self._settings(nominal)
        settings.tree.features_per_node = features_per_node(self.max_features, table.features)
        # The engine's scores are float32, so a regression is trained about the targets' mean.
        offset = 0.0 if targets.dtype == bool else float(np.average(targets, weights=nominal.weights))
        events = _training_set(table, targets, nominal.weights, offset)
        add_variations(events, variations, nominal, pool)

        validation = None
        if eval_set is not None:
            held_out = _as_sample(eval_set)
            held_out_table = _core.BinnedTable(table.binning, len(held_out))
            held_out_table.append(match_features(held_out.X, names, table.features, type(self).__name__), pool)
            held_out_targets, held_out_weights = self._targets(held_out, nominal), held_out.weights
            validation = _training_set(held_out_table, held_out_targets, held_out_weights, offset)
        elif self.early_stopping_rounds is not None:
            groups = (~targets, targets) if targets.dtype == bool else (np.ones(len(targets), bool),)
            rows = hold_out(self.validation_fraction, settings.tree.seed, map(np.flatnonzero, groups), nominal.ids)
            others = np.delete(np.arange(len(targets), dtype=np.uint32), rows)
            events, validation = events.take(others), events.take(rows)
            targets, held_out_targets = targets[others], targets[rows]
            held_out_weights = None if nominal.weights is None else nominal.weights[rows]
        del table

        hooks: dict[str, Any] = {"validation": validation}
        if validation is not None and self.eval_metric is not None:
            if not callable(self.eval_metric):
                raise ValueError(f"eval_metric must be a function of (y, scores, weights), not {self.eval_metric!r}")
            hooks["validation_loss"] = metric_hook(
                self.eval_metric, held_out_targets.astype(float), held_out_weights, offset
            )
        if loss := self._custom_loss():
            if validation is not None and self.eval_metric is None:
                raise ValueError("validating a loss of your own needs its value: give eval_metric")
            hooks["adjust_derivatives"] = derivative_hook(loss, np.asarray(targets, float), offset)
        if (initial_score := getattr(self, "initial_score", None)) is not None:
            check_number("initial_score", initial_score, -math.inf)
            hooks["initial_score"] = initial_score - offset

        with progress_bar(type(self).__name__, self.verbose) as report:
            result = _core.train(events, settings, pool, progress=report, **hooks)
            report(1)
        result.forest.bias += offset
        self._adopt(_model(result, settings, model_features(names, events.table.features)), named=names is not None)
        self._record(result, nominal)
        return self

    def _record(self, result: _core.TrainingResult, nominal: Sample) -> None:
        """Set the fitted attributes beside the model."""
        self.n_estimators_ = len(result.forest)
        self.feature_importances_ = np.array(result.importances)
        self.validation_losses_ = np.array(result.validation_losses)


@with_settings
class BoostedClassifier(ForestClassifier, Booster):
    """A Booster of two classes."""

    signal_to_background: float | Literal["auto"] | None = "auto"
    negative_weights: Literal["inverse_boost", "as_they_are", "ignore"] = "inverse_boost"

    def _targets(self, sample: Sample, nominal: Sample) -> NDArray[np.bool_]:
        if sample is nominal:
            is_signal = nominal.is_signal
        else:
            is_signal = encode_labels(sample.y, nominal.classes, len(sample), "y of eval_set")
        weights = sample.weights
        if weights is not None and self.negative_weights == "ignore":
            weights = np.maximum(weights, 0)
        check_class_totals(is_signal, weights, nominal.classes, "" if sample is nominal else " of eval_set")
        return is_signal

    def _settings(self, nominal: Sample) -> _core.BoostSettings:
        settings = super()._settings(nominal)
        check_choice("negative_weights", self.negative_weights, _core.NegativeWeights.__members__)
        settings.negative_weights = _core.NegativeWeights[self.negative_weights]
        if isinstance(self.signal_to_background, str):
            check_choice("signal_to_background", self.signal_to_background, ["auto"])
        else:
            settings.signal_to_background = None
            self._apply("signal_to_background", settings, "signal_to_background", 0, above=True)
        return settings

    def _record(self, result: _core.TrainingResult, nominal: Sample) -> None:
        super()._record(result, nominal)
        self.classes_ = nominal.classes


def _training_set(
    table: _core.BinnedTable, targets: NDArray[Any], weights: NDArray[np.float64] | None, offset: float
) -> _core.TrainingSet:
    return _core.TrainingSet(table, (targets - offset if offset else targets).astype(np.float32), weights)


def _as_sample(eval_set: EvalSet) -> Sample:
    match eval_set:
        case Sample():
            return eval_set
        case [Sample() | tuple() as only]:  # As XGBoost takes it.
            return _as_sample(only)
        case [X, y, *weights] if len(weights) <= 1 and not isinstance(X, tuple):
            return Sample(X, y, *weights)
    raise ValueError("eval_set must be one sample: (X, y) or (X, y, sample_weight)")


def _model(result: _core.TrainingResult, settings: _core.BoostSettings, features: list[str]) -> _core.Model:
    link = _core.Link.identity if settings.loss == _core.Loss.squared else _core.Link.logistic
    votes = {_core.Method.ada_boost: _core.Votes.yes_no, _core.Method.real_ada_boost: _core.Votes.purity}
    return _core.Model.from_forest(
        features,
        result.forest,
        link,
        votes=votes.get(settings.method, _core.Votes.none),
        tree_weights=result.tree_weights,
    )
