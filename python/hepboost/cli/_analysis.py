"""The TOML file of an analysis."""

import glob
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from hepboost._names import check_choice
from hepboost.io import Dataset, VariedColumns, VariedFiles, VariedFrame, VariedWeights
from hepboost.io._datasets import AnyVaried
from hepboost.io._sources import find_files, split_tree

MOST_BYTES = 1 << 22
DEFAULT_FOLDS = 5

type _Names = str | list[str]
type _Formula = str | float


class _Shared(Struct, kw_only=True):
    """What each dataset takes from the top of the file, unless it has its own."""

    tree: str | None = None
    selection: str | None = None
    weight: _Formula | None = None
    event_id: str | None = None


class _Dataset(_Shared, kw_only=True):
    files: _Names
    name: str | None = None
    friends: _Names | None = None
    scale: float = 1
    expected_yield: float | None = None


class _Variation(Struct, kw_only=True):
    up: dict[str, _Formula] | None = None
    down: dict[str, _Formula] | None = None
    up_weight: str | None = None
    down_weight: str | None = None
    up_files: dict[str, _Names] | None = None
    down_files: dict[str, _Names] | None = None
    up_tag: str | None = None
    down_tag: str | None = None
    applies_to: _Names | None = None
    evaluation_only: bool = False


class _Output(Struct, kw_only=True):
    model: str | None = None
    report: str | None = None


class _Top(_Shared, kw_only=True):
    features: _Names = []
    flat_in: _Names = []
    flat_for: _Names = "background"
    folds: Annotated[int, Meta(ge=0, le=50)] | None = None
    test_fraction: Annotated[float, Meta(ge=0.01, le=0.99)] | None = None
    signal: Any = None
    background: Any = None
    original: Any = None
    target: Any = None
    variations: dict[str, Any] | None = None
    model: dict[str, Any] = {}
    output: dict[str, Any] = {}


@dataclass(frozen=True)
class Analysis:
    """A checked TOML file. Its paths have been made relative to the working directory."""

    path: Path
    text: str
    features: list[str]
    groups: dict[str, list[Dataset]]
    variations: list[AnyVaried] | None
    flat_in: list[str]
    flat_for: list[str]
    folds: int
    """0 where a share of the events is held out instead."""
    test_fraction: float
    settings: dict[str, Any]
    model: Path
    report: Path

    @property
    def event_id(self) -> str | None:
        """The expression that every dataset shares, if there is one."""
        ids = {dataset.event_id for datasets in self.groups.values() for dataset in datasets}
        return ids.pop() if len(ids) == 1 else None

    @property
    def inputs(self) -> list[str | Path]:
        datasets = [dataset for group in self.groups.values() for dataset in group]
        sources = [source for dataset in datasets for source in (dataset.source, dataset.friends) if source]
        for varied in self.variations or []:
            if isinstance(varied, VariedFiles):
                sources += [*(varied.up or {}).values(), *(varied.down or {}).values()]
        return [self.path, *(split_tree(path)[0] for source in sources for path in find_files(source))]


def read_analysis(path: Path, groups: tuple[str, str]) -> Analysis:
    """`groups` are the two tables of samples that the command needs."""
    if not path.exists():
        raise FileNotFoundError(f"There is no {path}. To draft one, run: hepboost init FILE")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is larger than {MOST_BYTES} bytes, so it is not the TOML file of an analysis")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return _analysis(path, text, _checked(tomllib.loads(text), _Top, "the top level"), groups)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error.reason}). Save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        line = text.split("\n")[error.lineno - 1].strip()[:200]
        raise ValueError(f"{path} is not valid TOML. {error}:\n    {line}{_hint(line)}") from error
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _hint(line: str) -> str:
    hints = {
        "[“”‘’]": "Use straight quotes.",
        "\xa0": "Replace the no-break space with a plain one.",
        r"=\s*-?\d+,\d": "Write numbers with a decimal point and no thousands separator.",
        r"\\": "Write paths with /, or in single quotes.",
        r"=\s*[^\W\d]": "Text needs quotes, and true and false are in lower case.",
    }
    return next((f"\n{hint}" for pattern, hint in hints.items() if re.search(pattern, line)), "")


def by_valid_key(table: Mapping[str, Any], valid: Iterable[str], place: str) -> dict[str, Any]:
    """Keys count as the same in any letter case, and with - for _."""
    result, choices = {}, list(valid)
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        check_choice(f"key in {place}", key, choices)
        if key in result:
            raise ValueError(f"{key} is given twice in {place}")
        result[key] = value
    return result


def _checked[T: Struct](table: object, kind: type[T], place: str) -> T:
    if isinstance(table, dict):
        table = by_valid_key(table, kind.__struct_fields__, place)
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        message = str(error).replace("`$.", "`").replace(" | null", "").replace("Object missing", "It lacks the")
        raise ValueError(f"{place}: {message}") from None


