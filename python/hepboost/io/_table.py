"""What every source of events offers, and the sources that are already in memory."""

import abc
import ctypes
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from hepboost._names import unknown_name
from hepboost.io._expression import Expression
from hepboost.io._operations import Value, is_jagged, is_text, truth

type Kind = Literal["number", "list", "text"]
type Tag = tuple[str, str]
"""One direction of an RDataFrame variation, such as ("JES", "up")."""

CHUNK_ROWS = 1 << 17


@dataclass(frozen=True)
class Chunk:
    """Consecutive entries of a table."""

    size: int
    columns: Mapping[str, Value]
    valid: NDArray[np.bool] | None = None
    """False for entries that are there only for the sake of some variation."""
    varied: Mapping[Tag, Chunk] = field(default_factory=dict)

    def values(self, expression: Expression) -> NDArray[Any]:
        """One value per entry."""
        result = expression(self.columns)
        if is_jagged(result):
            raise expression.error("it has several values per event. Pick one, as in x[0], or use Sum$(x) or Max$(x)")
        return result if np.ndim(result) else np.full(self.size, result)

    def numbers(self, expression: Expression) -> NDArray[Any]:
        result = self.values(expression)
        if is_text(result) and self.size:
            example = next((text for text in result if not re.fullmatch(r"[-+]?[\d.]*", text)), result[0])
            raise expression.error(f"it holds text, such as {example!r}, where numbers are needed")
        return result

    def passing(self, selection: Expression | None) -> NDArray[np.bool]:
        valid = np.ones(self.size, dtype=bool) if self.valid is None else self.valid
        return valid if selection is None else valid & truth(self.numbers(selection))


def release_freed_memory() -> None:
    """glibc keeps the chunks' memory for reuse, which large arrays cannot make."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class Table(abc.ABC):
    """The events of one file, or of one object in memory."""

    name: str
    kinds: Mapping[str, Kind]
    tree: str | None = None
    title: str | None = None
    """None where the format has no place for one."""
    ignores_case = False
    share_read = 1.0
    """How far `chunks` has got."""
    tags: Collection[Tag] = ()
    """The variations that the table itself carries."""

    @abc.abstractmethod
    def chunks(self, columns: Collection[str], tags: Collection[Tag] = ()) -> Iterator[Chunk]:
        """Every entry, in order."""

    def expression(self, text: str) -> Expression:
        return Expression(text, self)

    def find(self, name: str) -> str | None:
        """The column that `name` means, if any."""
        if name in self.kinds:
            return name
        matches = [other for other in self.kinds if other.casefold() == name.casefold()] if self.ignores_case else []
        return matches[0] if len(matches) == 1 else None

    def column(self, name: str) -> str:
        if found := self.find(name):
            return found
        raise unknown_name(f"column of {self.name}", name, self.kinds)


class ArrayTable(Table):
    """An awkward array, a data frame, a structured array or a dictionary of arrays."""

    def __init__(self, events: Any) -> None:
        self.name = f"the {type(events).__name__}"
        if isinstance(events, ak.Array | np.ndarray):
            self._columns = leaves(ak.Array(events))
        else:
            self._columns = {str(name): column for name, column in events.items()}
            if len(self._columns) < len(events.keys()):
                raise ValueError(f"Two columns of {self.name} have the same name")
        if not self._columns:
            raise ValueError(f"The {type(events).__name__} has no named columns")
        lengths = {len(column) for column in self._columns.values()}
        if len(lengths) > 1:
            raise ValueError(f"The columns of {self.name} differ in length: {sorted(lengths)}")
        self._size = lengths.pop()
        self.kinds = {name: kind_of(_head(column)) for name, column in self._columns.items()}

    def chunks(self, columns: Collection[str], tags: Collection[Tag] = ()) -> Iterator[Chunk]:
        whole = {name: as_column(self._columns[name]) for name in columns}
        for start in range(0, self._size, CHUNK_ROWS):
            stop = min(start + CHUNK_ROWS, self._size)
            yield Chunk(stop - start, {name: column[start:stop] for name, column in whole.items()})


def _head(column: Any) -> Value:
    return as_column(getattr(column, "iloc", column)[:1])


def leaves(array: ak.Array, prefix: str = "") -> dict[str, ak.Array]:
    """The innermost fields of records, under dotted names such as Jet.pt."""
    found: dict[str, ak.Array] = {}
    for name in array.fields:
        found |= leaves(array[name], f"{prefix}{name}.") or {prefix + name: array[name]}
    return found


def kind_of(column: Value) -> Kind:
    return "list" if is_jagged(column) else "text" if is_text(column) else "number"


def kind_of_type(type_name: str) -> Kind:
    """The kind of a C++ type."""
    if re.search(r"vector|RVec|array|\[", type_name):
        return "list"
    return "text" if re.search(r"[sS]tring|char\*", type_name) else "number"


def as_column(values: Any) -> Value:
    """A NumPy array, or an awkward one for lists. What is missing becomes NaN, an empty list or empty text."""
    if isinstance(values, list | tuple | np.ma.MaskedArray):
        values = ak.Array(values)
    if not is_jagged(values):
        values = np.asarray(values)
        if values.ndim == 1 and values.dtype.kind in "biufUT":
            return values
        if values.ndim == 1 and values.dtype == object:
            values = [value if isinstance(value, _PRESENT) and _is_set(value) else None for value in values]
        elif values.dtype.kind not in "biuf":
            return values.astype(str)
        values = ak.Array(values)
    if values.ndim > 1:
        lists = ak.fill_none(ak.from_regular(values, axis=None), [], axis=0)
        return ak.fill_none(lists, np.nan) if "?" in str(lists.type) else lists
    if "string" in str(values.type):
        return np.array(ak.fill_none(values, "").to_list(), dtype=object)
    flat = ak.to_numpy(values)
    return flat.astype(np.float64).filled(np.nan) if np.ma.is_masked(flat) else np.asarray(flat)


_PRESENT = (str, int, float, list, tuple, np.ndarray, np.number, np.bool)


def _is_set(value: object) -> bool:
    """pandas marks a missing list or string with NaN."""
    return not isinstance(value, float) or value == value
