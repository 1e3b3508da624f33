"""Labelled events with their variations, gathered in two passes over the pieces."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hepboost._tables import BinnedFeatures
from hepboost._validation import Table, check_total
from hepboost.io._datasets import AnyVaried
from hepboost.io._pieces import Piece, Pieces, Rows
from hepboost.io._plan import Datasets, Direction, Member, Plan
from hepboost.io._table import release_freed_memory
from hepboost.variation import Sample, Variation

_EDGE_ROWS = 1 << 16


@dataclass(frozen=True, eq=False)
class LabelledEvents:
    """What `read_events` returns: the arguments of `fit` and of `hepboost.significance.evaluate`.

    `X` is a data frame or `BinnedFeatures`, and `y` is 1 for signal. `datasets` is a data frame with the class,
    number of events and yield of each dataset.
    """

    X: Table = field(repr=False)
    y: NDArray[np.int8] = field(repr=False)
    sample_weight: NDArray[np.float64] | None = field(repr=False)
    event_id: NDArray[np.uint64] | None = field(repr=False)
    variations: list[Variation]
    datasets: pd.DataFrame


def read_events(
    features: Sequence[str],
    *,
    signal: Datasets,
    background: Datasets,
    variations: Sequence[AnyVaried] | None = None,
    max_bins: int | None = None,
) -> LabelledEvents:
    """Read signal and background, with their variations.

    Parameters
    ----------
    features
        Columns or expressions. They name the columns of `X`, and so the model's features.
    signal, background
        A `Dataset`, a list of them, or a bare source as `read` takes it.
    variations
        `VariedColumns`, `VariedWeights`, `VariedFiles` and `VariedFrame`. By default, whatever `Vary` put into the
        sources.
    max_bins
        Keep each feature only as one byte, in at most so many bins, for samples that would not fit in memory. The
        files are read twice, and `X` is then good for training alone.
    """
    plan = Plan(features, {"background": background, "signal": signal}, variations)
    pieces = Pieces(plan, most_kept_bytes=np.inf if max_bins is None else 0)
    return gather(Survey(plan, pieces), pieces.drain(), max_bins)


class Survey:
    """The first pass: how many events there are, what each direction changes, and a sample for the bin edges."""

    def __init__(self, plan: Plan, pieces: Iterable[Piece] = (), features: Sequence[str] | None = None) -> None:
        self.plan = plan
        self.features = features or plan.features
        self.counts = dict.fromkeys(plan.members, 0)
        self.totals = dict.fromkeys(plan.members, 0.0)
        self._whole_counts, self._whole_totals = dict(self.counts), dict(self.totals)
        self._bad_weights = dict(self.counts)
        self.has_weights = any(member.dataset.expected_yield for member in plan.members)
        self.separate: set[Direction] = set()
        """The directions that are not row for row with the nominal events."""
        self.reweighted: set[Direction] = set()
        self.changed: defaultdict[Direction, set[str]] = defaultdict(set)
        self._edge_rows: list[NDArray[np.floating]] = []
        self._edge_ranks: list[NDArray[np.float64]] = []
        self._share, self._random = 1.0, np.random.default_rng(0)
        self.separate |= {d for m in plan.members for d, change in m.changes.items() if change.replacement}
        for piece in pieces:
            self.add(piece)

    def add(self, piece: Piece, part: Callable[[Piece], Piece] = lambda whole: whole) -> None:
        """Take in a `part` of the piece. Expected yields refer to the whole, as a part may lack a small dataset."""
        if piece.nominal is None:
            return
        self._whole_counts[piece.member] += len(piece.nominal)
        weights = _weights(piece.nominal)
        is_finite = np.isfinite(weights)
        self._whole_totals[piece.member] += weights.sum(where=is_finite)
        self._bad_weights[piece.member] += len(weights) - int(np.count_nonzero(is_finite))
        piece = part(piece)
        nominal = piece.nominal
        assert nominal is not None
        self.counts[piece.member] += len(nominal)
        self.totals[piece.member] += 0 if self._bad_weights[piece.member] else _weights(nominal).sum()
        self.has_weights |= nominal.weights is not None
        self._sample(nominal)
        for direction in piece.varied.keys() & self.plan.directions:
            rows = piece.varied[direction]
            if not _same(rows.entries, nominal.entries):
                self.separate.add(direction)
                continue
            self.changed[direction] |= {n for n in self.features if not _same(rows.features[n], nominal.features[n])}
            if not _same(rows.weights, nominal.weights):
                self.reweighted.add(direction)

    def _sample(self, rows: Rows) -> None:
        """Keep each event with one probability, which halves whenever the sample has doubled."""
        ranks = self._random.random(len(rows))
        self._edge_rows.append(rows.take(ranks < self._share).matrix(self.features))
        self._edge_ranks.append(ranks[ranks < self._share])
        while sum(map(len, self._edge_ranks)) > 2 * _EDGE_ROWS:
            self._share /= 2
            pairs = list(zip(self._edge_rows, self._edge_ranks, strict=True))
            self._edge_rows = [matrix[ranks < self._share] for matrix, ranks in pairs]
            self._edge_ranks = [ranks[ranks < self._share] for _, ranks in pairs]

    @property
    def edge_sample(self) -> NDArray[np.floating]:
        return np.concatenate(self._edge_rows)

    def check(self) -> None:
        """The whole comes first, so that a message counts the user's events and not a fold's."""
        for member, count in self._bad_weights.items():
            if count:
                raise ValueError(
                    f"the weight {member.dataset.weight!r} of {member.name} is NaN or infinite for {count} of "
                    f"{self._whole_counts[member]} events"
                )
        for group in self.plan.groups:
            members = [member for member in self.counts if member.group == group]
            if not (count := sum(self._whole_counts[member] for member in members)):
                selection = members[0].dataset.selection
                raise ValueError(f"The {group} has no events" + (f" that pass {selection!r}" if selection else ""))
            check_total(sum(self._whole_totals[m] * self.factor(m) for m in members), count, f"the {group}")
            if sum(self.totals[member] * self.factor(member) for member in members) <= 0:
                raise ValueError(
                    f"The {group} ({count} events) is too small to split into training and test events"
                    + (", or its event_id has too few distinct values" if self.plan.has_ids else "")
                )

    def factor(self, member: Member) -> float:
        """What takes the dataset to its expected yield. Its variations get the same, and keep their change in rate."""
        if member.dataset.expected_yield is None:
            return 1
        check_total(self._whole_totals[member], self._whole_counts[member], member.name)
        return member.dataset.expected_yield / self._whole_totals[member]


def _same(first: NDArray[Any] | None, second: NDArray[Any] | None) -> bool:
    return first is second or (first is not None and second is not None and np.array_equal(first, second, True))


def gather(survey: Survey, pieces: Iterable[Piece], max_bins: int | None = None) -> LabelledEvents:
    """The second pass."""
    survey.check()
    plan, names, size = survey.plan, survey.features, sum(survey.counts.values())
    binned = (
        None if max_bins is None else BinnedFeatures.reserve(_frame(survey.edge_sample, names), size, max_bins=max_bins)
    )
    matrix = np.empty((0 if max_bins else size, len(names)), np.float32, order="F")
    weights = np.empty(size) if survey.has_weights else None
    ids = np.empty(size, np.uint64) if plan.has_ids else None
    directions = {direction: _Collector(survey, direction) for direction in plan.directions}
    start = 0
    for piece in pieces:
        for collector in directions.values():
            collector.add(piece, start)
        if (rows := piece.nominal) is None:
            continue
        place = slice(start, start := start + len(rows))
        if start > size:
            break
        if binned is None:
            for position, name in enumerate(names):
                matrix[place, position] = rows.features[name]
        else:
            binned.append(_frame(rows.matrix(names), names))
        if weights is not None:
            weights[place] = _weights(rows) * survey.factor(piece.member)
        if ids is not None:
            ids[place] = rows.keys
    if start != size:
        raise ValueError("The files changed while they were being read")
    release_freed_memory()

    stops = np.cumsum(list(survey.counts.values()))
    places = {m: slice(stop - count, stop) for (m, count), stop in zip(survey.counts.items(), stops, strict=True)}
    y = np.repeat(np.array([member.label for member in plan.members], np.int8), list(survey.counts.values()))
    variations = [_variation(varied, directions, ids, places) for varied in plan.variations]
    summary = pd.DataFrame(
        [(m.group, count, survey.totals[m] * survey.factor(m)) for m, count in survey.counts.items()],
        index=pd.Index([member.name for member in plan.members], name="dataset"),
        columns=["class", "events", "yield"],
    )
    return LabelledEvents(_frame(matrix, names) if binned is None else binned, y, weights, ids, variations, summary)


def _frame(matrix: NDArray[np.floating], names: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(matrix, columns=names, copy=False)


def _weights(rows: Rows) -> NDArray[np.float64]:
    return np.ones(len(rows)) if rows.weights is None else rows.weights


class _Collector:
    """One direction: only the columns that change where it is row for row, and otherwise whole events."""

    def __init__(self, survey: Survey, direction: Direction) -> None:
        self._survey, self._direction = survey, direction
        self._is_separate = direction in survey.separate
        varying = [member for member in survey.plan.members if any(name == direction[0] for name, _ in member.changes)]
        self.labels = {member.label for member in varying}
        self._names = [name for name in survey.features if self._is_separate or name in survey.changed[direction]]
        self._parts: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
        self._unmatched: defaultdict[Member, list[int]] = defaultdict(list)
        """Which parts are matched by id, once every nominal id is known."""

    def add(self, piece: Piece, start: int) -> None:
        member, nominal, parts = piece.member, piece.nominal, self._parts
        rows = piece.varied.get(self._direction) if self._direction in member.changes else nominal
        if rows is None or (self._is_separate and member.label not in self.labels):
            return
        if self._names:
            parts["X"].append(rows.matrix(self._names))
        if self._is_separate or self._direction in self._survey.reweighted or not self._names:
            parts["weights"].append(_weights(rows) * self._survey.factor(member))
        if not self._is_separate:
            return
        parts["y"].append(np.full(len(rows), member.label, np.int8))
        parts["ids"].append(rows.keys)
        if nominal is None:
            if (replacement := member.changes[self._direction].replacement) and replacement.event_id:
                self._unmatched[member].append(len(parts["rows"]))
            parts["rows"].append(np.full(len(rows), -1))
        else:
            parts["rows"].append(_rows_of(rows.entries, pd.Index(nominal.entries), start))

    def finish(self, ids: NDArray[np.uint64] | None, places: dict[Member, slice]) -> dict[str, Any]:
        """This direction's arguments of `Variation`."""
        side, parts = self._direction[1], self._parts
        if ids is not None:
            for member, numbers in self._unmatched.items():
                self._match(member, numbers, ids[places[member]], places[member].start)
        joined = {kind: np.concatenate(parts.pop(kind)) for kind in list(parts)}
        X = _frame(joined["X"], self._names) if "X" in joined else None
        if not self._is_separate:
            return {side: X, f"{side}_weight": joined.get("weights")}
        for label in self.labels:
            if label not in joined.get("y", ()):
                name, group = self._direction[0], self._survey.plan.groups[label]
                raise ValueError(f"variation {name!r} ({side}) leaves no {group} events")
        own_ids = None if ids is None else joined["ids"]
        return {side: Sample(X, joined["y"], joined["weights"], own_ids, nominal_rows=joined["rows"])}

    def _match(self, member: Member, numbers: list[int], nominal_ids: NDArray[np.uint64], start: int) -> None:
        nominal = pd.Index(nominal_ids)
        for index in (nominal, pd.Index(np.concatenate([self._parts["ids"][number] for number in numbers]))):
            if not index.is_unique:
                raise ValueError(
                    f"The event id {index[index.duplicated()][0]} is repeated, so {member.name} cannot be matched to "
                    f"variation {self._direction[0]!r}. Combine ids, as in 'run * 10000000000 + event'"
                )
        for number in numbers:
            self._parts["rows"][number] = _rows_of(self._parts["ids"][number], nominal, start)


def _rows_of(keys: NDArray[np.integer], nominal: pd.Index, start: int) -> NDArray[np.int64]:
    found = nominal.get_indexer(keys)
    return np.where(found >= 0, found + start, -1)


def _variation(
    varied: AnyVaried,
    collectors: dict[Direction, _Collector],
    ids: NDArray[np.uint64] | None,
    places: dict[Member, slice],
) -> Variation:
    own = [collector for (name, _), collector in collectors.items() if name == varied.name]
    sides = {key: value for collector in own for key, value in collector.finish(ids, places).items()}
    labels = own[0].labels
    applies_to = None if len(labels) == 2 else ("background", "signal")[min(labels)]
    return Variation(varied.name, **sides, applies_to=applies_to, evaluation_only=varied.evaluation_only)
