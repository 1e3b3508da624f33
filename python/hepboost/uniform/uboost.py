"""uBoost: AdaBoost that also boosts the regions whose efficiency lags."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from hepboost import _core
from hepboost._progress import progress_bar
from hepboost._validation import Table, check_choice, check_number, seed_of, thread_count
from hepboost.estimators.base import Scores
from hepboost.estimators.boosting import with_settings
from hepboost.estimators.events import bin_features
from hepboost.uniform._base import UniformClassifier, limit_overtraining
from hepboost.uniform._regions import Floats
from hepboost.uniform._scored import cuts_at
from hepboost.variation import Sample

_MOST_TREES = 10_000
_MOST_STEPS = 1000


@dataclass(frozen=True)
class _Member:
    forest: _core.Forest
    """Sums to half the log-odds, less its value at the cut."""
    gains: Floats


@with_settings
class _UBoost(UniformClassifier):
    n_estimators: int = 40
    max_depth: int = 4
    learning_rate: float = 1.0
    uniforming_rate: float = 1.0
    algorithm: Literal["SAMME", "SAMME.R"] = "SAMME"
    min_samples_leaf: int | None = None
    subsample: float = 1.0
    max_bins: int = _core.Binning.most_bins
    random_state: int | np.random.Generator | np.random.RandomState | None = None
    n_jobs: int | None = None
    verbose: bool | None = None

    def _tree_settings(self, count: int) -> _core.TreeSettings:
        check_number("n_estimators", self.n_estimators, 1, _MOST_TREES, whole=True)
        check_number("max_depth", self.max_depth, 1, _core.TreeSettings.deepest, whole=True)
        check_number("learning_rate", self.learning_rate, 0, 2, above=True)
        check_number("uniforming_rate", self.uniforming_rate, 0, 100)
        check_choice("algorithm", self.algorithm, ["SAMME", "SAMME.R"])
        check_number("subsample", self.subsample, 0, 1, above=True)
        tree = _core.TreeSettings()
        limit_overtraining(tree, count, largest_leaf=400)
        if self.min_samples_leaf is not None:
            check_number("min_samples_leaf", self.min_samples_leaf, 1, whole=True)
            tree.min_leaf_events = int(self.min_samples_leaf)
        tree.max_depth = int(self.max_depth)
        tree.row_fraction, tree.seed = float(self.subsample), seed_of(self.random_state)
        return tree

    def _train_members(self, nominal: Sample, targets: list[float], threads: int) -> list[_Member]:
        """One forest per target efficiency, all on one binning. Of two uniform classes, each sets every other cut."""
        columns, uniform = self._train_columns(nominal.X), self._uniform_events(nominal)
        tree, pool = self._tree_settings(len(nominal)), _core.ThreadPool(threads)
        table, classes = bin_features(nominal.X, self.max_bins, pool, columns), uniform.classes()
        labels = uniform.is_signal.astype(np.float32)
        totals = np.bincount(uniform.is_signal, uniform.weights)
        weights = (uniform.weights / totals[uniform.is_signal.astype(int)]).astype(np.float32)
        rates = float(self.learning_rate), float(self.uniforming_rate)
        jobs, first_seed = [], tree.seed
        for index, target in enumerate(targets):
            tree.seed = (first_seed + index) % 2**64
            jobs.append(_core.UBoostSettings(tree, int(self.n_estimators), *rates, target, self.algorithm == "SAMME.R"))
        workers = min(len(targets), pool.size)

        def train(index: int, after_tree: Callable[[], None]) -> _Member:
            first = index % len(classes)
            own_pool = _core.ThreadPool(pool.size // workers)
            ordered = classes[first:] + classes[:first]
            forest, scores, gains = _core.train_uboost(
                table, labels, weights, ordered, jobs[index], own_pool, after_tree
            )
            side = uniform.sides[first]
            rows = uniform.is_signal == side
            passing = np.array([targets[index] if side else 1 - targets[index]])
            forest.bias = -float(cuts_at(scores[rows].astype(float), uniform.weights[rows], passing)[0])
            return _Member(forest, gains)

        with progress_bar(type(self).__name__, self.verbose) as report:
            members = _in_threads(train, len(targets), workers, lambda trees: report(trees / self.n_estimators))
            report(1)
        return members

    def _record(self, model: _core.Model, members: list[_Member], nominal: Sample) -> None:
        self._adopt_for(model, nominal)
        gains = np.sum([member.gains for member in members], axis=0)
        self.feature_importances_ = gains / gains.sum() if gains.any() else gains


def _in_threads[T](
    job: Callable[[int, Callable[[], None]], T], count: int, workers: int, report: Callable[[float], None]
) -> list[T]:
    """Run `job(index, after_step)` for each index, and report the mean number of steps. Ctrl-C stops them all."""
    steps, stopped = [0] * count, threading.Event()

    def run(index: int) -> T:
        def after_step() -> None:
            if stopped.is_set():
                raise InterruptedError
            steps[index] += 1

        return job(index, after_step)

    executor = ThreadPoolExecutor(workers)
    try:
        futures = [executor.submit(run, index) for index in range(count)]
        for future in futures:
            while wait([future], timeout=0.1).not_done:
                report(sum(steps) / count)
            future.result()
        return [future.result() for future in futures]
    finally:
        stopped.set()
        executor.shutdown(cancel_futures=True)


@with_settings
class uBoostBDT(_UBoost):
    """AdaBoost whose efficiency for one class is flat in some variables, at one cut.

    `decision_function` is the log-odds less their value at that cut, so the cut is at 0, which `predict` applies.

    Parameters
    ----------
    uniform_features, uniform_label, train_features, n_bins, n_neighbors, min_samples_leaf
        As in FlatnessClassifier.
    target_efficiency
        The share of the uniform class that the cut classifies correctly: of signal, the share that passes; of
        background, the share that is rejected. With both classes, it refers to the first in `uniform_label`.
    n_estimators, max_depth, learning_rate
        The number of trees, their depth, and the factor on each.
    uniforming_rate
        The factor on the boost of lagging regions. 0 is plain AdaBoost.
    algorithm
        With "SAMME" a leaf votes yes or no, and with "SAMME.R" by its purity.

    The other settings are those of BDTClassifier.
    """

    target_efficiency: float = 0.5

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train. X holds the uniform variables too. Weights may be negative, and NaN in X means absent."""
        check_number("target_efficiency", self.target_efficiency, 1e-6, 1 - 1e-6)
        nominal = Sample(X, y, sample_weight)
        (member,) = self._train_members(nominal, [float(self.target_efficiency)], thread_count(self.n_jobs))
        trees = member.forest.trees
        for tree in trees:
            tree.value = 2 * tree.value
        forest = _core.Forest(trees, 2 * member.forest.bias)
        self._record(_core.Model.from_forest(self._feature_names(X), forest, _core.Link.logistic), [member], nominal)
        return self


