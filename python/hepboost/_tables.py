"""Arrays, data frames and dictionaries of columns, read as the matrices that the engine takes."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepboost import _core
from hepboost._names import unknown_name

type Table = Any
"""An array, a data frame, a structured or awkward array, or a dictionary of columns."""
type Matrix = NDArray[np.float32] | NDArray[np.float64]
type Columns = Sequence[str] | Sequence[int]

_ENGINE_DTYPES = (np.dtype(np.float32), np.dtype(np.float64))


@dataclass(frozen=True)
class BinnedFeatures:
    """Features that are already one byte each, which `fit` takes in place of X. They keep their own bins."""

    table: _core.BinnedTable
    names: Sequence[str] | None = None

    @classmethod
    def reserve(cls, sample: Table, capacity: int, max_bins: int = _core.Binning.default_bins) -> Self:
        """Room for `capacity` events, with the names and the quantiles of `sample`, which is not appended."""
        binning = _core.Binning.from_quantiles(as_features(sample, what="sample"), max_bins, _core.ThreadPool())
        return cls(_core.BinnedTable(binning, capacity), column_names(sample))

    def append(self, chunk: Table, threads: int = 0) -> None:
        """Bin further events, on every core unless `threads` is given."""
        matrix = match_features(chunk, self.names, self.table.features, type(self).__name__)
        self.table.append(matrix, _core.ThreadPool(threads))

    def __len__(self) -> int:
        return self.table.rows

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.rows, self.table.features


def is_pandas_frame(X: Table) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame)


def column_names(X: Table) -> list[str] | None:
    """The names of a table's columns, or None where they are only numbered."""
    if isinstance(X, np.ndarray):
        labels = X.dtype.names
    elif is_pandas_frame(X):
        labels = X.columns.tolist()
    elif isinstance(X, Mapping):
        labels = X.keys()
    elif isinstance(X, BinnedFeatures):
        labels = X.names
    else:  # Arrow, awkward and Polars
        labels = next((getattr(X, name) for name in ("column_names", "fields", "columns") if hasattr(X, name)), None)
    if not labels or not any(isinstance(label, str) for label in labels):
        return None
    return [str(label) for label in labels]


def column_keys(X: Table) -> Columns:
    """The names of a table's columns, or else their numbers."""
    if names := column_names(X):
        return names
    if isinstance(X, Mapping):
        return sorted(X)
    return range((X.shape if len(getattr(X, "shape", ())) == 2 else as_features(X).shape)[1])


def count_rows(X: Table) -> int:
    if isinstance(X, Mapping):
        return len(next(iter(X.values()), ()))
    return len(X) if hasattr(X, "__len__") else len(np.asarray(X))


def take_rows(X: Table, rows: NDArray[np.integer]) -> Table:
    """The listed rows of a table or a vector, in the same form. None stays None."""
    if X is None:
        return None
    if isinstance(X, BinnedFeatures):
        return BinnedFeatures(X.table.take(rows.astype(np.uint32)), X.names)
    if isinstance(X, Mapping):
        return {name: take_rows(column, rows) for name, column in X.items()}
    if hasattr(X, "iloc") or hasattr(X, "column_names"):
        return X.take(rows)
    return (X if isinstance(X, np.ndarray) or column_names(X) else np.asarray(X))[rows]


def as_features(X: Table, columns: Columns | None = None, *, what: str = "X") -> Matrix:
    """A float32 or float64 matrix of the listed columns, given by name or number, or of all.

    An array or frame of one of those types is neither copied nor scanned. Masked and null entries become NaN.
    """
    names = column_names(X)
    if names is None and (hasattr(X, "shape") or not isinstance(X, Mapping)):  # A sparse matrix can be a Mapping.
        matrix = _from_array(X, what)
        if columns is None or list(columns) == list(range(matrix.shape[1])):
            return matrix
        return matrix[:, column_positions(range(matrix.shape[1]), columns, what)]
    if isinstance(X, BinnedFeatures):
        raise TypeError(f"{what} is binned, and so has lost the values that are needed here")
    keys = column_keys(X)
    positions = column_positions(keys, keys if columns is None else columns, what)
    if not positions:
        raise ValueError(f"{what} has no columns")
    if is_pandas_frame(X):
        return _from_frame(X if positions == list(range(len(keys))) else X.take(positions, axis=1), what)
    return _from_columns({keys[position]: X[keys[position]] for position in positions}, what)


