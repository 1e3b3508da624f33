"""`hepboost apply`."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepboost._atomic import atomic_write
from hepboost._names import check_choice
from hepboost._progress import progress_bar
from hepboost._validation import as_event_ids
from hepboost.cli._console import check_outputs, prepare_folder, step
from hepboost.io._expression import columns_of
from hepboost.io._sources import find_files, find_friends, format_of, split_tree, tables
from hepboost.io._table import Table
from hepboost.io._writing import SUFFIXES, Columns, write
from hepboost.model import read_model


class Application:
    def __init__(
        self,
        path: Path,
        name: str | None,
        tree: str | None,
        event_id: str | None,
        kept: Sequence[str],
        sources: Mapping[str, str],
    ) -> None:
        self._path, self._tree = path, tree
        self._model = model = read_model(path)
        for feature in sources:
            check_choice(f"feature of {path}", feature, model.features)
        self._features = [sources.get(feature, feature) for feature in model.features]
        self._event_id = None
        if model.needs_event_id:
            self._event_id = event_id or json.loads(model.estimator or "{}").get("fitted", {}).get("event_id_column_")
            if not isinstance(self._event_id, str):
                raise ValueError(f"{path} has folds, so it needs --event-id: the ids that it was trained with")
        name = name or model.quantity
        self._names = [f"{name}_{label}" for label in model.classes] or [name]
        self._kept = kept
        if clash := set(kept).intersection(self._names):
            raise ValueError(f"The kept column {clash.pop()!r} has the name of the new one. Choose another with --name")

    def run(self, patterns: Sequence[str], friends: str | None, output: Path, overwrite: bool) -> None:
        files = find_files(patterns)
        friend_of = dict(zip(files, find_friends(files, friends), strict=True))
        is_folder = output.suffix.lower() not in SUFFIXES
        jobs = _one_for_each(files, output) if is_folder else {output: files}
        inputs = [split_tree(path)[0] for path in [*files, *friend_of.values()] if path]
        check_outputs(jobs, [self._path, *inputs])
        if not overwrite:
            for destination in filter(Path.exists, jobs):
                self._check_replaceable(destination, _title(destination, jobs[destination]) if is_folder else None)
        for destination, group in jobs.items():
            self._write(destination, group, [friend_of[path] for path in group] if friends else None, is_folder)

    def _check_replaceable(self, destination: Path, title: str | None) -> None:
        """An earlier output is replaced, but no events, other column, or friend of another input of the same name."""
        cause = "has other columns"
        with contextlib.suppress(ValueError, OSError), contextlib.closing(tables(destination)) as opened:
            table, _ = next(opened)
            if table.kinds.keys() <= {*self._kept, *self._names}:
                note = _note(destination)
                earlier = note.read_text(encoding="utf-8") if table.title is None and note.exists() else table.title
                if title is None or earlier in (None, title):
                    return
                cause = f"belongs to another input ({earlier})"
        raise FileExistsError(f"{destination} exists and {cause}. Choose another --output, or add --overwrite")

    def _write(
        self, destination: Path, files: list[str], friends: Sequence[str | None] | None, is_folder: bool
    ) -> None:
        count, title, note = 0, _title(destination, files), _note(destination)

        def chunks(opened: Iterable[tuple[Table, tuple[float, float]]]) -> Iterator[Columns]:
            nonlocal count
            with progress_bar(destination.name) as report:
                for table, (before, after) in opened:
                    for columns in self._scored(table):
                        count += len(columns[self._names[0]])
                        report(before + (after - before) * table.share_read)
                        yield columns
            if not count:
                yield {name: np.empty(0) for name in [*self._kept, *self._names]}

        with contextlib.closing(tables(files, self._tree, friends)) as opened:
            table, shares = next(opened)
            prepare_folder(destination)
            with contextlib.ExitStack() as outputs:
                if destination.suffix == ".csv" and (is_folder or note.exists()):
                    outputs.enter_context(atomic_write(note)).write_text(title, encoding="utf-8")
                scratch = outputs.enter_context(atomic_write(destination))
                scored = chunks(itertools.chain([(table, shares)], opened))
                write(scratch, destination.suffix, scored, table.tree or "Events", title)
        step(f"Wrote {destination} ({count:,} events)")

    def _scored(self, table: Table) -> Iterator[Columns]:
        features = [table.expression(text) for text in self._features]
        kept = {text: table.expression(text) for text in self._kept}
        event_id = table.expression(self._event_id) if self._event_id else None
        for chunk in table.chunks(columns_of(*features, *kept.values(), event_id)):
            with np.errstate(over="ignore"):
                matrix = np.stack(
                    [chunk.numbers(feature) for feature in features], dtype=np.float32, casting="unsafe"
                ).T
            what = f"the event id {self._event_id!r} in {table.name}"
            ids = as_event_ids(chunk.numbers(event_id), chunk.size, what) if event_id else None
            scores: NDArray[Any] = self._model.score(matrix, event_ids=ids).reshape(chunk.size, len(self._names))
            if chunk.valid is not None:
                scores[~chunk.valid] = np.nan
            columns = {text: chunk.values(expression) for text, expression in kept.items()}
            yield columns | dict(zip(self._names, np.ascontiguousarray(scores.T), strict=True))


def _title(destination: Path, files: list[str]) -> str:
    """Names the input from the output's folder, so that both can move together."""
    path = files[0] if "://" in files[0] else os.path.relpath(os.path.realpath(files[0]), destination.parent.resolve())
    return f"Friend of {path}" + (f" and {len(files) - 1} more" if len(files) > 1 else "")


def _note(destination: Path) -> Path:
    """Holds a CSV file's title, since a comment inside it would break other programs that read it."""
    return destination.with_name(f".{destination.name}.source")


def _one_for_each(files: list[str], folder: Path) -> dict[Path, list[str]]:
    """Outputs keep as much of their inputs' paths as tells them apart."""
    paths = [Path(os.path.abspath(split_tree(file)[0].rpartition("://")[2])) for file in files]  # noqa: PTH100
    common = os.path.commonpath([path.parent for path in paths])
    jobs: dict[Path, list[str]] = {}
    for file, path in zip(files, paths, strict=True):
        stem, suffix = format_of(str(path.relative_to(common)))
        if jobs.setdefault(destination := folder / (stem + suffix), [file]) != [file]:
            raise ValueError(f"{jobs[destination][0]} and {file} would both be written to {destination}")
    return jobs
