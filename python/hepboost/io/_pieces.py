"""The stream of selected events, chunk by chunk, each with its varied copies."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepboost._progress import progress_bar
from hepboost._validation import as_event_ids
from hepboost.io._datasets import Dataset
from hepboost.io._expression import Expression, columns_of
from hepboost.io._operations import Value, is_jagged
from hepboost.io._plan import Change, Direction, Member, Plan
from hepboost.io._sources import tables
from hepboost.io._table import Chunk, Table

MOST_KEPT_BYTES = 1 << 28
"""Events up to this size stay in memory after the first pass. Larger samples are read again for each."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Selected events. Varied rows share with the nominal ones each array that does not change."""

    features: Mapping[str, NDArray[np.floating]]
    weights: NDArray[np.float64] | None
    keys: NDArray[np.uint64]
    """The event ids, or else the entry numbers in the dataset."""
    entries: NDArray[np.int32]
    """The entry numbers in the chunk."""

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return [*self.features.values(), self.keys, self.entries, *([] if self.weights is None else [self.weights])]

    def matrix(self, names: Sequence[str]) -> NDArray[np.floating]:
        return np.stack([self.features[name] for name in names]).T

    def take(self, kept: NDArray[np.bool]) -> Rows:
        rows = np.flatnonzero(kept)
        features = {name: column[rows] for name, column in self.features.items()}
        return Rows(features, None if self.weights is None else self.weights[rows], self.keys[rows], self.entries[rows])


@dataclass(frozen=True, eq=False)
class Piece:
    """A chunk of a dataset, or with no `nominal`, of the files that replace it in one direction."""

    member: Member
    nominal: Rows | None
    varied: dict[Direction, Rows] = field(default_factory=dict)

    @property
    def bytes(self) -> int:
        every = [rows for rows in (self.nominal, *self.varied.values()) if rows is not None]
        return sum({id(array): array.nbytes for rows in every for array in rows.arrays}.values())

    def map(self, function: Callable[[Rows], Rows]) -> Piece:
        nominal = None if self.nominal is None else function(self.nominal)
        return Piece(self.member, nominal, {direction: function(rows) for direction, rows in self.varied.items()})


class Pieces:
    """Can be gone through several times."""

    def __init__(self, plan: Plan, most_kept_bytes: float | None = None) -> None:
        self._plan = plan
        self._most_kept_bytes = MOST_KEPT_BYTES if most_kept_bytes is None else most_kept_bytes
        self._kept: list[Piece] | None = None

    @property
    def fits_in_memory(self) -> bool:
        """Known after the first pass."""
        return self._kept is not None

    def __iter__(self) -> Iterator[Piece]:
        if self._kept is not None:
            yield from self._kept
            return
        kept, sizes = list[Piece](), Counter[Member]()
        for piece, share_read in self._read():
            sizes[piece.member] += piece.bytes
            # Giving up early matters, since the allocator would hold on to what had been kept.
            if sizes.total() + sizes[piece.member] * (1 / share_read - 1) > self._most_kept_bytes:
                self._most_kept_bytes = 0
                kept.clear()
            else:
                kept.append(piece)
            yield piece
        self._kept = kept if self._most_kept_bytes else None

    def drain(self) -> Iterator[Piece]:
        """The last pass, which frees each piece as it goes."""
        kept, self._kept = self._kept, None
        if kept is None:
            yield from (piece for piece, _ in self._read())
        while kept:
            yield kept.pop(0)

    def _read(self) -> Iterator[tuple[Piece, float]]:
        """Each piece, with the share of its dataset's nominal files that has been read."""
        features = self._plan.features
        for member in self._plan.members:
            in_place = {direction: change for direction, change in member.changes.items() if not change.replacement}
            for nominal, varied, share_read in _read_dataset(member.name, member.dataset, features, in_place):
                yield Piece(member, nominal, varied), share_read
            for direction, change in member.changes.items():
                if change.replacement:
                    name = f"{member.name} ({' '.join(direction)})"
                    for rows, *_ in _read_dataset(name, change.replacement, features, {}):
                        yield Piece(member, None, {direction: rows}), 1


