"""Two-sample tests in one dimension, for events with weights of either sign.

The usual recipe, which puts the effective sample size into the unweighted tables, holds only where the weights do not
depend on the value. After reweighting they do, so the null distributions here come from the events' own weights.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from hepboost.reweight._samples import Floats, read_samples

type Singles = NDArray[np.float32]

_DRAWS = 4000
_QUANTILES = 64
_TAIL_DRAWS = 80
# Siegmund's constant: a random walk's maximum falls short of the continuous one by this many step sizes.
_OVERSHOOT = 0.5826


class TwoSampleResult(NamedTuple):
    """A test's statistic, and the chance of one so extreme if both samples come from one distribution."""

    statistic: float
    pvalue: float


@cache
def _normal_draws() -> Singles:
    return np.random.default_rng(0).standard_normal((2 * _QUANTILES + 1, _DRAWS), dtype=np.float32)


def _tail_probability(observed: float, simulated: Singles) -> float:
    """The share of simulated squared distances that reach `observed`, continued exponentially where they run out."""
    largest = np.sort(simulated)[-_TAIL_DRAWS - 1 :].astype(np.float64)
    if observed <= largest[0]:
        return float(np.mean(simulated >= observed))
    mean_excess = float(np.mean(largest[1:] - largest[0]))
    return _TAIL_DRAWS / _DRAWS * float(np.exp(-(observed - largest[0]) / mean_excess))


class Ranking:
    """The distinct values of two samples in rising order, with NaN as minus infinity, and each event's place."""

    def __init__(self, original: NDArray[np.floating], target: NDArray[np.floating]) -> None:
        self.values, places = np.unique(np.fmax(np.concatenate([original, target]), -np.inf), return_inverse=True)
        self._places = np.split(places, [len(original)])

    def steps(self, original_weight: Floats, target_weight: Floats) -> Steps:
        sides = list(zip(self._places, (w / w.sum() for w in (original_weight, target_weight)), strict=True))
        return Steps(*(np.bincount(at, share**power, len(self.values)) for power in (1, 2) for at, share in sides))


@dataclass(frozen=True)
class Steps:
    """Two samples' shares of their own total weight at each distinct value, in rising order, and their variances."""

    original: Floats
    target: Floats
    original_variance: Floats
    target_variance: Floats

    @cached_property
    def _squared_gaps(self) -> Floats:
        return np.cumsum(self.original - self.target) ** 2

    @cached_property
    def _pooled(self) -> Floats:
        """The best estimate of the common distribution: each sample counts by its effective size."""
        spreads = self.original_variance.sum(), self.target_variance.sum()
        return (self.original * spreads[1] + self.target * spreads[0]) / sum(spreads)

    @cached_property
    def _measure(self) -> Floats:
        return np.abs(self._pooled) / np.abs(self._pooled).sum()

    @cached_property
    def _null_gaps(self) -> tuple[Singles, Singles, Singles]:
        """Draws of the gap between the cumulative distributions under the null hypothesis, at the ends of cells.

        Also gives each cell's measure, and how far the gap's extreme is expected to lie beyond that at the ends.
        """
        variance = self.original_variance + self.target_variance
        levels = np.linspace(0, 1, _QUANTILES, endpoint=False)
        ends = [np.searchsorted(np.cumsum(mass) / mass.sum(), levels[1:]) for mass in (variance, self._measure)]
        starts = np.unique(np.concatenate([[-1], *ends]) + 1)
        starts = starts[starts < len(variance)]
        cell_variance, squares, pooled, measure = (
            np.add.reduceat(values, starts) for values in (variance, variance**2, self._pooled, self._measure)
        )
        walks = np.sqrt(cell_variance, dtype=np.float32)[:, None] * _normal_draws()[: len(starts)]
        for previous, row in pairwise(walks):  # Many times faster than cumsum over this axis.
            row += previous
        walks -= np.cumsum(pooled).astype(np.float32)[:, None] * walks[-1]
        step_variance = np.divide(squares, cell_variance, out=np.zeros_like(squares), where=cell_variance > 0)
        overshoot = _OVERSHOOT * (np.sqrt(cell_variance) - np.sqrt(step_variance))
        return np.abs(walks, out=walks), measure.astype(np.float32), overshoot.astype(np.float32)

    def largest_gap(self) -> float:
        return float(self._squared_gaps.max()) ** 0.5

    def mean_squared_gap(self) -> float:
        return float(np.einsum("i,i", self._measure, self._squared_gaps))

    def kolmogorov_smirnov(self) -> TwoSampleResult:
        if len(self.original) == 1:
            return TwoSampleResult(0.0, 1.0)
        gaps, _, overshoot = self._null_gaps
        gap = self.largest_gap()
        return TwoSampleResult(gap, _tail_probability(gap**2, (gaps + overshoot[:, None]).max(axis=0) ** 2))

    def cramer_von_mises(self) -> TwoSampleResult:
        if len(self.original) == 1:
            return TwoSampleResult(0.0, 1.0)
        gaps, measure, _ = self._null_gaps
        distance = self.mean_squared_gap()
        return TwoSampleResult(distance, _tail_probability(distance, np.einsum("c,cd,cd->d", measure, gaps, gaps)))

    def area_under_curve(self) -> tuple[float, float]:
        """The chance that a target value exceeds an original one, ties counting half, and its error under the null."""
        area = float(self.target @ (np.cumsum(self.original) - self.original / 2))
        centred_ranks = np.cumsum(self._pooled) - self._pooled / 2 - 0.5
        return area, float((self.original_variance + self.target_variance) @ centred_ranks**2) ** 0.5

    def mann_whitney(self) -> TwoSampleResult:
        if len(self.original) == 1:
            return TwoSampleResult(0.5, 1.0)
        area, error = self.area_under_curve()
        return TwoSampleResult(area, float(2 * ndtr(-abs(area - 0.5) / error)))


def _steps(
    original: ArrayLike, target: ArrayLike, original_weight: ArrayLike | None, target_weight: ArrayLike | None
) -> Steps:
    samples = read_samples(original, target, original_weight, target_weight)
    if len(samples.names) != 1:
        raise ValueError(f"this test compares one feature, not {len(samples.names)}; classifier_test compares many")
    return Ranking(samples.original[:, 0], samples.target[:, 0]).steps(*samples.weights)


def kolmogorov_smirnov(
    original: ArrayLike,
    target: ArrayLike,
    original_weight: ArrayLike | None = None,
    target_weight: ArrayLike | None = None,
) -> TwoSampleResult:
    """The largest gap between the two cumulative distributions. NaN counts as below every value."""
    return _steps(original, target, original_weight, target_weight).kolmogorov_smirnov()


def cramer_von_mises(
    original: ArrayLike,
    target: ArrayLike,
    original_weight: ArrayLike | None = None,
    target_weight: ArrayLike | None = None,
) -> TwoSampleResult:
    """The mean squared gap between the two cumulative distributions. NaN counts as below every value."""
    return _steps(original, target, original_weight, target_weight).cramer_von_mises()


def mann_whitney(
    original: ArrayLike,
    target: ArrayLike,
    original_weight: ArrayLike | None = None,
    target_weight: ArrayLike | None = None,
) -> TwoSampleResult:
    """The chance that a target value exceeds an original one, ties counting half. The p-value is two-sided."""
    return _steps(original, target, original_weight, target_weight).mann_whitney()
