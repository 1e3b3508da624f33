"""Columns and expressions of any source, as data frames."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hepboost.io._expression import columns_of
from hepboost.io._sources import Source, tables
from hepboost.io._table import Kind, release_freed_memory

if TYPE_CHECKING:
    import pandas as pd

type Wanted = Sequence[str] | Mapping[str, str] | None


def columns(source: Source, *, tree: str | None = None, friends: Source = None) -> dict[str, Kind]:
    """The columns of the source's first file, each as "number", "list" or "text"."""
    with contextlib.closing(tables(source, tree, friends)) as opened:
        return dict(next(opened)[0].kinds)


def iterate(
    source: Source,
    columns: Wanted = None,
    *,
    selection: str | None = None,
    tree: str | None = None,
    friends: Source = None,
) -> Iterator[pd.DataFrame]:
    """Like `read`, but in chunks of bounded size."""
    import pandas as pd

    for values in _chunks(source, columns, selection, tree, friends):
        yield pd.DataFrame(values, copy=False)


def read(
    source: Source,
    columns: Wanted = None,
    *,
    selection: str | None = None,
    tree: str | None = None,
    friends: Source = None,
) -> pd.DataFrame:
    """One row for each event that passes `selection`.

    Parameters
    ----------
    source
        Paths and globs of ROOT, Parquet or CSV files, an RDataFrame, a data frame, an awkward array or a
        dictionary of arrays.
    columns
        Columns or expressions, or a dictionary from new names to those. By default, every column that is no list.
    tree
        The TTree or RNTuple, where a file holds several and none is called "Events".
    friends
        ROOT files with more columns, file for file and entry for entry with the source.
    """
    import pandas as pd

    parts: dict[str, list[NDArray[Any]]] = {}
    for values in _chunks(source, columns, selection, tree, friends):
        for name, column in values.items():
            parts.setdefault(name, []).append(column)
    joined = {}
    for name in list(parts):
        joined[name] = _joined(name, parts.pop(name))
        if joined[name].nbytes > 1 << 20:
            release_freed_memory()
    return pd.DataFrame(joined, copy=False)


def _chunks(
    source: Source, wanted: Wanted, selection: str | None, tree: str | None, friends: Source
) -> Iterator[dict[str, NDArray[Any]]]:
    """At least one chunk, so that the columns of an empty source are known."""
    if isinstance(wanted, str):
        raise TypeError(f"columns are given as a list, such as [{wanted!r}]")
    is_empty = True
    for table, _ in tables(source, tree, friends):
        if wanted is None:
            wanted = [name for name, kind in table.kinds.items() if kind != "list"]
        texts = wanted if isinstance(wanted, Mapping) else {text: text for text in wanted}
        expressions = {name: table.expression(text) for name, text in texts.items()}
        cut = table.expression(selection) if selection else None
        for chunk in table.chunks(columns_of(*expressions.values(), cut)):
            passing, is_empty = chunk.passing(cut), False
            yield {name: chunk.values(expression)[passing] for name, expression in expressions.items()}
    if is_empty:
        yield {name: np.empty(0) for name in wanted or ()}


def _joined(name: str, parts: list[NDArray[Any]]) -> NDArray[Any]:
    parts = [part for part in parts if part.size] or parts[:1]
    kinds = {part.dtype.kind for part in parts}
    if kinds == {"i", "u"}:  # NumPy would make floats of them.
        is_large = any(part.max() >= 2**63 for part in parts)
        if not (is_large and any(part.min() < 0 for part in parts)):
            return np.concatenate(parts, dtype=np.uint64 if is_large else np.int64, casting="unsafe")
    if kinds & set("OUT") and kinds & set("biuf"):
        raise ValueError(f"{name!r} holds text in some files and numbers in others")
    return np.concatenate(parts)
