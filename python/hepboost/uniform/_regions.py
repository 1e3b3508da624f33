"""Regions of the uniform variables: a grid of bins, two offset grids, or nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.spatial import KDTree

type Floats = NDArray[np.float64]
type Bins = int | ArrayLike | Sequence[int | ArrayLike]

MOST_BINS = 1000
_OVERLAP = 6  # The mean number of neighbourhoods that hold an event.


@dataclass(frozen=True)
class Regions:
    """Region r holds the events `members[starts[r]:starts[r + 1]]`.

    Each row of `homes` gives every event one region, by which that event is judged.
    """

    starts: NDArray[np.uint32]
    members: NDArray[np.uint32]
    homes: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.starts) - 1


def find_regions(
    variables: Floats, weights: Floats, n_bins: Bins, n_neighbors: int | None, *, offsets: Sequence[float] = (0,)
) -> Regions:
    """Neighbourhoods if `n_neighbors` is given, and otherwise one grid per offset, which is in units of a bin."""
    if n_neighbors is not None:
        return _neighbourhoods(variables, n_neighbors)
    per_variable = bins_per_variable(n_bins, variables.shape[1])
    positions = [_position(values, weights, bins) for values, bins in zip(variables.T, per_variable, strict=True)]
    homes = np.zeros((len(offsets), len(variables)), np.int64)
    n_regions = 0
    for cells, offset in zip(homes, offsets, strict=True):
        for position in positions:
            cells[:] = pd.factorize(cells * 2 * MOST_BINS + np.floor(position + offset).astype(np.int64), sort=True)[0]
        cells += n_regions
        n_regions = int(cells.max()) + 1
    events = np.tile(np.arange(len(variables)), len(offsets))
    table = sparse.csr_array((np.ones(homes.size, bool), (homes.ravel(), events)))
    return Regions(table.indptr.astype(np.uint32), table.indices.astype(np.uint32), homes.astype(np.uint32))


def bins_per_variable(n_bins: Bins, n_variables: int) -> list[int | Floats]:
    """A checked number of bins, or checked edges, for each variable."""
    if not isinstance(n_bins, Sequence | np.ndarray) or isinstance(n_bins, str):
        return [_checked_bins(n_bins)] * n_variables
    if n_variables == 1 and len(n_bins) != 1:
        return [_checked_bins(n_bins)]
    if len(n_bins) != n_variables:
        raise ValueError(f"n_bins needs a number or a list of edges for each of the {n_variables} variables")
    return [_checked_bins(bins) for bins in n_bins]


def _checked_bins(bins: object) -> int | Floats:
    if isinstance(bins, Integral):
        if not 2 <= int(bins) <= MOST_BINS:
            raise ValueError(f"n_bins must be from 2 to {MOST_BINS}; got {bins}")
        return int(bins)
    edges = np.asarray(bins)
    is_list = edges.ndim == 1 and edges.dtype.kind in "iuf" and 2 < len(edges) <= MOST_BINS + 1
    if not (is_list and np.isfinite(edges).all() and (edges[1:] > edges[:-1]).all()):
        raise ValueError(f"n_bins must be a whole number, or 3 to {MOST_BINS + 1} finite, rising edges; got {bins!r}")
    return edges.astype(float)


def mid_ranks(values: NDArray[np.floating], weights: Floats) -> Floats:
    """The share of the weight below each value, plus half of that which ties with it."""
    distinct = np.unique_inverse(values).inverse_indices
    tied = np.bincount(distinct, weights)
    return ((np.cumsum(tied) - tied / 2) / tied.sum())[distinct]


def _position(values: Floats, weights: Floats, bins: int | Floats) -> Floats:
    """Each value in units of a bin. Absent values, underflow and overflow lie far enough out to get their own bins."""
    position = np.full(len(values), -4.0)
    present = ~np.isnan(values)
    if not isinstance(bins, int):
        position[present] = np.interp(values[present], bins, np.arange(len(bins)), left=-2, right=len(bins) + 1)
        position[values == bins[-1]] -= 0.25  # As in numpy.histogram, the last bin holds its upper edge.
    elif weights[present].any():
        # The rounding keeps the weights' scale from moving an event across an edge.
        position[present] = (bins * mid_ranks(values[present], np.abs(weights[present]))).round(7)
    return position


def _neighbourhoods(variables: Floats, n_neighbors: int) -> Regions:
    """The neighbours of evenly spread events. A neighbourhood for every event would cost more and tell no more."""
    if not isinstance(n_neighbors, Integral) or not 2 <= n_neighbors < len(variables):
        raise ValueError(
            f"n_neighbors must be a whole number from 2 to below the {len(variables)} events of the class; "
            f"got {n_neighbors!r}"
        )
    # Distances are between ranks, so that units and outliers do not matter. Jitter spreads events that coincide.
    order = np.lexsort(variables.T)
    ones = np.ones(len(order))
    points = np.column_stack([np.where(np.isnan(values), -1, mid_ranks(values, ones)) for values in variables[order].T])
    points += np.random.default_rng(0).random(points.shape) * 0.01 / len(points)
    tree = KDTree(points)
    centres = points[tree.indices[:: max(1, n_neighbors // _OVERLAP)]]
    members = order[tree.query(centres, n_neighbors)[1]]
    homes = np.empty((1, len(points)), np.uint32)
    homes[0, order[tree.indices]] = KDTree(centres).query(points[tree.indices])[1]
    starts = np.arange(len(centres) + 1, dtype=np.uint32) * np.uint32(n_neighbors)
    return Regions(starts, members.astype(np.uint32).ravel(), homes)
