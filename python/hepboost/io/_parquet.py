"""Parquet files, through pyarrow."""

from collections.abc import Collection, Iterator
from typing import BinaryIO

import awkward as ak

from hepboost._optional import require
from hepboost.io._table import CHUNK_ROWS, Chunk, Table, Tag, as_column, kind_of, leaves


class ParquetTable(Table):
    def __init__(self, name: str, stream: BinaryIO) -> None:
        self.name = name
        try:
            self._file = require("pyarrow.parquet", "parquet").ParquetFile(stream)
        except ValueError as error:
            raise ValueError(f"{name} is not a whole Parquet file: {error}") from error
        self.title = (self._file.schema_arrow.metadata or {}).get(b"title", b"").decode(errors="replace")
        empty = ak.from_arrow(self._file.schema_arrow.empty_table())
        self._fields = {leaf: field for field in empty.fields for leaf in leaves(empty[[field]])}
        self.kinds = {leaf: kind_of(as_column(column)) for leaf, column in leaves(empty).items()}

    def chunks(self, columns: Collection[str], tags: Collection[Tag] = ()) -> Iterator[Chunk]:
        self.share_read = 0
        for batch in self._file.iter_batches(CHUNK_ROWS, columns=sorted({self._fields[name] for name in columns})):
            found = leaves(ak.from_arrow(batch)) if columns else {}
            self.share_read += batch.num_rows / max(self._file.metadata.num_rows, 1)
            yield Chunk(batch.num_rows, {name: as_column(found[name]) for name in columns})