def _listed(names: _Names) -> list[str]:
    return [names] if isinstance(names, str) else names


def _analysis(path: Path, text: str, top: _Top, groups: tuple[str, str]) -> Analysis:
    for group in groups:
        if not getattr(top, group):
            other = "reweight" if top.original and top.target else "train" if top.signal and top.background else None
            raise ValueError(f"there is no [{group}]" + (f". This file is for hepboost {other}" if other else ""))
    datasets = {group: _datasets(group, top, path.parent) for group in groups}
    has_ids = any(dataset.event_id for group in datasets.values() for dataset in group)
    folds = top.folds if top.folds is not None else DEFAULT_FOLDS if has_ids and top.test_fraction is None else 0
    if folds and not has_ids:
        raise ValueError("folds need an event_id, by which each event keeps its fold")
    if folds and top.test_fraction:
        raise ValueError("give either folds or test_fraction")
    if folds == 1:
        raise ValueError("folds must be 2 or more, or 0 for a single model")
    flat_for = [name.lower() for name in _listed(top.flat_for)]
    for name in flat_for:
        check_choice("class in flat_for", name, ("background", "signal"))
    output = _checked(top.output, _Output, "[output]")
    variations = [_varied(name, table, path.parent) for name, table in (top.variations or {}).items()]
    return Analysis(
        path,
        text,
        _listed(top.features),
        datasets,
        None if top.variations is None else variations,
        _listed(top.flat_in),
        flat_for,
        folds,
        top.test_fraction or 0.3,
        top.model,
        output_path(path.parent, output.model or f"{path.stem}.model.json", ".json", ".json.gz"),
        output_path(path.parent, output.report or f"{path.stem}.report.html", ".html"),
    )


def output_path(folder: Path, name: str | Path, *suffixes: str) -> Path:
    """The suffix keeps a slip from replacing a file of events."""
    if not str(name).lower().endswith(suffixes):
        raise ValueError(f"the output {name} must end in {' or '.join(suffixes)}")
    return folder / Path(name).expanduser()


def _paths(names: _Names, folder: Path) -> list[str]:
    def located(name: str) -> str:
        if "://" in name or name.startswith("~"):
            return name
        is_literal = (folder / split_tree(name)[0]).exists()
        return str(Path(folder if is_literal else glob.escape(str(folder)), name))

    return [located(name) for name in _listed(names)]


def _datasets(group: str, top: _Top, folder: Path) -> list[Dataset]:
    given = getattr(top, group)
    entries: list[tuple[str | None, Any]]
    if isinstance(given, dict) and all(isinstance(value, dict) for value in given.values()):
        entries = list(given.items())
    elif isinstance(given, list) and all(isinstance(value, dict) for value in given):
        entries = [(None, table) for table in given]
    else:
        entries = [(None, given if isinstance(given, dict) else {"files": given})]
    datasets = []
    for name, table in entries:
        own = _checked(table, _Dataset, f"[{group}.{name}]" if name else f"[{group}]")
        cuts = [cut for cut in (top.selection, own.selection) if cut]
        weight = top.weight if own.weight is None else own.weight
        dataset = Dataset(
            _paths(own.files, folder),
            name=own.name or name,
            tree=own.tree or top.tree,
            friends=own.friends and _paths(own.friends, folder),
            selection=" && ".join(f"({cut})" for cut in cuts) if len(cuts) > 1 else "".join(cuts),
            weight=None if weight is None else str(weight),
            event_id=own.event_id or top.event_id,
            scale=own.scale,
            expected_yield=own.expected_yield,
        )
        datasets.append(dataset)
    return datasets


def _varied(name: str, table: object, folder: Path) -> AnyVaried:
    place = f"[variations.{name}]"
    own = _checked(table, _Variation, place)
    shared: dict[str, Any] = {"applies_to": own.applies_to, "evaluation_only": own.evaluation_only}

    def formulas(side: dict[str, _Formula] | None) -> dict[str, str]:
        return {column: str(formula) for column, formula in (side or {}).items()}

    def files(side: dict[str, _Names] | None) -> dict[str, list[str]]:
        return {dataset: _paths(names, folder) for dataset, names in (side or {}).items()}

    forms: list[AnyVaried] = [
        VariedColumns(name, formulas(own.up), formulas(own.down), **shared),
        VariedWeights(name, own.up_weight, own.down_weight, **shared),
        VariedFiles(name, files(own.up_files), files(own.down_files), **shared),
        VariedFrame(name, own.up_tag, own.down_tag, **shared),
    ]
    given = [form for form in forms if form.up or form.down]
    if len(given) > 1:
        raise ValueError(f"{place} mixes forms. Give up and down for one of columns, weights, files and tags")
    return given[0] if given else forms[-1]
