"""Text tables as people save them. pandas parses the rows; this finds the layout, and refuses what it would misread."""

import csv
import io
import itertools
import re
import statistics
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, TextIO

from hepboost.io._operations import Value
from hepboost.io._table import Chunk, Table, Tag

_SEPARATORS = "\t;,| "
_HEAD_LINES = 500
_BLOCK_CHARACTERS = 1 << 23
_LONGEST_LINE = 1 << 22
_ABSENT = ["", "nan", "-nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"]
_TRUTH = {"true": "1", "false": "0"}
_NUMBER = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|inf|infinity|nan)|true|false", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d*,\d+([eE][-+]?\d+)?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)
FORMULA_MARKS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class _Layout:
    separator: str
    names: list[str]
    header_line: int
    rows: list[list[str]]
    """The first rows of data."""


class CsvTable(Table):
    ignores_case = True

    def __init__(self, name: str, stream: TextIO, share_read: Callable[[], float]) -> None:
        self.name, self._stream, self._share_read = name, stream, share_read
        self._head = self._read(lambda: [self._line() for _ in range(_HEAD_LINES)])
        layouts = (_find_layout(self._head, separator) for separator in _SEPARATORS)
        found = [layout for layout in layouts if layout]
        if not found:
            raise ValueError(f"{name} has no header: a row of column names, with as many fields as the rows below it")
        # Spaces separate only where nothing else does: they also pad other separators.
        self._layout = max(
            found, key=lambda layout: (len(layout.names) > 1, layout.separator != " ", len(layout.names))
        )
        names, rows = self._layout.names, self._layout.rows
        self._repeated = {name for name, count in Counter(names).items() if count > 1}
        self.kinds = {
            name: "text" if _is_text([row[position] for row in rows]) else "number"
            for position, name in enumerate(names)
            if name
        }
        numbers = [field for row in rows for field in row if _NUMBER.fullmatch(field)]
        has_commas = any(map(_DECIMAL_COMMA.fullmatch, numbers))
        self._decimal = "," if has_commas and not any("." in field and "," not in field for field in numbers) else "."

    def _line(self) -> str:
        line = self._stream.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"{self.name} has a line of more than {_LONGEST_LINE} characters")
        return line

    def _read[T](self, read: Callable[[], T]) -> T:
        try:
            return read()
        except UnicodeDecodeError as error:
            raise ValueError(f"{self.name} is not UTF-8 text ({error.reason}). Save it as UTF-8") from error
        except (EOFError, zlib.error) as error:
            raise ValueError(f"{self.name} is damaged or incomplete: {error}") from error

    def _blocks(self) -> Iterator[list[str]]:
        lines = [line.removesuffix("\n") for line in self._head[self._layout.header_line :] if line]
        while text := self._read(lambda: self._stream.read(_BLOCK_CHARACTERS) + self._line()):
            yield lines + text.removesuffix("\n").split("\n")
            lines = []
        yield lines

    def chunks(self, columns: Collection[str], tags: Collection[Tag] = ()) -> Iterator[Chunk]:
        if repeated := self._repeated.intersection(columns):
            raise ValueError(f"{self.name} has more than one column called {repeated.pop()!r}")
        numbers = itertools.count(self._layout.header_line + 1)
        for block in self._blocks():
            lines = {number: line for line, number in zip(block, numbers, strict=False) if _has_content(line)}
            if lines:
                self._check_rows(lines)
                self.share_read = self._share_read()
                yield Chunk(len(lines), self._parse(lines, columns) if columns else {})

    def _check_rows(self, lines: dict[int, str]) -> None:
        """pandas would pad a short row and cut a long one."""
        separator, width = self._layout.separator, len(self._layout.names)
        for number, line in lines.items():
            is_plain = separator != " " and '"' not in line
            count = line.count(separator) + 1 if is_plain else len(_fields(line, separator))
            if count != width or (not is_plain and line.count('"') % 2):
                cause = "an unclosed quote" if line.count('"') % 2 else f"{count} fields, but the table has {width}"
                raise ValueError(f"{self.name}, line {number}, has {cause}: {line[:80]!r}")
        if any(map(_TOTAL.fullmatch, _fields(line, separator))):
            raise ValueError(
                f"{self.name}, line {number}, is a row of totals and not an event. Remove it: {line[:80]!r}"
            )

    def _parse(self, lines: dict[int, str], columns: Collection[str]) -> dict[str, Value]:
        import pandas as pd

        layout = self._layout
        positions = {name: layout.names.index(name) for name in columns}
        frame = pd.read_csv(
            io.BytesIO("\n".join(lines.values()).encode()),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal=self._decimal,
            names=range(len(layout.names)),
            usecols=list(positions.values()),
            dtype={position: object for name, position in positions.items() if self.kinds[name] == "text"},
            na_values={position: _ABSENT for name, position in positions.items() if self.kinds[name] == "number"},
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
        ).set_axis(list(lines))
        return {name: self._values(name, frame[position]) for name, position in positions.items()}

    def _values(self, name: str, column: Any) -> Value:
        import pandas as pd

        if self.kinds[name] == "text":
            return column.str.strip().to_numpy(dtype=object)
        if column.dtype.kind in "biuf":
            return column.to_numpy()
        written = column.astype(str).str.strip()
        text = (
            written.str.lower().replace(_TRUTH).str.translate(str.maketrans(self._decimal + ".", "." + self._decimal))
        )
        is_absent = column.isna() | written.isin(_ABSENT)
        numbers = pd.to_numeric(text.mask(is_absent), errors="coerce")
        if (is_bad := numbers.isna() & ~is_absent).any():
            line = is_bad.idxmax()
            raise ValueError(
                f"{self.name}, line {line}: {written[line]!r} in column {name!r} is not a plain number, "
                f"such as -1234{self._decimal}5. Correct it, empty the cell if the value is absent, or remove the row"
            )
        return numbers.to_numpy()


