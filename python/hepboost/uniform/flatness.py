"""Gradient boosting with the flatness loss."""

from collections.abc import Callable, Iterable
from dataclasses import field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost import _core
from hepboost._progress import progress_bar
from hepboost._validation import Matrix, Table, as_features, check_choice, check_number, features_per_node, thread_count
from hepboost.estimators.base import model_features
from hepboost.estimators.boosting import BoostedClassifier, with_settings
from hepboost.estimators.events import add_variations, bin_features
from hepboost.estimators.systematics import StableBDTClassifier, Strength
from hepboost.uniform._base import UniformClassifier, UniformEvents, limit_overtraining
from hepboost.uniform._regions import Floats
from hepboost.uniform._strength import FOLDS, USUAL_CANDIDATES, choose_strength, split_folds
from hepboost.uniform.metrics import Assessment
from hepboost.variation import Sample, Variation, as_variations

_LOSSES = {"log_loss": _core.Loss.log, "exponential": _core.Loss.exponential}
_L2_WITHOUT_VARIATIONS = 5  # StableBDT's smooths the score against variations, and would only slow the flattening.

type Singles = NDArray[np.float32]
type Report = Callable[[float], None]


@with_settings
class FlatnessClassifier(UniformClassifier, StableBDTClassifier):
    """Gradient boosting whose efficiency for one class, or both, is flat in some variables at every cut.

    Parameters
    ----------
    uniform_features, uniform_label
        The columns of X to be flat in, and the class that is to be flat, or a list of both.
    train_features
        The columns that the trees may use. None means all but `uniform_features`.
    strength
        The factor on the flatness loss. "auto" takes the best AUC whose cross-validated CvM is within `tolerance`.
        The choice is then in `strength_`, and `tradeoff_` maps each strength that was tried to its `Assessment`.
    tolerance
        The largest acceptable CvM. None means the limit that a flat selection keeps to 95% of the time.
    n_bins, n_neighbors
        The regions: this many bins of equal weight along each variable, or bins with the edges given instead, or
        groups of `n_neighbors` nearest neighbours if that is set.
    loss
        "log_loss", or "exponential" for AdaLoss.
    min_samples_leaf
        None means 5% of the events, up to 100.

    The other settings are those of StableBDTClassifier, whose penalties apply when `fit` gets variations.
    """

    strength: Strength = "auto"
    tolerance: float | None = None
    loss: Literal["log_loss", "exponential"] = "log_loss"
    max_bins: int = _core.Binning.most_bins
    # The held-out loss says nothing of flatness, so it cannot tell when to stop.
    early_stopping_rounds: None = field(default=None, init=False)
    validation_fraction: float = field(default=0.1, init=False)
    eval_metric: None = field(default=None, init=False)

    def fit(  # type: ignore[override]
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        variations: Variation | Iterable[Variation] | None = None,
        *,
        event_id: ArrayLike | None = None,
    ) -> Self:
        """Train. X holds the uniform variables too. Weights may be negative, and NaN in X means absent.

        With `variations`, the model is also stable under them. `event_id` matches separate samples of those, and
        fixes each event's fold for "auto".
        """
        nominal = Sample(X, y, sample_weight, event_id)
        columns, uniform, settings = self._train_columns(X), self._uniform_events(nominal), self._settings(nominal)
        if self.negative_weights == "ignore":
            uniform = replace(uniform, weights=np.maximum(uniform.weights, 0))
        settings.tree.features_per_node = features_per_node(self.max_features, len(columns))
        sources = [variation for variation in as_variations(variations) if not variation.evaluation_only]
        if sources and self.loss != "log_loss":
            raise ValueError(f'variations need loss="log_loss", not {self.loss!r}')
        if not sources:
            settings.method = _core.Method.gradient
            settings.strengths.yield_strength = settings.strengths.pair_strength = 0
            if self.reg_lambda is None:
                settings.tree.l2 = _L2_WITHOUT_VARIATIONS

        pool = _core.ThreadPool(thread_count(self.n_jobs))
        features = as_features(X, columns)
        table = bin_features(features, self.max_bins, pool)
        events = _core.TrainingSet(table, nominal.is_signal.astype(np.float32), nominal.weights)
        add_variations(events, sources, nominal, pool, columns)

        strength, tradeoff, stable = self.strength, dict[float, Assessment](), None
        with progress_bar(type(self).__name__, self.verbose) as report:
            trainer = _Trainer(settings, pool, report, 1 + (FOLDS * USUAL_CANDIDATES if strength == "auto" else 0))
            if isinstance(strength, str):
                if sources and "auto" in (self.yield_strength, self.pair_strength):
                    stable = trainer.train(events, [], 0)  # The search for flatness then keeps these penalties.
                    settings.strengths = stable.strengths
                scorer = trainer.cross_validator(events, features, uniform, nominal.ids)
                strength, tradeoff = choose_strength(uniform, scorer, self.tolerance)
            result = trainer.train(events, uniform.classes(), strength)
            report(1)
        self._adopt_for(_core.Model.from_forest(self._feature_names(X), result.forest, _core.Link.logistic), nominal)
        self._record(stable or result, nominal)
        BoostedClassifier._record(self, result, nominal)
        self.strength_, self.tradeoff_ = float(strength), tradeoff
        return self

    def _method_settings(self, nominal: Sample) -> _core.BoostSettings:
        check_choice("loss", self.loss, _LOSSES)
        if isinstance(self.strength, str):
            check_choice("strength", self.strength, ["auto"])
        else:
            check_number("strength", self.strength, 0, 1e12)
        if self.tolerance is not None:
            check_number("tolerance", self.tolerance, 0, above=True)
        settings = super()._method_settings(nominal)
        settings.loss = _LOSSES[self.loss]
        limit_overtraining(settings.tree, len(nominal), largest_leaf=100)
        return settings


