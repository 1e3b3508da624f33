"""The reweighter that chooses its own size."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hepboost import _core
from hepboost._progress import progress_bar
from hepboost._validation import seed_of, thread_count
from hepboost.reweight._base import SingleReweighter
from hepboost.reweight._boosting import balanced_weights, binned, multiplier_model, shares
from hepboost.reweight._samples import Samples, effective_size

_TREES_PER_ROUND = 10
_MOST_ROUNDS = 100
_PATIENCE = 3
_LARGE_SAMPLE = 100_000
_LEAST_SIGNIFICANCE = 2.5


class _CrossValidation:
    """One forest for each fold, grown side by side and judged by the log loss of the events that each did not see."""

    def __init__(self, samples: Samples, seed: int, pool: _core.ThreadPool) -> None:
        counts = [len(samples.original), len(samples.target)]
        sizes = [effective_size(weights) for weights in samples.weights]
        self._originals, self._pool, self._rng = counts[0], pool, np.random.default_rng(seed)
        self._table = binned(samples, _core.Binning.most_bins, pool)
        self._weights = balanced_weights(samples)
        self._size = 2 / (1 / sizes[0] + 1 / sizes[1])
        # With the samples at their effective sizes the loss is a log-likelihood, and the fit has the least variance.
        self._prior_odds = sizes[0] / sizes[1]
        self._loss_weights = self._weights * np.repeat(np.array(sizes, np.float32) / self._size, counts)
        self._signs = np.repeat(np.array([1, -1], np.float32), counts)

        self.folds = 5 if self._size < _LARGE_SAMPLE else 3
        self._fold = np.concatenate([self._rng.permutation(count) % self.folds for count in counts])
        self._held_out = self._fold * self._table.rows + np.arange(self._table.rows)
        self._scores = np.zeros((self.folds, self._table.rows), np.float32)
        self._initial_losses = self._losses(self._scores)
        self.trees: list[_core.Tree] = []
        self.gains = np.zeros(self._table.features)

    def _losses(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        margins = self._signs * (scores.take(self._held_out) - math.log(self._prior_odds))
        return self._loss_weights * np.log1p(np.exp(np.minimum(margins, 50)))

    def _improvements(self, scores: NDArray[np.float32]) -> NDArray[np.float64]:
        return (self._initial_losses - self._losses(scores)).astype(np.float64)

    def _booster(self, fold: int, random_cuts: int) -> _core.ReweightBooster:
        settings = _core.ReweightSettings()
        settings.learning_rate, settings.noise_damping = 0.2, 4
        settings.saturation, settings.random_cuts = self._prior_odds, random_cuts
        settings.tree.max_depth = min(max(round(math.log(self._size, 4)) - 3, 3), 6)
        settings.tree.min_leaf_events = min(50, self._table.rows / 20)
        settings.tree.seed = int(self._rng.integers(2**63))
        weights = self._weights * (self._fold != fold)
        return _core.ReweightBooster(self._table, self._originals, weights, settings, self._pool)

    def grow(self, random_cuts: int, report: Callable[[float], None]) -> None:
        """Add trees until the held-out loss stops falling, and keep those up to its lowest point."""
        boosters = [self._booster(fold, random_cuts) for fold in range(self.folds)]
        scores, earlier_gains = self._scores.copy(), self.gains
        waiting: list[_core.Tree] = []
        best = milestone = self._improvements(scores).sum()
        idle_rounds = 0
        for done in range(1, _MOST_ROUNDS + 1):
            for booster, own_scores in zip(boosters, scores, strict=True):
                waiting += [booster.add_tree(own_scores) for _ in range(_TREES_PER_ROUND)]
            improvement = self._improvements(scores).sum()
            if improvement > best:
                best, self._scores[:] = improvement, scores
                self.gains = earlier_gains + np.sum([booster.gains for booster in boosters], axis=0)
                self.trees += waiting
                waiting = []
            idle_rounds += 1
            if improvement > milestone + max(0.5, 1e-4 * milestone):
                milestone, idle_rounds = improvement, 0
            if idle_rounds == _PATIENCE:
                break
            report(done / (done + 10))  # The end is not known in advance.

    def significance(self) -> float:
        """The fall of the held-out loss, in standard deviations."""
        improvements = self._improvements(self._scores)
        variance = 0.0
        for part, weights in zip(*(np.split(x, [self._originals]) for x in (improvements, self._weights)), strict=True):
            variance += np.square(part - weights * (part.sum() / weights.sum(dtype=np.float64))).sum()
        return float(improvements.sum() / math.sqrt(variance)) if variance > 0 else 0.0


class Reweighter(SingleReweighter):
    """A reweighter with nothing to tune.

    It grows trees while they improve the closure of held-out events. Samples that it cannot tell apart keep their
    weights.

    Parameters
    ----------
    random_state
        The seed of the folds and of the cuts that are tried.
    n_jobs
        Threads; every core by default.
    verbose
        Whether to show a progress bar. None shows one for a long fit.

    Attributes
    ----------
    significance_
        By how many standard deviations the trees improved the held-out closure. Below 2.5, none is kept.
    n_estimators_
        The number of trees that were kept.
    feature_importances_
        Each feature's share of the χ² that their splits gained.
    """

    def __init__(
        self, *, random_state: int | None = None, n_jobs: int | None = None, verbose: bool | None = None
    ) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, samples: Samples) -> None:
        search = _CrossValidation(samples, seed_of(self.random_state), _core.ThreadPool(thread_count(self.n_jobs)))
        with progress_bar("Reweighting", self.verbose) as report:
            # A smooth function first, and then any sharp edges that it has missed.
            search.grow(random_cuts=2, report=lambda share: report(0.8 * share))
            search.grow(random_cuts=0, report=lambda share: report(0.8 + 0.2 * share))
            report(1)
        self.significance_ = search.significance()
        differ = self.significance_ >= _LEAST_SIGNIFICANCE
        trees = search.trees if differ else []
        for tree in trees:  # The result is the mean of the folds' forests.
            tree.value = tree.value / np.float32(search.folds)
        self.model_ = multiplier_model(samples.names, _core.Forest(trees))
        self.n_estimators_ = len(trees)
        self.feature_importances_ = shares(search.gains * differ)