@with_settings
class uBoostClassifier(_UBoost):
    """The mean vote of one uBoostBDT per target efficiency, which flattens every cut.

    `predict_proba` gives that vote, and `decision_function` its logit.

    Parameters
    ----------
    efficiency_steps
        The number of members, whose targets are evenly spaced between 0 and 1. The default gives steps of 1%.
    smoothing
        A member's vote is a sigmoid of the distance to its cut, with this width. 0 is pass or fail, and None is
        narrower with more steps.
    n_threads
        hep_ml's name for `n_jobs`.

    The other settings are those of uBoostBDT.
    """

    efficiency_steps: int = 99
    smoothing: float | None = None
    n_threads: int | None = None

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the members in parallel, with the arguments of `uBoostBDT.fit`."""
        check_number("efficiency_steps", self.efficiency_steps, 1, _MOST_STEPS, whole=True)
        width = 10 / self.efficiency_steps if self.smoothing is None else self.smoothing
        check_number("smoothing", width, 0)
        nominal = Sample(X, y, sample_weight)
        targets = np.arange(1, self.efficiency_steps + 1) / (self.efficiency_steps + 1)
        threads = thread_count(self.n_threads if self.n_jobs is None else self.n_jobs)
        members = self._train_members(nominal, targets.tolist(), threads)
        model = _core.Model.from_committee(self._feature_names(X), [member.forest for member in members], float(width))
        self._record(model, members, nominal)
        self.target_efficiencies_ = targets
        return self

    def _staged_scores(self, X: Table) -> Iterator[Scores]:
        raise NotImplementedError("uBoostClassifier has no stages: its members' cuts hold for the whole forests only")
