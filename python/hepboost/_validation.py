"""Checks of weights, labels, event ids and settings. Those of tables and names are gathered here too."""

import math
import os
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost._names import check_choice, nearest_name, unknown_name
from hepboost._tables import (
    BinnedFeatures,
    Columns,
    Matrix,
    Table,
    as_features,
    column_keys,
    column_names,
    column_positions,
    count_rows,
    match_features,
    take_rows,
)

__all__ = [
    "BinnedFeatures",
    "Columns",
    "Matrix",
    "Table",
    "as_column",
    "as_event_ids",
    "as_features",
    "as_labels",
    "as_numbers",
    "as_weights",
    "check_choice",
    "check_class_totals",
    "check_number",
    "check_total",
    "column_keys",
    "column_names",
    "column_positions",
    "count_rows",
    "encode_labels",
    "match_features",
    "nearest_name",
    "seed_of",
    "take_rows",
    "thread_count",
    "unknown_name",
]


def _events(count: int | np.integer) -> str:
    return f"{count} event{'' if count == 1 else 's'}"


def _described(values: object, what: str) -> str:
    name = getattr(values, "name", None)
    return f"{what} (column {name!r})" if isinstance(name, str) and name else what


def _check_length(values: NDArray[Any], count: int, what: str) -> None:
    if values.shape != (count,):
        raise ValueError(f"{what} has the shape {values.shape}, but needs one entry for each of {_events(count)}")


def _check_unmasked(values: object, what: str) -> None:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{what} is masked for {_events(np.ma.count_masked(values))}")


