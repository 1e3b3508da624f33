"""Sources of systematic uncertainty, in the one form that training and evaluation share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost._shifts import Shift, VariedEvents, resolve
from hepboost._validation import Columns, Table, as_event_ids, as_labels, as_weights, count_rows, take_rows

__all__ = ["Sample", "Variation", "VariationSet", "VariedEvents"]


@dataclass(frozen=True, eq=False)
class Sample:
    """Events that are not row for row with others: a separately simulated variation, or the nominal sample.

    As a variation it is matched to the nominal events by `event_id`, and may gain and lose events. Matched events
    need no `y` or `sample_weight` of their own. Without ids it is an independent sample, and is never paired.
    Where ids repeat within a class, `nominal_rows` can give each event's row in the nominal sample, or -1 for none.
    """

    X: Table
    y: ArrayLike | None = None
    sample_weight: ArrayLike | None = None
    event_id: ArrayLike | None = None
    nominal_rows: ArrayLike | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return count_rows(self.X)

    def __repr__(self) -> str:
        return f"<Sample of {len(self)} events>"

    @cached_property
    def _labels(self) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        return as_labels(self.y, len(self))

    @property
    def classes(self) -> NDArray[Any]:
        """The labels of background and signal."""
        return self._labels[0]

    @property
    def is_signal(self) -> NDArray[np.bool_]:
        return self._labels[1]

    @cached_property
    def weights(self) -> NDArray[np.float64] | None:
        """`sample_weight`, checked."""
        return as_weights(self.sample_weight, len(self))

    @cached_property
    def ids(self) -> NDArray[np.uint64] | None:
        """`event_id`, checked."""
        return None if self.event_id is None else as_event_ids(self.event_id, len(self))

    def take(self, rows: NDArray[np.integer]) -> Sample:
        """The listed events."""
        return Sample(*(take_rows(values, rows) for values in (self.X, self.y, self.weights, self.ids)))


@dataclass(frozen=True, eq=False)
class Variation:
    """One source of systematic uncertainty. With one direction only, its shift counts on both sides.

    Parameters
    ----------
    up, down
        The varied features. A table is row for row with X, and may hold just the columns that change, as in
        `{"tau_pt": 1.03 * X.tau_pt}`. Any other sample is given as a `Sample`.
    up_weight, down_weight
        The varied weights, row for row with X. They replace `sample_weight`, and are no factors on it.
    applies_to
        "signal", "background" or a class label, if only that class varies.
    evaluation_only
        Training passes over the source, while significances include it.
    """

    name: str
    up: Table | Sample | None = None
    down: Table | Sample | None = None
    _: KW_ONLY
    up_weight: ArrayLike | None = None
    down_weight: ArrayLike | None = None
    applies_to: object = None
    evaluation_only: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise TypeError("a variation's first argument is its name, as in Variation('JES', up=X_up, down=X_down)")
        if not self._directions:
            raise ValueError(f"variation {self.name!r} needs up, down, up_weight or down_weight")
        for direction, (events, weights) in self._directions.items():
            if isinstance(events, Sample) and weights is not None:
                raise ValueError(
                    f"variation {self.name!r}: give the weights of a Sample as its sample_weight, "
                    f"not as {direction}_weight"
                )

    def __repr__(self) -> str:
        return f"<Variation {self.name!r}: {' and '.join(self._directions)}>"

    @property
    def _directions(self) -> dict[str, tuple[Any, Any]]:
        both = {"up": (self.up, self.up_weight), "down": (self.down, self.down_weight)}
        return {direction: parts for direction, parts in both.items() if any(part is not None for part in parts)}

    def shifts(self, nominal: Sample, features: Columns | None = None) -> list[Shift]:
        """What each direction changes in the listed columns of `nominal`, or in all. This is what training takes."""
        return [
            resolve(f"variation {self.name!r} ({direction})", events, weights, self.applies_to, nominal, features)
            for direction, (events, weights) in self._directions.items()
        ]

    def apply(self, nominal: Sample) -> list[VariedEvents]:
        """The whole varied sample of each direction, with the events of a class that does not vary."""
        return [shift.apply(nominal) for shift in self.shifts(nominal)]

    def take(
        self,
        rows: NDArray[np.integer],
        nominal: Sample,
        keeps_unmatched: Callable[[NDArray[np.uint64]], NDArray[np.bool_]] | None = None,
    ) -> Self:
        """The variation of `nominal.take(rows)`, in which every varied copy stays with its event.

        Varied events that have no nominal one are shared out, so that disjoint rows never get the same event.
        `keeps_unmatched` can decide instead, from their ids or, where they have none, their row numbers.
        """
        new_rows = np.full(len(nominal), -1)
        new_rows[rows] = np.arange(len(rows))
        is_kept = new_rows >= 0
        shifts = self.shifts(nominal, features=())
        changes: dict[str, Any] = {}
        for (direction, (events, weights)), shift in zip(self._directions.items(), shifts, strict=True):
            if shift.nominal_rows is None:
                changes |= {direction: take_rows(events, rows), f"{direction}_weight": take_rows(weights, rows)}
                continue
            ids = np.arange(len(events), dtype=np.uint64) if events.ids is None else events.ids
            unmatched = keeps_unmatched(ids) if keeps_unmatched else is_kept[_spread(ids, len(nominal))]
            is_matched = shift.nominal_rows >= 0
            kept = np.flatnonzero(np.where(is_matched, is_kept[shift.nominal_rows], unmatched))
            matches = np.where(is_matched, new_rows[shift.nominal_rows], -1)
            changes[direction] = replace(events.take(kept), nominal_rows=matches[kept])
        return replace(self, **changes)


class VariationSet:
    """Variations that scikit-learn's searches and cross-validation split along with the rows of `nominal`."""

    def __init__(self, variations: Variation | Iterable[Variation], nominal: Sample) -> None:
        self._variations = as_variations(variations)
        self._nominal = nominal

    @property
    def shape(self) -> tuple[int]:
        return (len(self._nominal),)

    def __iter__(self) -> Iterator[Variation]:
        return iter(self._variations)

    def __getitem__(self, key: Any) -> list[Variation]:
        rows = np.arange(len(self._nominal))[key]
        return [variation.take(rows, self._nominal) for variation in self._variations]


def _spread(ids: NDArray[np.uint64], count: int) -> NDArray[np.uint64]:
    """Fibonacci hashing onto [0, count), which spreads consecutive ids evenly."""
    return (ids * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) * np.uint64(count) >> np.uint64(32)


def as_variations(variations: Variation | Iterable[Variation] | None) -> list[Variation]:
    """A list of variations with distinct names."""
    listed = [variations] if isinstance(variations, Variation) else [] if variations is None else list(variations)
    names: set[str] = set()
    for variation in listed:
        if not isinstance(variation, Variation):
            raise TypeError(f"variations must be a list of hepboost.Variation, but holds a {type(variation).__name__}")
        if variation.name in names:
            raise ValueError(f"more than one variation is called {variation.name!r}")
        names.add(variation.name)
    return listed