class _Trainer:
    """Runs the fits of one job, of which `expected_fits` fill the progress bar."""

    def __init__(self, settings: _core.BoostSettings, pool: _core.ThreadPool, report: Report, expected_fits: int):
        self._settings, self._pool, self._report, self._expected_fits = settings, pool, report, expected_fits
        self._fits = 0

    def train(
        self, events: _core.TrainingSet, classes: list[_core.UniformClass], strength: float
    ) -> _core.TrainingResult:
        rate = self._settings.learning_rate
        losses = [_core.FlatnessLoss(uniform, strength, rate) for uniform in classes if strength]

        def add_flatness(scores: Singles, weights: Singles, first: Singles, second: Singles) -> None:
            try:
                for loss in losses:
                    loss.add_derivatives(scores, weights, first, second, self._pool)
            finally:
                del scores, weights, first, second  # A traceback would keep these views beyond the engine's memory.

        def report(share_done: float) -> None:
            self._report((self._fits + share_done) / self._expected_fits)

        hook = add_flatness if losses else None
        result = _core.train(events, self._settings, self._pool, progress=report, adjust_derivatives=hook)
        self._fits += 1
        return result

    def cross_validator(
        self, events: _core.TrainingSet, features: Matrix, uniform: UniformEvents, ids: NDArray[np.uint64] | None
    ) -> Callable[[float], Floats]:
        """A function from a strength to each event's score by a model that was not trained on it."""
        folds = [
            (events.take(rows), uniform.take(rows).classes(), held_out)
            for rows, held_out in split_folds(uniform, ids, self._settings.tree.seed)
        ]
        names = model_features(None, features.shape[1])

        def held_out_scores(strength: float) -> Floats:
            scores = np.empty(len(features))
            for part, classes, held_out in folds:
                model = _core.Model.from_forest(names, self.train(part, classes, strength).forest, _core.Link.identity)
                scores[held_out] = model.score(features[held_out], _core.Output.raw, self._pool.size)
            return scores

        return held_out_scores
