"""Columns to a ROOT, Parquet or CSV file, chunk by chunk."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from hepboost._optional import require
from hepboost.io._csv import FORMULA_MARKS
from hepboost.io._operations import is_text

type Columns = Mapping[str, NDArray[Any]]
type Writer = Callable[[Path, Columns, Iterator[Columns], str, str], None]


def write(path: Path, suffix: str, chunks: Iterable[Columns], tree: str, title: str) -> None:
    """Write at least one chunk in the format of `suffix`. The first sets the types."""
    remaining = iter(chunks)
    first = next(remaining)
    _WRITERS[suffix.lower()](path, first, itertools.chain([first], remaining), tree, title)


def _write_root(path: Path, first: Columns, chunks: Iterator[Columns], tree: str, title: str) -> None:
    import uproot

    types = {name: "string" if is_text(column) else column.dtype for name, column in first.items()}
    with path.open("r+b") as stream, uproot.recreate(stream, compression=uproot.ZSTD(1)) as file:
        written = file.mktree(tree, types, title)
        for chunk in filter(_has_rows, _with_types_of(first, chunks)):
            written.extend({name: column.tolist() if is_text(column) else column for name, column in chunk.items()})


def _write_parquet(path: Path, first: Columns, chunks: Iterator[Columns], tree: str, title: str) -> None:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    schema = arrow.table(first).schema.with_metadata({"title": title})
    with path.open("wb") as stream, parquet.ParquetWriter(stream, schema) as writer:
        for chunk in filter(_has_rows, _with_types_of(first, chunks)):
            writer.write_table(arrow.table(chunk))


def _write_csv(path: Path, first: Columns, chunks: Iterator[Columns], tree: str, title: str) -> None:
    import pandas as pd

    with path.open("w", encoding="utf-8", newline="") as stream:
        for number, chunk in enumerate(chunks):
            columns = {name: [*map(_inert, column)] if is_text(column) else column for name, column in chunk.items()}
            header = [*map(_inert, chunk)] if number == 0 else False
            # An empty line would not count as an event.
            pd.DataFrame(columns).to_csv(stream, header=header, index=False, na_rep="nan")


def _inert(text: str) -> str:
    """A spreadsheet would run text that looks like a formula."""
    return f"'{text}" if text.startswith(FORMULA_MARKS) else text


def _has_rows(chunk: Columns) -> bool:
    return any(map(len, chunk.values()))


def _with_types_of(first: Columns, chunks: Iterator[Columns]) -> Iterator[Columns]:
    for chunk in chunks:
        converted = {}
        for name, column in chunk.items():
            dtype = first[name].dtype
            try:
                converted[name] = column if dtype == column.dtype else column.astype(dtype, casting="same_value")
            except (TypeError, ValueError) as error:
                raise ValueError(f"{name!r} starts as {dtype}, which cannot hold its later {column.dtype}") from error
        yield converted


_WRITERS: dict[str, Writer] = {".root": _write_root, ".parquet": _write_parquet, ".csv": _write_csv}
SUFFIXES = _WRITERS.keys()