def as_numbers(values: ArrayLike, count: int, what: str) -> NDArray[np.float64]:
    """One finite float64 for each of `count` events."""
    what = _described(values, what)
    _check_unmasked(values, what)
    if np.iscomplexobj(np.asarray(values)):
        raise ValueError(f"Complex data not supported in {what}")
    try:
        numbers = np.asarray(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must hold numbers: {error}") from None
    _check_length(numbers, count, what)
    bad = ~np.isfinite(numbers)
    if bad.any():
        raise ValueError(f"{what} is NaN or infinite for {_events(bad.sum())}, first in row {bad.argmax()}")
    return numbers


def as_weights(weights: ArrayLike | None, count: int, what: str = "sample_weight") -> NDArray[np.float64] | None:
    """Finite weights of either sign. None, which means 1 for every event, stays None."""
    return None if weights is None else as_numbers(weights, count, what)


def check_total(total: float, count: int, what: str) -> None:
    """Refuse a sample, named by `what`, whose weights sum to `total`, if that is zero or less."""
    if not count:
        raise ValueError(f"{what} has no events")
    if not 0 < total < math.inf:
        raise ValueError(f"the weights of {what} ({_events(count)}) sum to {total:g}, but must sum to more than zero")


def check_class_totals(
    is_signal: NDArray[np.bool_], weights: NDArray[np.float64] | None, classes: NDArray[Any], where: str = ""
) -> None:
    """Refuse a class that is empty or whose weights sum to zero or less."""
    for label, members in zip(classes.tolist(), (~is_signal, is_signal), strict=True):
        count = int(np.count_nonzero(members))
        check_total(count if weights is None else np.einsum("i,i", weights, members), count, f"class {label!r}{where}")


def as_column(y: ArrayLike | None, count: int, what: str = "y") -> NDArray[Any]:
    """Labels or targets as a vector. As in scikit-learn, a matrix of one column passes with a warning."""
    if y is None:
        raise ValueError("this method requires y to be passed, but the target y is None")
    _check_unmasked(y, what)
    values = np.asarray(y)
    if values.ndim != 1:
        from sklearn.utils import column_or_1d

        values = column_or_1d(values, warn=True)
    _check_length(values, count, what)
    return values


def as_labels(y: ArrayLike | None, count: int, what: str = "y") -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The two classes in sorted order, of which the second is the signal, and which events are signal."""
    values, what = as_column(y, count, what), _described(y, what)
    if count < 2:
        raise ValueError(f"two classes need more than one sample, but {what} has {_events(count)}")
    if values.dtype.kind in "fc":
        as_numbers(values, count, what)
    try:
        # Two labels are found without sorting the events.
        is_like_first = values == values[0]
        other = is_like_first.argmin()
        classes = np.unique(values[[0, other]] if (is_like_first | (values == values[other])).all() else values)
    except TypeError:
        raise ValueError(f"Unknown label type: {what} mixes types, or lacks the label of some events") from None
    if len(classes) == 1:
        raise ValueError(f"{what} has one class only, {classes.tolist()[0]!r}, but needs signal and background")
    if len(classes) > 2:
        kind = "continuous values" if values.dtype.kind == "f" and (classes % 1).any() else "classes"
        raise ValueError(f"Only binary classification is supported. {what} has {len(classes)} {kind}.")
    return classes, is_like_first if values[0] == classes[1] else ~is_like_first


def encode_labels(y: ArrayLike | None, classes: NDArray[Any], count: int, what: str = "y") -> NDArray[np.bool_]:
    """Which events are signal, for labels that must be among known classes."""
    values = as_column(y, count, what)
    is_signal = values == classes[1]
    if (strangers := values[~is_signal & (values != classes[0])]).size:
        raise unknown_name(f"class in {what}", strangers[:1].tolist()[0], classes.tolist())
    return is_signal


def as_event_ids(ids: ArrayLike, count: int, what: str = "event_id") -> NDArray[np.uint64]:
    """64-bit ids with every bit kept. Negative ones wrap around, as in C++."""
    what = _described(ids, what)
    if isinstance(ids, list | tuple) and all(isinstance(value, Integral) for value in ids):
        # NumPy would make floats of a list that spans 2^63.
        ids = np.array([int(value) % 2**64 for value in ids], np.uint64)
    _check_unmasked(ids, what)
    values = np.asarray(ids)
    _check_length(values, count, what)
    if values.dtype.kind == "f":
        limit = 2.0 ** (np.finfo(values.dtype).nmant + 1)
        if inexact := np.count_nonzero(~(np.abs(values) < limit) | (np.floor(values) != values)):
            raise ValueError(
                f"{what} is {values.dtype}, and for {_events(inexact)} no whole number that this type holds exactly. "
                "Read the ids as integers."
            )
        values = values.astype(np.int64)
    if values.dtype.kind not in "iu":
        raise ValueError(f"{what} must hold integers, not {values.dtype}")
    return np.ascontiguousarray(values, np.uint64)


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, *, whole: bool = False, above: bool = False
) -> None:
    """Refuse a setting that is no finite number from `low`, or `above` it, up to `high`."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and (value > low if above else value >= low) and value <= high):
        limits = f"{'above' if above else 'of at least'} {low}" + (f" and at most {high}" if high < math.inf else "")
        raise ValueError(f"{name} must be a {'whole ' if whole else ''}number {limits}, not {value!r}")


def features_per_node(max_features: Any, features: int) -> int:
    """The number that each node draws, from a number, a share, "sqrt" or "log2". None gives 0: the method's default."""
    if max_features is None:
        return 0
    if isinstance(max_features, str):
        check_choice("max_features", max_features, ("sqrt", "log2"))
        return max(int(math.sqrt(features) if max_features == "sqrt" else math.log2(features)), 1)
    if isinstance(max_features, Integral):
        check_number("max_features", max_features, 1, features, whole=True)
        return int(max_features)
    check_number("max_features", max_features, 0, 1, above=True)
    return max(int(max_features * features), 1)


def thread_count(n_jobs: int | None) -> int:
    """The engine's number of threads. None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is None or n_jobs == -1:
        return 0
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max((os.process_cpu_count() or 1) + 1 + int(n_jobs), 1)


def seed_of(random_state: int | np.random.Generator | np.random.RandomState | None) -> int:
    """The engine's seed. None means 0, so that a fit can be repeated unless the user asks otherwise."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8))
    if random_state is None:
        return 0
    check_number("random_state", random_state, 0, 2**64 - 1, whole=True)
    return int(random_state)
