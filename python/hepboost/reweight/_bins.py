"""Reweighting by the ratio of two histograms."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from hepboost._core import Forest, Tree
from hepboost._validation import Matrix, check_number
from hepboost.reweight._base import SingleReweighter
from hepboost.reweight._boosting import multiplier_model
from hepboost.reweight._samples import Floats, Samples

type Edges = NDArray[np.float32]

MOST_CELLS = 2**20
_KERNEL_REACH = 2.5


def _quantile_edges(values: NDArray[np.floating], weights: Floats, bins: int) -> Edges:
    """The lower edges of bins of equal weight, from minus infinity.

    A value that fills several bins is put in the middle one, with empty ones around it, so smoothing does not blur it.
    """
    present = ~np.isnan(values)
    if not present.any():
        return np.array([-np.inf], np.float32)
    levels = np.arange(1, bins) / bins
    edges = np.quantile(values[present], levels, weights=np.abs(weights[present]), method="inverted_cdf")
    edges = edges.astype(np.float32)
    first, end = np.searchsorted(edges, edges), np.searchsorted(edges, edges, "right")
    is_upper_half = 2 * np.arange(len(edges)) >= first + end
    edges[is_upper_half] = np.nextafter(edges[is_upper_half], np.float32(np.inf))
    return np.concatenate([np.array([-np.inf], np.float32), edges])


def _cells(events: Matrix, edges: list[Edges]) -> NDArray[np.intp]:
    """Each event's cell. Bin 0 of a feature holds NaN."""
    bins = [
        np.where(np.isnan(column), 0, np.searchsorted(axis, column.astype(np.float32), "right"))
        for column, axis in zip(events.T, edges, strict=True)
    ]
    return np.ravel_multi_index(bins, [len(axis) + 1 for axis in edges])


def _grid_tree(edges: list[Edges], values: Floats) -> Tree:
    """A balanced tree with a leaf for each cell, where a feature's bin is the number of its `edges` that it reaches."""
    all_edges = np.concatenate(edges)
    first_edge = np.cumsum([0, *map(len, edges)])
    # Each node of a level covers the bins from `low` to below `high`, and halves its longest side.
    low, high = np.zeros((1, values.ndim), np.int32), np.array([values.shape], np.int32)
    levels, nodes = [], 0
    while count := len(low):
        nodes += count
        longest = (high - low).argmax(axis=1)
        parents = np.flatnonzero((high - low).max(axis=1) > 1)
        axis, lefts = longest[parents], 2 * np.arange(len(parents))
        middle = (low[parents, axis] + high[parents, axis]) // 2
        feature, left = np.full(count, -1, np.int32), np.zeros(count, np.int32)
        threshold, value = np.zeros(count, np.float32), values[tuple(low.T)].astype(np.float32)
        feature[parents], left[parents] = axis, nodes + lefts
        threshold[parents], value[parents] = all_edges[first_edge[axis] + middle - 1], 0
        levels.append((feature, threshold, left, value))
        low, high = low[parents].repeat(2, axis=0), high[parents].repeat(2, axis=0)
        high[lefts, axis] = low[lefts + 1, axis] = middle
    return Tree(*map(np.concatenate, zip(*levels, strict=True)))


class BinsReweighter(SingleReweighter):
    """The ratio of the target's histogram to the original's, for one to three features.

    Parameters
    ----------
    n_bins
        Bins per feature, which hold equal shares of the target. Absent values get one more.
        The default is 200, or 64 for three features.
    n_neighs
        The width, in bins, of the Gaussian that smooths both histograms. Zero turns smoothing off.
    n_jobs
        Threads; every core by default.
    """

    def __init__(self, n_bins: int | None = None, n_neighs: float = 3.0, *, n_jobs: int | None = None) -> None:
        self.n_bins = n_bins
        self.n_neighs = n_neighs
        self.n_jobs = n_jobs

    def _learn(self, samples: Samples) -> None:
        check_number("n_neighs", self.n_neighs, 0, 1000)
        features = len(samples.names)
        bins = (200 if features <= 2 else 64) if self.n_bins is None else self.n_bins
        check_number("n_bins", bins, 1, whole=True)
        if (int(bins) + 1) ** features > MOST_CELLS:
            raise ValueError(
                f"{bins} bins in each of {features} features make more than {MOST_CELLS:,} cells. "
                "Use fewer bins or features, or Reweighter, which takes any number of features."
            )
        with np.errstate(over="ignore"):
            edges = [_quantile_edges(column, samples.target_weight, bins) for column in samples.target.T]
            ratios = self._ratios(samples, edges)
        kept_edges = []
        for feature, axis in enumerate(edges):
            # Keep the bins that have a width. Without absent values to learn from, NaN shares the lowest bin.
            lower_edges = np.flatnonzero(np.append(axis[:-1] < axis[1:], True))
            has_absent = any(np.isnan(events[:, feature]).any() for events in (samples.original, samples.target))
            ratios = ratios.take(np.append(0, lower_edges + 1) if has_absent else lower_edges + 1, axis=feature)
            kept_edges.append(axis[lower_edges if has_absent else lower_edges[1:]])
        self.model_ = multiplier_model(samples.names, Forest([_grid_tree(kept_edges, np.log(ratios))]))

    def _ratios(self, samples: Samples, edges: list[Edges]) -> Floats:
        shape = [len(axis) + 1 for axis in edges]
        original_cells, target_cells = _cells(samples.original, edges), _cells(samples.target, edges)
        original_shares, target_shares = (weights / weights.sum() for weights in samples.weights)
        original = self._histogram(original_cells, original_shares, shape)
        target = self._histogram(target_cells, target_shares, shape)

        # A smoothed cell is the mean of about this many. An empty one counts as half an event among them.
        pooled_cells = max(1.0, 2 * math.sqrt(math.pi) * self.n_neighs) ** len(shape)
        least = 0.5 / pooled_cells
        original = np.maximum(original, least * np.abs(original_shares).min())
        if (original_shares < 0).any():  # A sum that negative weights have cancelled counts as its noise.
            variance = self._histogram(original_cells, np.minimum(original_shares, 0) ** 2, shape) / pooled_cells
            original = np.maximum(original, 2 * np.sqrt(variance))
        return np.where(target > 0, target, np.minimum(original, least * np.abs(target_shares).mean())) / original

    def _histogram(self, cells: NDArray[np.intp], weights: Floats, shape: list[int]) -> Floats:
        sums = np.bincount(cells, weights, math.prod(shape)).reshape(shape)
        for axis in range(sums.ndim if self.n_neighs * _KERNEL_REACH >= 0.5 else 0):
            present = sums.swapaxes(0, axis)[1:]
            present[...] = gaussian_filter1d(present, self.n_neighs, axis=0, truncate=_KERNEL_REACH)
        return sums
