"""Yields above each cut, from which every figure follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hepboost._validation import check_choice, check_number

# Events fall at random into groups, and varied copies follow them. Halves and bootstrap draws are made of whole
# groups, so their cost does not grow with the sample, and a histogram is all that an event loop has to return.
GROUP_BITS = 8
GROUPS = 2**GROUP_BITS
_MULTIPLIER = 0xD6E8FEB86659FD93
_CUT_STEP = 1.05  # The ratio of the numbers of background events that pass neighbouring cuts.
_CLASSES = ("background", "signal")


def groups_of(ids: NDArray[np.uint64]) -> NDArray[np.uint8]:
    """The group of each event, from a hash of its id."""
    mixed = ids * np.uint64(_MULTIPLIER)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(_MULTIPLIER)
    mixed >>= np.uint64(64 - GROUP_BITS)
    return mixed.astype(np.uint8)


def group_expression(event_id: str) -> str:
    """`groups_of` as the body of a C++ function, for RDataFrame."""
    return (
        f"const auto hepboost_mixed = static_cast<ULong64_t>({event_id}) * {_MULTIPLIER}ULL; "
        f"return int((hepboost_mixed ^ hepboost_mixed >> 32) * {_MULTIPLIER}ULL >> {64 - GROUP_BITS});"
    )


def ladder(count: int, step: float = _CUT_STEP) -> NDArray[np.int64]:
    """Numbers of passing events from `count` down to 1, each smaller than the last by the ratio `step`."""
    rungs = count / step ** np.arange(np.log(count) / np.log(step) + 1)
    return np.unique(rungs.round().clip(1).astype(np.int64))[::-1]


def above_each_cut(histogram: np.ndarray) -> np.ndarray:
    """Sums from each bin upwards, along the last axis."""
    return np.cumsum(histogram[..., ::-1], axis=-1)[..., ::-1]


def both_directions(nominal: np.ndarray, up: np.ndarray | None, down: np.ndarray | None = None) -> list[np.ndarray]:
    """The up and down yields of a source. A direction that it lacks is the mirror image of the other."""
    if up is None:
        return [nominal, nominal] if down is None else [2 * nominal - down, down]
    return [up, 2 * nominal - up if down is None else down]


@dataclass(frozen=True, eq=False)
class Yields:
    """Summed weights of the events with `score >= cut`. The first cut is -inf, which every event passes."""

    cuts: NDArray[np.float64]
    sources: tuple[str, ...]
    passing: NDArray[np.float64]
    """By class (background, signal), sample (nominal, then each source's up and down), group and cut."""
    squares: NDArray[np.float64]
    """The nominal background's squared weights, by group and cut."""
    counts: NDArray[np.float64]
    """The number of nominal background events, by cut."""

    def __add__(self, other: Self) -> Self:
        return replace(
            self,
            passing=self.passing + other.passing,
            squares=self.squares + other.squares,
            counts=self.counts + other.counts,
        )

    def thinned(self) -> Self:
        """With a fine grid of cuts reduced to the tightest that pass each rung of the ladder."""
        tightest = np.searchsorted(-self.counts, -ladder(int(self.counts[0])), side="right") - 1
        kept = np.union1d(0, tightest)
        return replace(
            self,
            cuts=self.cuts[kept],
            passing=self.passing[..., kept],
            squares=self.squares[:, kept],
            counts=self.counts[kept],
        )

    def scaled_to(self, expected_yields: Mapping[str, float] | None) -> Self:
        """Variations get the nominal sample's factor, which keeps their change in rate."""
        if not isinstance(expected_yields, Mapping | None):
            raise TypeError("expected_yields is a dictionary, such as {'signal': 200, 'background': 10_000}")
        factors = np.ones(2)
        for name, total in (expected_yields or {}).items():
            check_choice("key of expected_yields", name, _CLASSES)
            check_number(f"the expected {name} yield", total, 0, above=True)
            index = _CLASSES.index(name)
            factors[index] = total / self.passing[index, 0, :, 0].sum()
        passing = self.passing * factors[:, None, None, None]
        return replace(self, passing=passing, squares=self.squares * factors[0] ** 2)

    def with_sources(self, names: Sequence[str]) -> Self:
        """With only the named sources."""
        for name in names:
            check_choice("source", name, self.sources)
        samples = [0, *(2 * self.sources.index(name) + side for name in names for side in (1, 2))]
        return replace(self, sources=tuple(names), passing=self.passing[:, samples])
