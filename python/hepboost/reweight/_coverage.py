"""Regions that no weight can reach: the original has no events there, or the target is negative."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepboost.exceptions import CoverageWarning
from hepboost.reweight._samples import Flags, Floats, Samples

type Column = NDArray[np.float32]

_FALSE_ALARM_RATE = 1e-3
_WARNING_SHARE = 1e-3
_MOST_GAPS = 3
_SIGN_BINS, _SIGN_EVENTS, _SIGN_ERRORS = 20, 50_000, 5
_NEGATIVE_SHARE, _REFUSED_SHARE = -0.01, -0.1


def percent(share: float) -> str:
    return f"{share:.1%}" if abs(share) >= 0.01 else f"{100 * share:.2g}%"


@dataclass(frozen=True)
class UnreachableRegion:
    """A region that no weight can reach, such as "pt > 250", and the share of the target's weight that lies in it."""

    where: str
    share: float

    def __str__(self) -> str:
        return f"{self.where}: {percent(self.share)} of the target"


def _least_events(samples: Samples, places: int) -> int:
    """How many target events in a row, with no original one among them, chance gives at none of so many places."""
    return math.ceil(math.log(places / _FALSE_ALARM_RATE) / math.log1p(len(samples.original) / len(samples.target)))


def least_gap_events(samples: Samples) -> int:
    """The target events that make a hole among original ones: more than chance gives, or a neighbour can stand for."""
    within_cap = math.ceil(len(samples.target) / len(samples.original) ** 0.5)
    return max(_least_events(samples, samples.original.size), within_cap)


def _present(column: Column) -> Column:
    ordered = np.sort(column)
    return ordered[: np.searchsorted(ordered, np.float32(np.nan))]


def _gaps(original: Column, target: Column, least: int) -> list[tuple[np.float32, np.float32]]:
    """Pairs of neighbouring original values with at least `least` target values between them, the fullest first."""
    places = np.unique(np.searchsorted(original, target[::least]))
    places = places[(places > 0) & (places < len(original))]
    lows, highs = original[places - 1], original[places]
    counts = np.searchsorted(target, highs) - np.searchsorted(target, lows, "right")
    return [(lows[gap], highs[gap]) for gap in np.argsort(-counts) if counts[gap] >= least]


def _empty_ranges(samples: Samples, feature: int) -> Iterator[tuple[str, Flags, bool]]:
    """Each range's description and target events, and whether it is one of too many gaps to mean a hole."""
    name, features = samples.names[feature], len(samples.names)
    with np.errstate(over="ignore"):
        column, original = (table[:, feature].astype(np.float32) for table in (samples.target, samples.original))
    original, target = _present(original), _present(column)
    least = _least_events(samples, 3 * features)
    if len(original) == len(samples.original) and len(column) - len(target) >= least:
        yield f"{name} absent", np.isnan(column), False
    if not len(original):
        if len(target) >= least:
            yield f"{name} present", ~np.isnan(column), False
        return
    if np.searchsorted(target, original[0]) >= least:
        yield f"{name} < {original[0]:.6g}", column < original[0], False
    if len(target) - np.searchsorted(target, original[-1], "right") >= least:
        yield f"{name} > {original[-1]:.6g}", column > original[-1], False
    gaps = _gaps(original, target, least_gap_events(samples))
    for low, high in gaps[:_MOST_GAPS]:
        yield f"{low:.6g} < {name} < {high:.6g}", (column > low) & (column < high), len(gaps) > _MOST_GAPS


def stands_out(weights: Floats) -> bool:
    """Background that sWeights subtract sums to zero, and needs no original events."""
    return bool(weights.min() > 0 or weights.sum() > 3 * np.linalg.norm(weights))


def find_unreachable(samples: Samples, least: float = 0) -> tuple[list[UnreachableRegion], Flags]:
    """The ranges of single features that the original leaves empty, largest first, and the target's events in them.

    A range needs at least `least` of those events, and more than chance gives.
    """
    regions = []
    outside = np.zeros(len(samples.target), bool)
    for feature in range(len(samples.names)):
        for where, inside, is_rounding in _empty_ranges(samples, feature):
            weights = samples.target_weight[inside]
            if len(weights) < least:
                continue
            if stands_out(weights):
                regions.append(UnreachableRegion(where, float(weights.sum() / samples.target_weight.sum())))
            if not is_rounding:
                outside |= inside
    return sorted(regions, key=lambda region: -region.share), outside


def negative_part(name: str, values: NDArray[Any], weights: Floats) -> UnreachableRegion | None:
    """Where the weights sum to clearly less than zero along a feature, as sWeights do along the fitted mass."""
    # A fixed step could fall in with a pattern of signs.
    rows = np.random.default_rng(0).choice(len(weights), min(len(weights), _SIGN_EVENTS), replace=False)
    if not (total := weights[rows].sum()) > 0:
        return None
    # Equal values share a bin, whatever their order in the sample.
    ordered = rows[np.argsort(values[rows])]
    values, weights = values[ordered], weights[ordered]
    starts = np.unique(np.searchsorted(values, values[:: -(-len(values) // _SIGN_BINS)]))
    sums, squares = np.add.reduceat([weights, weights**2], starts, axis=1)
    if (share := float(sums[sums < -_SIGN_ERRORS * np.sqrt(squares)].sum() / total)) > _NEGATIVE_SHARE:
        return None
    return UnreachableRegion(f"negative in {name}, most near {values[starts[sums.argmin()]]:.4g}", share)


def find_negative(samples: Samples) -> list[UnreachableRegion]:
    """The features along which the target is negative somewhere, while the original is not."""
    if samples.target_weight.min() > 0:
        return []
    return [
        region
        for name, original, target in zip(samples.names, samples.original.T, samples.target.T, strict=True)
        if (region := negative_part(name, target, samples.target_weight))
        and not negative_part(name, original, samples.original_weight)
    ]


def _warn(message: str) -> None:
    warnings.warn(message, CoverageWarning, skip_file_prefixes=(str(Path(__file__).parent),))


def reachable_part(samples: Samples) -> Samples:
    """Warn of target events that no weight can reach, and leave them out, lest their weight pile up at the edge."""
    if negative := find_negative(samples):
        message = (
            f"No weight can reach a target whose weights sum to less than zero ({'; '.join(map(str, negative))}). "
            "With sWeights, leave the fitted mass and whatever is correlated with it out of the features"
        )
        if min(region.share for region in negative) < _REFUSED_SHARE:
            raise ValueError(message)
        _warn(message)
    # A somewhat longer tail always has a few events beyond the original's last one. They are no hole.
    regions, outside = find_unreachable(samples, least=min(50, 0.008 * len(samples.target)))
    if large := [str(region) for region in regions if region.share >= _WARNING_SHARE]:
        _warn(f"No weight can reach the target where the original has no events. {'; '.join(large)}")
    if not outside.any():
        return samples
    kept = samples.target_weight[~outside]
    if len(kept) < 2 or kept.sum() <= 0:
        raise ValueError(f"the original has no events anywhere that the target has. {'; '.join(map(str, regions))}")
    return replace(samples, target=samples.target[~outside], target_weight=kept)
