"""An RDataFrame with its variations, read in one event loop."""

import functools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from hepboost._snapshots import without_filler
from hepboost.io._operations import Value, is_jagged
from hepboost.io._table import Chunk, Table, Tag, kind_of_type

_NUMBER = r"(std::)?\w+_t|(unsigned |signed |long )*(bool|char|short|int|long|float|double)"
_READABLE = re.compile(rf"{_NUMBER}|[\w:]*(RVec|vector)<({_NUMBER})>|(ROOT::)?RVec[A-Z]+|(std::)?string")
_NOMINAL = "nominal"


@functools.cache
def _root() -> Any:
    import ROOT

    ROOT.gInterpreter.Declare(Path(__file__).with_suffix(".hpp").read_text().replace("#pragma once", ""))
    return ROOT


class FrameTable(Table):
    def __init__(self, frame: Any) -> None:
        if not hasattr(frame, "Take"):
            raise TypeError("A distributed RDataFrame cannot be read. Write it with Snapshot, and read the files")
        self.name = "the RDataFrame"
        self._frame = _root().RDF.AsRNode(without_filler(frame))
        self._types = {name: str(self._frame.GetColumnType(name)) for name in map(str, self._frame.GetColumnNames())}
        self.kinds = {name: kind_of_type(type_name) for name, type_name in self._types.items()}
        listed = re.findall(r"\{(.*)\} affect", str(self._frame.GetVariations().AsString()))
        self.tags = dict.fromkeys(key.partition(":")[::2] for keys in listed for key in keys.split(", "))

    def chunks(self, columns: Collection[str], tags: Collection[Tag] = ()) -> Iterator[Chunk]:
        yield self._read(columns, tags)

    def _read(self, columns: Collection[str], tags: Collection[Tag]) -> Chunk:
        entries = self._book("rdfentry_", "ULong64_t", bool(tags))
        booked = {name: self._book(name, self._types[name], bool(tags)) for name in columns}
        keys = {tag: ":".join(tag) for tag in tags}
        numbers = {key: _values(entries, key) for key in _keys(entries) & {_NOMINAL, *keys.values()}}
        # Threads deliver entries in any order, and each variation has its own. Sorted, their union lines them up.
        union = np.unique(np.concatenate(list(numbers.values())))
        rows = {key: _rows(found, union) for key, found in numbers.items()}

        def view(key: str) -> tuple[dict[str, Value], NDArray[np.bool]]:
            own_rows = rows.get(key, rows[_NOMINAL])
            affected = {name: column for name, column in booked.items() if key in _keys(column)}
            values = {name: _values(column, key, self.kinds[name] == "list") for name, column in affected.items()}
            return {name: _spread(column, own_rows) for name, column in values.items()}, own_rows >= 0

        nominal, valid = view(_NOMINAL)
        views = {tag: view(key) for tag, key in keys.items()}
        varied = {tag: Chunk(len(union), nominal | changed, passing) for tag, (changed, passing) in views.items()}
        return Chunk(len(union), nominal, valid, varied)

    def _book(self, column: str, type_name: str, with_variations: bool) -> Any:
        if not _READABLE.fullmatch(type_name):
            raise ValueError(f"The column {column!r} is a {type_name}. Define a number or a list of numbers from it")
        return _root().hepboost.python.book[type_name, str(with_variations).lower()](self._frame, column)


def _keys(booked: Any) -> set[str]:
    return set(map(str, booked.keys))


def _values(booked: Any, key: str, is_list: bool = False) -> Value:
    unpacked = booked.get(key)
    if not (code := str(unpacked.dtype)):
        return np.array([*map(str, unpacked.texts)], dtype=object)
    values = np.asarray(unpacked.reals if code.startswith("f") else unpacked.integers).astype(code)
    return ak.unflatten(values, np.array(unpacked.counts, dtype=np.int64)) if is_list else values


def _rows(entries: NDArray[np.uint64], union: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Where each entry of the union is in `entries`, or -1."""
    rows = np.full(len(union), -1)
    rows[np.searchsorted(union, entries)] = np.arange(len(entries))
    return rows


def _spread(column: Value, rows: NDArray[np.intp]) -> Value:
    """The listed rows, with any value for -1."""
    if len(column):
        return column[np.maximum(rows, 0)]
    zeros = np.zeros(len(rows), dtype=np.int64)
    return ak.unflatten(np.zeros(0), zeros) if is_jagged(column) else zeros.astype(column.dtype)
