"""A feature's histograms before and after reweighting, on a range that outliers and markers do not stretch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hepboost.reweight._distances import Steps
from hepboost.reweight._samples import Floats

_BINS = 40
_TAIL_SHARE = 0.002


class Histogram(NamedTuple):
    shares: Floats
    errors: Floats


@dataclass(frozen=True)
class Comparison:
    edges: Floats
    before: Histogram
    after: Histogram
    target: Histogram


def _bulk(values: Floats, mass: Floats) -> Floats:
    """The values without their far tails, and without a marker for "absent" such as -999."""
    kept = np.isfinite(values)
    values, mass = values[kept], mass[kept]
    if len(values) > 4:
        width = 3 * (values[-2] - values[1])
        kept = (values > values[1] - width) & (values < values[-2] + width)
        values, mass = values[kept], mass[kept]
    if not mass.any():
        return np.zeros(1)
    first, last = np.searchsorted(np.cumsum(mass) / mass.sum(), [_TAIL_SHARE, 1 - _TAIL_SHARE])
    return values[first : last + 1]


def _edges(values: Floats) -> Floats:
    low, high = values[0], values[-1]
    if low < high and (values % 1).any():
        return np.linspace(low, np.nextafter(high, np.inf), _BINS + 1)
    width = np.ceil((high - low + 1) / _BINS)  # Each bin holds equally many whole numbers.
    return low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)


def compare(values: NDArray[np.floating], before: Steps, after: Steps) -> Comparison:
    doubles = values.astype(np.float64)
    edges = _edges(_bulk(doubles, np.abs(before.original) + np.abs(before.target)))
    places = np.searchsorted(doubles, edges)

    def histogram(shares: Floats, variances: Floats) -> Histogram:
        sums, squares = (np.diff(np.append(0, np.cumsum(steps))[places]) for steps in (shares, variances))
        return Histogram(sums, np.sqrt(squares))

    return Comparison(
        edges,
        histogram(before.original, before.original_variance),
        histogram(after.original, after.original_variance),
        histogram(after.target, after.target_variance),
    )