def match_features(X: Table, names: Sequence[str] | None, count: int, owner: str) -> Matrix:
    """The features of a fitted model: by name where both sides have names, and otherwise by position."""
    if names is not None and column_names(X) is not None:
        return as_features(X, names)
    matrix = as_features(X)
    if matrix.shape[1] != count:
        raise ValueError(f"X has {matrix.shape[1]} features, but {owner} is expecting {count} features as input")
    return matrix


def column_positions(keys: Columns, wanted: Columns, what: str = "X") -> list[int]:
    """Where each wanted column is among `keys`. Named columns may also be asked for by number."""
    if isinstance(wanted, str):
        raise TypeError(f"columns are given as a list, such as [{wanted!r}]")
    position_of: dict[str | int, int] = (
        {} if keys and not isinstance(keys[0], str) else {i: i for i in range(len(keys))}
    )
    position_of.update(zip(keys, range(len(keys)), strict=True))
    if len(set(keys)) < len(keys):
        counts = Counter(keys)
        if repeated := [key for key in wanted if counts[key] > 1]:
            raise ValueError(f"{what} has more than one column called {repeated[0]!r}")
    try:
        return [position_of[key] for key in wanted]
    except KeyError as missing:
        raise unknown_name(f"column of {what}", missing.args[0], keys) from None


def _from_array(X: Table, what: str) -> Matrix:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X if X.dtype in _ENGINE_DTYPES else X.astype(np.float32), np.nan)
    elif is_pandas_frame(X) and X.shape[1]:
        return _from_frame(X, what)
    elif isinstance(X, BinnedFeatures):
        raise TypeError(f"{what} is binned, and so has lost the values that are needed here")
    if not (type(X) is np.ndarray and X.ndim == 2 and X.shape[1] and X.dtype in _ENGINE_DTYPES):
        from sklearn.utils import check_array

        X = check_array(
            X, dtype=[np.float32, np.float64], ensure_all_finite=False, ensure_min_samples=0, input_name=what
        )
    return X if X.flags.aligned else X.copy()


@np.errstate(over="ignore")  # Beyond float32 is infinite, as in the engine.
def _from_frame(frame: Table, what: str) -> Matrix:
    # pandas makes its views read-only, so one row tells whether the whole frame can be had without a copy.
    sample = (frame if len(frame) <= 256 else frame.iloc[:1]).to_numpy()
    if sample.dtype not in _ENGINE_DTYPES:
        return _from_columns(dict(frame.items()), what)
    if len(sample) == len(frame):
        return sample
    return frame.to_numpy(np.float32 if sample.flags.writeable else None)


@np.errstate(over="ignore")
def _from_columns(columns: Mapping[Any, Any], what: str) -> Matrix:
    matrix = np.empty((count_rows(columns), len(columns)), np.float32, order="F")
    for position, (name, column) in enumerate(columns.items()):
        try:
            if hasattr(column, "iloc") and not isinstance(column.dtype, np.dtype):
                column = column.to_numpy(np.float32, na_value=np.nan)
            elif hasattr(column, "layout"):  # An awkward array gives its missing values as a mask.
                column = column.to_numpy()
            values = np.asanyarray(column)
            if values.ndim != 1 or values.dtype.kind not in "biufO":
                raise TypeError(f"it has the shape {values.shape} and the type {values.dtype}")
            if len(values) == len(matrix):
                matrix[:, position] = values
        except (TypeError, ValueError) as error:
            raise ValueError(f"column {name!r} of {what} must hold one number per event: {error}") from None
        if len(values) != len(matrix):
            raise ValueError(f"column {name!r} of {what} has {len(values)} events, but the first has {len(matrix)}")
        if np.ma.is_masked(values):
            matrix[np.ma.getmaskarray(values), position] = np.nan
    return matrix
