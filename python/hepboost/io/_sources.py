"""From whatever the user names as a source of events to its tables."""

import contextlib
import glob
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from hepboost._names import nearest_name
from hepboost.io._csv import CsvTable
from hepboost.io._parquet import ParquetTable
from hepboost.io._table import ArrayTable, Table

type Source = Any
"""A path, a glob, a list of those, an RDataFrame, a data frame, an awkward array or a dictionary of arrays."""

_FORMATS = {
    ".root": r"\.root(?=(\.\d+)?(\?.*)?$)",
    ".parquet": r"\.(parquet|pq)$",
    ".csv": r"\.(csv|tsv|txt|dat)(\.(gz|bz2|xz|zst))?$",
}
_WITH_TREE = re.compile(r"(.*\.root(?:\.\d+)?):([^:]+)", re.IGNORECASE)


def names_files(source: Source) -> bool:
    return isinstance(source, str | os.PathLike | list | tuple)


def split_tree(path: str) -> tuple[str, str | None]:
    """The two parts of "file.root:tree"."""
    return (match[1], match[2]) if (match := _WITH_TREE.fullmatch(path)) else (path, None)


def find_files(source: Source) -> list[str]:
    """Each file that the paths and globs name, in their order, with the matches of a glob sorted by name."""
    found = []
    for entry in [source] if isinstance(source, str | os.PathLike) else source:
        pattern, tree = split_tree(os.fspath(entry))
        found += [f"{path}:{tree}" if tree else path for path in _matches(pattern)]
    if not found:
        raise ValueError("The list of files is empty")
    path, count = Counter(path if "://" in path else os.path.realpath(path) for path in found).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{path} is listed {count} times, so its events would count more than once")
    return found


def find_friends(paths: list[str], friends: Source) -> Sequence[str | None]:
    found = [None] * len(paths) if friends is None else find_files(friends)
    if len(found) != len(paths):
        raise ValueError(f"Friends go file for file, but there are {len(found)} for {len(paths)} files")
    return found


def format_of(path: str) -> tuple[str, str]:
    """The path without its suffixes, and ".root", ".parquet" or ".csv"."""
    for suffix, pattern in _FORMATS.items():
        if match := re.search(pattern, path, re.IGNORECASE):
            return path[: match.start()], suffix
    raise ValueError(f"Cannot tell the format of {path}. It must end in .root, .parquet, .csv, .tsv, .txt or .dat")


def _matches(pattern: str) -> list[str]:
    if "://" in pattern:
        return [pattern]
    path = Path(pattern).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{pattern} is a folder. Name its files, as in {path / '*.root'}")
    if matches := [str(path)] if path.exists() else sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        return matches
    # A shared suffix alone makes no likeness.
    others = {other.name.removesuffix(path.suffix): other.name for other in path.parent.glob("*")}
    nearest = others.get(nearest_name(path.stem, others) or "")
    raise FileNotFoundError(f"No file matches {pattern}" + (f". Did you mean {nearest!r}?" if nearest else ""))


def tables(
    source: Source, tree: str | None = None, friends: Source = None
) -> Generator[tuple[Table, tuple[float, float]]]:
    """Each table in turn, open until the next is asked for, with the shares of the job before and after it."""
    if not names_files(source):
        if friends is not None:
            raise ValueError("Only ROOT files take friends")
        yield _in_memory(source), (0, 1)
        return
    paths = find_files(source)
    for done, (path, friend) in enumerate(zip(paths, find_friends(paths, friends), strict=True)):
        with contextlib.ExitStack() as stack:
            yield _open(stack, path, tree, friend), (done / len(paths), (done + 1) / len(paths))


def _in_memory(source: Source) -> Table:
    if hasattr(source, "GetColumnNames"):
        from hepboost.io._rdataframe import FrameTable

        return FrameTable(source)
    if isinstance(source, ak.Array | np.ndarray) or (hasattr(source, "items") and not hasattr(source, "file")):
        return ArrayTable(source)
    raise TypeError(
        f"Cannot read events from a {type(source).__name__}. Give paths, an RDataFrame, a pandas data frame, "
        "an awkward array or a dictionary of arrays"
    )


def _open(stack: contextlib.ExitStack, spelling: str, tree: str | None, friend: str | None) -> Table:
    path, own_tree = split_tree(spelling)
    _, suffix = format_of(path)
    if suffix == ".root":
        from hepboost.io._root import RootTable

        table = RootTable(stack, path, own_tree or tree)
        if friend:
            table.add_friend(RootTable(stack, *split_tree(friend), usual_tree=table.tree))
        return table
    if friend:
        raise ValueError(f"Only ROOT files take friends, and {path} is none")
    stream, share_read = _open_bytes(stack, path)
    if suffix == ".parquet":
        return ParquetTable(path, stream)
    return CsvTable(path, stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8-sig")), share_read)


def _open_bytes(stack: contextlib.ExitStack, path: str) -> tuple[Any, Callable[[], float]]:
    """The unpacked content, and a function that gives the share of the file that has been read."""
    import fsspec

    system, inner_path = fsspec.url_to_fs(path)
    packed, size = stack.enter_context(system.open(inner_path, "rb")), system.size(inner_path)
    unpack = fsspec.compression.compr[fsspec.utils.infer_compression(path)]
    return stack.enter_context(unpack(packed, mode="rb")), lambda: packed.tell() / size if size else 1
