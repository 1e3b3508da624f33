"""An RDataFrame with its variations, read in one event loop."""

import functools
import re
from collections.abc import Collection, Iterator
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from hepboost.io._operations import Value, is_jagged
from hepboost.io._table import Chunk, Table, Tag, as_column, kind_of_type

_HELPERS = """
namespace hepboost::python {
template <class T> using Storable = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;
template <class T> auto values(const std::vector<T>& column) {
    if constexpr (std::is_arithmetic_v<T>) {
        return std::vector<Storable<T>>(column.begin(), column.end());
    } else {
        std::vector<Storable<typename T::value_type>> all;
        for (const auto& list : column) all.insert(all.end(), list.begin(), list.end());
        return all;
    }
}
template <class T> auto counts(const std::vector<T>& column) {
    std::vector<long long> all;
    for (const auto& list : column) all.push_back(list.size());
    return all;
}
}
"""


@functools.cache
def _root() -> Any:
    import ROOT

    ROOT.gInterpreter.Declare(_HELPERS)
    return ROOT


class FrameTable(Table):
    def __init__(self, frame: Any) -> None:
        if not hasattr(frame, "Take"):
            raise TypeError("A distributed RDataFrame cannot be read. Write it with Snapshot, and read the files")
        self.name = "the RDataFrame"
        self._frame = frame
        self._types = {name: str(frame.GetColumnType(name)) for name in map(str, frame.GetColumnNames())}
        self.kinds = {name: kind_of_type(type_name) for name, type_name in self._types.items()}
        listed = re.findall(r"\{(.*)\} affect", str(frame.GetVariations().AsString()))
        self.tags = dict.fromkeys(_tag(key) for keys in listed for key in keys.split(", "))

    def chunks(self, columns: Collection[str], tags: Collection[Tag] = ()) -> Iterator[Chunk]:
        entries = self._book("rdfentry_", "ULong64_t", tags)
        booked = {name: self._book(name, self._types[name], tags) for name in columns}
        numbers = {tag: np.array(fetch()) for tag, fetch in entries.items()}
        # Threads deliver entries in any order, and each variation has its own. Sorted, their union lines them up.
        union = np.unique(np.concatenate(list(numbers.values())))
        rows = {tag: _rows(found, union) for tag, found in numbers.items()}
        nominal = {name: self._column(name, results[None](), rows[None]) for name, results in booked.items()}
        varied = {}
        for tag in tags:
            own_rows = rows.get(tag, rows[None])
            changed = {
                name: self._column(name, results[tag](), own_rows) for name, results in booked.items() if tag in results
            }
            varied[tag] = Chunk(len(union), nominal | changed, own_rows >= 0)
        del booked
        yield Chunk(len(union), nominal, rows[None] >= 0, varied)

    def _book(self, column: str, type_name: str, tags: Collection[Tag]) -> dict[Tag | None, Any]:
        """Functions that give the column's values: nominal under None, and under each tag that affects it."""
        nominal = self._frame.Take[type_name](column)
        results: dict[Tag | None, Any] = {None: nominal.GetValue}
        if tags:
            varied = _root().RDF.Experimental.VariationsFor(nominal)
            keys = {_tag(str(key)): str(key) for key in varied.GetKeys()}
            results |= {tag: functools.partial(varied.__getitem__, keys[tag]) for tag in tags if tag in keys}
        return results

    def _column(self, name: str, taken: Any, rows: NDArray[np.intp]) -> Value:
        helpers = _root().hepboost.python
        if self.kinds[name] == "text":
            column = np.array([str(text) for text in taken], dtype=object)
        else:
            column = np.array(helpers.values(taken))
            if re.search(r"\b(bool|Bool_t)\b", self._types[name]):
                column = column.astype(bool)
        if self.kinds[name] == "list":
            column = as_column(ak.unflatten(column, np.array(helpers.counts(taken), dtype=np.int64)))
        if not len(column):
            empty = np.zeros(len(rows), dtype=np.int64)
            return ak.unflatten(np.zeros(0), empty) if is_jagged(column) else empty.astype(column.dtype)
        return column[np.maximum(rows, 0)]


def _tag(key: str) -> Tag:
    variation, _, tag = key.partition(":")
    return variation, tag


def _rows(entries: NDArray[np.uint64], union: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Where each entry of the union is in `entries`, or -1."""
    rows = np.full(len(union), -1)
    rows[np.searchsorted(union, entries)] = np.arange(len(entries))
    return rows