def _read_dataset(
    name: str, dataset: Dataset, features: Sequence[str], changes: Mapping[Direction, Change]
) -> Iterator[tuple[Rows, dict[Direction, Rows], float]]:
    first_entry = 0
    with progress_bar(f"Reading {name}") as report:
        for table, (before, after) in tables(dataset.source, dataset.tree, dataset.friends):
            reader = _TableReader(table, dataset, features, changes)
            for chunk in reader.chunks():
                share_read = before + (after - before) * table.share_read
                yield *reader.select(chunk, first_entry), share_read
                first_entry += chunk.size
                report(share_read)


@dataclass(frozen=True)
class _Recipe:
    """The expressions of the nominal events or of one direction."""

    weight: Expression | None
    redefined: Mapping[str, Expression] = field(default_factory=dict)


class _TableReader:
    def __init__(
        self, table: Table, dataset: Dataset, features: Sequence[str], changes: Mapping[Direction, Change]
    ) -> None:
        def compiled(text: str | None) -> Expression | None:
            return table.expression(text) if text else None

        self._table, self._scale, self._changes = table, dataset.scale, changes
        self._features = {text: table.expression(text) for text in features}
        self._selection, self._event_id = compiled(dataset.selection), compiled(dataset.event_id)
        self._weight = compiled(dataset.weight)
        self._recipes = {
            direction: _Recipe(
                compiled(change.weight) or self._weight,
                {table.column(column): table.expression(text) for column, text in change.columns.items()},
            )
            for direction, change in changes.items()
        }

    def chunks(self) -> Iterable[Chunk]:
        tags = [change.tag for change in self._changes.values() if change.tag]
        if missing := [tag for tag in tags if tag not in self._table.tags]:
            raise ValueError(f"{self._table.name} lacks the variation {':'.join(missing[0])}")
        needed = columns_of(*self._features.values(), self._selection, self._event_id, self._weight)
        for recipe in self._recipes.values():
            needed |= columns_of(recipe.weight, *recipe.redefined.values())
        return self._table.chunks(needed, tags)

    def select(self, chunk: Chunk, first_entry: int) -> tuple[Rows, dict[Direction, Rows]]:
        nominal = self._rows(chunk, self._weight, first_entry)
        varied = {}
        for direction, recipe in self._recipes.items():
            tag = self._changes[direction].tag
            view = chunk.varied[tag] if tag else chunk
            redefined = {column: _evaluated(expression, view) for column, expression in recipe.redefined.items()}
            view = replace(view, columns={**view.columns, **redefined})
            changed = {column for column, values in chunk.columns.items() if view.columns[column] is not values}
            varied[direction] = self._rows(view, recipe.weight, first_entry, nominal, changed)
        return nominal, varied

    def _rows(
        self,
        chunk: Chunk,
        weight: Expression | None,
        first_entry: int,
        nominal: Rows | None = None,
        changed: set[str] | None = None,
    ) -> Rows:
        entries = np.flatnonzero(chunk.passing(self._selection)).astype(np.int32)
        if nominal is not None and not np.array_equal(entries, nominal.entries):
            nominal = None

        def selected(expression: Expression, dtype: type | None = None) -> NDArray[Any]:
            values = chunk.numbers(expression)
            with np.errstate(over="ignore"):  # Beyond float32 is infinite, as in the engine.
                return np.asarray(values if len(entries) == chunk.size else values[entries], dtype)

        features = {
            name: selected(expression, np.float32)
            if nominal is None or expression.columns & (changed or set())
            else nominal.features[name]
            for name, expression in self._features.items()
        }
        weights = selected(weight, np.float64) * self._scale if weight else None
        if weights is None and self._scale != 1:
            weights = np.full(len(entries), float(self._scale))
        if nominal is not None:
            return Rows(features, weights, nominal.keys, nominal.entries)
        if self._event_id is None:
            return Rows(features, weights, entries.astype(np.uint64) + first_entry, entries)
        what = f"the event id {self._event_id.text!r} in {self._table.name}"
        return Rows(features, weights, as_event_ids(selected(self._event_id), len(entries), what), entries)


def _evaluated(expression: Expression, chunk: Chunk) -> Value:
    result = expression(chunk.columns)
    return result if is_jagged(result) else chunk.values(expression)