def _has_content(line: str) -> bool:
    return line.lstrip(_SEPARATORS + '"')[:1] not in ("", "\n") and not line.startswith(("# ", "```"))


def _fields(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line.removesuffix("\n")
    try:
        return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _is_text(fields: list[str]) -> bool:
    present = [field for field in fields if field not in _ABSENT]
    return 2 * sum(_NUMBER.fullmatch(field) is None for field in present) > len(present)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _find_layout(head: list[str], separator: str) -> _Layout | None:
    """The header is the fullest row without numbers. A comment serves where there is no other, as NumPy writes it."""
    rows = {number: _fields(line, separator) for number, line in enumerate(head, 1) if _has_content(line)}
    if not rows:
        return None
    width = statistics.mode(len(row) for row in reversed(rows.values()))
    comments = {n: _fields(line[2:], separator) for n, line in enumerate(head[: min(rows)], 1) if line[:2] == "# "}
    data = [row for row in rows.values() if len(row) == width and any(map(_NUMBER.fullmatch, row))]
    used = max((position + 1 for row in data for position, field in enumerate(row) if field), default=width)
    candidates = {
        number: row
        for number, row in [*rows.items(), *reversed(comments.items())]
        if len(row) >= used and not any(row[width:]) and not any(map(_NUMBER.fullmatch, row))
    }
    line = max(candidates, key=lambda number: _filled(candidates[number]), default=None)
    if line is None or any(number < line and _filled(row) >= _filled(candidates[line]) for number, row in rows.items()):
        return None
    names = [name[1:] if name[:1] == "'" and name[1:2] in FORMULA_MARKS else name for name in candidates[line]]
    below = [row for number, row in rows.items() if number > line and len(row) == width]
    if below and not data:
        return None
    return _Layout(separator, (names + [""] * width)[:width], line, below)
