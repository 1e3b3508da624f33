"""One direction of a variation, checked and matched against the nominal events."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost._tables import is_pandas_frame
from hepboost._validation import (
    Columns,
    Matrix,
    Table,
    as_event_ids,
    as_features,
    as_weights,
    column_keys,
    column_names,
    column_positions,
    count_rows,
    encode_labels,
    unknown_name,
)

if TYPE_CHECKING:
    from hepboost.variation import Sample

type Covers = Literal["both", "background", "signal"]


@dataclass(frozen=True, eq=False)
class VariedEvents:
    """A whole varied sample, ready to be scored."""

    X: Table
    """The nominal table itself where only weights vary. Otherwise a data frame, or an array if it has no names."""
    is_signal: NDArray[np.bool_]
    weights: NDArray[np.float64]
    nominal_rows: NDArray[np.int64]
    """Each event's row in the nominal sample, or -1 where it has none."""
    event_id: NDArray[np.uint64] | None


@dataclass(frozen=True, eq=False)
class Shift:
    """What one direction changes. None means "as in the nominal sample"."""

    covers: Covers
    features: Matrix | None
    columns: list[int]
    """The nominal feature that each column of `features` replaces."""
    weights: NDArray[np.float64] | None
    nominal_rows: NDArray[np.int64] | None = None
    is_signal: NDArray[np.bool_] | None = None
    event_id: NDArray[np.uint64] | None = None

    def apply(self, nominal: Sample) -> VariedEvents:
        """The whole varied sample, for a shift that was resolved for all the columns of `nominal`."""
        weights = np.ones(len(nominal)) if nominal.weights is None else nominal.weights
        varies = _covered(self.covers, nominal.is_signal)
        if self.nominal_rows is None:
            X = nominal.X
            if self.features is not None:
                matrix: Any = np.array(as_features(X), order="F")
                for position, column in enumerate(self.columns):
                    np.copyto(matrix[:, column], self.features[:, position], where=varies)
                X = _named_like(X, matrix)
            weights = weights if self.weights is None else np.where(varies, self.weights, weights)
            return VariedEvents(X, nominal.is_signal, weights, np.arange(len(nominal)), nominal.ids)

        assert self.features is not None
        assert self.is_signal is not None
        assert self.weights is not None
        own = _covered(self.covers, self.is_signal)

        def joined(varied: NDArray[Any], unvaried: NDArray[Any]) -> NDArray[Any]:
            return np.concatenate([varied[own], unvaried[~varies]])

        return VariedEvents(
            _named_like(nominal.X, joined(self.features, as_features(nominal.X))),
            joined(self.is_signal, nominal.is_signal),
            joined(self.weights, weights),
            joined(self.nominal_rows, np.arange(len(nominal))),
            None if self.event_id is None or nominal.ids is None else joined(self.event_id, nominal.ids),
        )


def _covered(covers: Covers, is_signal: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.ones_like(is_signal) if covers == "both" else is_signal == (covers == "signal")


def _named_like(X: Table, matrix: Matrix) -> Table:
    if (names := column_names(X)) is None:
        return matrix
    import pandas

    return pandas.DataFrame(matrix, columns=names, copy=False)


def resolve(
    what: str, events: Any, weights: ArrayLike | None, applies_to: object, nominal: Sample, features: Columns | None
) -> Shift:
    """The shift of the direction called `what`, whose `events` are a table, a Sample or None."""
    from hepboost.variation import Sample

    covers = _covers(applies_to, nominal.classes, what)
    keys = column_keys(nominal.X)
    wanted = range(len(keys)) if features is None else column_positions(keys, features)
    if isinstance(events, Sample):
        return _separate_sample(what, events, covers, nominal, keys, wanted)
    matrix, columns = None, list[int]()
    if events is not None:
        _check_row_for_row(what, events, nominal)
        key_of = _keys_by_position(what, events, keys, wanted)
        columns = [index for index, position in enumerate(wanted) if position in key_of]
        if columns:
            matrix = as_features(events, [key_of[wanted[index]] for index in columns], what=what)
    return Shift(covers, matrix, columns, as_weights(weights, len(nominal), f"the weight of {what}"))


def _covers(applies_to: object, classes: NDArray[Any], what: str) -> Covers:
    if applies_to is None:
        return "both"
    background, signal = classes.tolist()
    meanings: dict[object, Covers] = {"background": "background", "signal": "signal"}
    meanings |= {background: "background", signal: "signal"}
    if applies_to not in meanings:
        raise unknown_name(f"applies_to of {what}", applies_to, meanings)
    return meanings[applies_to]


def _check_row_for_row(what: str, table: Table, nominal: Sample) -> None:
    advice = "Give a sample with other or reordered events as hepboost.Sample(X, y, sample_weight, event_id)."
    if (rows := count_rows(table)) != len(nominal):
        raise ValueError(
            f"{what} has {rows} events, so it is not row for row with the {len(nominal)} of X. {advice} "
            "In a cross-validation, wrap the variations in a hepboost.VariationSet."
        )
    if is_pandas_frame(nominal.X) and is_pandas_frame(table):
        index, nominal_index = table.index, nominal.X.index
        if not index.equals(nominal_index) and index.sort_values().equals(nominal_index.sort_values()):
            raise ValueError(f"by its index, {what} has the rows of X in another order. {advice}")


def _keys_by_position(what: str, table: Table, keys: Columns, wanted: Any) -> dict[int, Any]:
    """The key in `table` of each nominal column that it holds."""
    own_keys = column_keys(table)
    if column_names(table) is None and not isinstance(table, Mapping):
        if len(own_keys) != len(keys):
            raise ValueError(
                f"{what} has {len(own_keys)} columns, but X has {len(keys)}. "
                "To vary only some, give a dictionary from their names or numbers to their values."
            )
        return dict(enumerate(own_keys))
    if column_names(table) and not isinstance(keys[0], str):
        raise ValueError(f"{what} has named columns, but X has none to match them to")
    # Beside a full set of features, other columns are bystanders. In a partial table they would be misspellings.
    if set(own_keys) >= {keys[position] for position in wanted}:
        return {position: keys[position] for position in wanted}
    return dict(zip(column_positions(keys, own_keys, f"X, named by {what}"), own_keys, strict=True))


def _separate_sample(what: str, sample: Sample, covers: Covers, nominal: Sample, keys: Columns, wanted: Any) -> Shift:
    count = len(sample)
    if not count:
        raise ValueError(f"{what} has no events")
    key_of = _keys_by_position(what, sample.X, keys, wanted)
    if missing := [keys[position] for position in wanted if position not in key_of]:
        raise ValueError(f"{what} is a separate sample, so it needs every feature, but lacks {missing[0]!r}")
    matrix = as_features(sample.X, [key_of[position] for position in wanted], what=what) if wanted else None

    is_signal = None if sample.y is None else encode_labels(sample.y, nominal.classes, count, f"y of {what}")
    ids, rows = None, np.full(count, -1)
    if sample.event_id is not None:
        ids = as_event_ids(sample.event_id, count, f"event_id of {what}")
    if sample.nominal_rows is not None:
        rows = as_event_ids(sample.nominal_rows, count, f"nominal_rows of {what}").view(np.int64)
        if rows.min() < -1 or rows.max() >= len(nominal):
            raise ValueError(f"nominal_rows of {what} must be -1 or rows of the {len(nominal)} nominal events")
    elif ids is not None:
        rows = _match(what, ids, is_signal, covers, nominal)
    is_unmatched = rows < 0
    if is_signal is None:
        if covers == "both" and is_unmatched.any():
            raise ValueError(
                f"{what} needs y or applies_to, as {is_unmatched.sum()} of its events match no nominal one"
            )
        is_signal = np.where(is_unmatched, covers == "signal", nominal.is_signal[rows])
    elif strays := np.count_nonzero(~is_unmatched & (is_signal != nominal.is_signal[rows])):
        raise ValueError(f"nominal_rows of {what} matches {strays} events with events of the other class")
    if covers == "both" and is_signal.all() == is_signal.any():
        covers = "signal" if is_signal[0] else "background"  # The other class was not simulated, rather than lost.
    if not (is_covered := _covered(covers, is_signal)).any():
        raise ValueError(f"{what} applies to the {covers}, but has no such events")

    weights = as_weights(sample.sample_weight, count, f"sample_weight of {what}")
    if weights is None and nominal.weights is None:
        weights = np.ones(count)
    elif weights is None:
        assert nominal.weights is not None
        if strangers := np.count_nonzero(is_unmatched & is_covered):
            raise ValueError(f"{what} needs sample_weight, as {strangers} of its events match no nominal one")
        weights = nominal.weights[rows]
    return Shift(covers, matrix, list(range(len(wanted))), weights, rows, is_signal, ids)


def _match(
    what: str, ids: NDArray[np.uint64], is_signal: NDArray[np.bool_] | None, covers: Covers, nominal: Sample
) -> NDArray[np.int64]:
    """Each id's nominal row, or -1. Classes are matched apart, as their simulations may reuse event numbers."""
    import pandas

    if nominal.ids is None:
        raise ValueError(f"{what} has event ids, so the nominal events need theirs too: pass event_id")
    if is_signal is None:
        # A sample that applies to one class may hold the other too, which its ids tell unless they are reused.
        is_told_by_id = covers == "both" or pandas.Index(nominal.ids).is_unique
        groups = [(np.arange(len(ids)), np.flatnonzero(is_told_by_id | _covered(covers, nominal.is_signal)))]
    else:
        sides = (False, True) if covers == "both" else (covers == "signal",)
        groups = [(np.flatnonzero(is_signal == side), np.flatnonzero(nominal.is_signal == side)) for side in sides]
    rows = np.full(len(ids), -1)
    for own, candidates in groups:
        if not own.size:
            continue
        own_ids, nominal_ids = pandas.Index(ids[own]), pandas.Index(nominal.ids[candidates])
        for index, owner in ((nominal_ids, "the nominal sample"), (own_ids, what)):
            if not index.is_unique:
                raise ValueError(
                    f"{owner} repeats event ids, such as {index[index.duplicated()][0]}, so its events cannot be "
                    "matched. Combine the event number with the run or sample number, or give nominal_rows."
                )
        found = nominal_ids.get_indexer(own_ids)
        rows[own] = np.where(found >= 0, candidates[found], -1)
    return rows
