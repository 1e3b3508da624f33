"""`hepboost init`: a first TOML file, from the names and values of a file's columns."""

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from hepboost._atomic import atomic_write
from hepboost.cli._console import prepare_folder, step
from hepboost.io._expression import columns_of
from hepboost.io._sources import tables
from hepboost.io._table import Table

_MOST_FEATURES = 60
_MOST_HINTS = 8
_EVENT_ID = re.compile(r"(event|evt)_?(id|number|num|no|nr)?", re.IGNORECASE)
_WEIGHT = re.compile(r"(event|evt|total|gen|mc|s)?_?(weight|wgt)s?|w|(.*sig.*_)?(sw|s_?weight)", re.IGNORECASE)
_WEIGHT_LIKE = re.compile(r"weight|wgt|_sw$", re.IGNORECASE)
_LABEL = re.compile(r"labels?|(is_?)?sig(nal)?|class(_?id)?|target|y", re.IGNORECASE)
_SIGNAL = re.compile(r"s|sig|signal|1|1\.0|true", re.IGNORECASE)
# Bookkeeping and simulation's truth, from which a classifier would learn the sample and not the physics.
_NO_FEATURE = re.compile(
    r"weight|wgt|truth|true|bkgcat|_sw$|(^|_)n?(gen(?!t)|lhe|mc_|htxs|pileup|hlt|l1_|flag_|R_rdf_mask)"
    r"|^(run|lumi|luminosity)_?(block|number|num|id)?$",
    re.IGNORECASE,
)
_KINEMATICS = re.compile(r"(Jet|FatJet|Muon|Electron|Tau|Photon)_(pt|eta)|n(Jet|Muon|Electron)|(Puppi)?MET_pt")
_SHIFT = re.compile(r"(?P<stem>.+?)_*(?P<side>Up|_up|UP|Down|_down|DOWN|Dn|_dn)")


def init(file: str, other: str | None, output: Path, tree: str | None, reweight: bool) -> None:
    if output.exists():
        raise FileExistsError(f"{output} exists already. Remove it, or choose another name with --output")
    groups = ("original", "target") if reweight else ("signal", "background")
    with contextlib.ExitStack() as stack:
        opened = [
            next(stack.enter_context(contextlib.closing(tables(each, tree))))[0] for each in (file, other) if each
        ]
        paths = [_relative(each, output.parent) for each in (file, other) if each]
        text = _draft(opened, paths, groups)
    prepare_folder(output)
    with atomic_write(output) as scratch:
        scratch.write_text(text, encoding="utf-8")
    step(f"Wrote {output}. Check it, then run: hepboost {'reweight' if reweight else 'train'} {output}")


def _relative(path: str, folder: Path) -> str:
    return path if "://" in path or path.startswith(("/", "~")) else os.path.relpath(path, folder.resolve())


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _quoted(name)


def _term(column: str) -> str:
    """The column's name as part of an expression."""
    return column if re.fullmatch(r"[^\W\d][\w.]*", column) else f"`{column}`"


def _first(pattern: re.Pattern[str], names: Iterable[str]) -> str | None:
    return next(filter(pattern.fullmatch, names), None)


def _setting(key: str, value: str | None, example: str) -> str:
    return f"{key} = {_quoted(value)}" if value else f"# {key} = {_quoted(example)}"


def _draft(opened: list[Table], paths: list[str], groups: tuple[str, str]) -> str:
    first, is_classifier = opened[0], groups[0] == "signal"
    kinds = {name: kind for name, kind in first.kinds.items() if all(name in table.kinds for table in opened)}
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    event_id = _first(_EVENT_ID, numbers)
    labels = [name for name, kind in kinds.items() if kind != "list" and _LABEL.fullmatch(name)]
    label, selections = _label(first, labels)
    shifts = _shifts(kinds)
    varied = {column for sides in shifts.values() for columns in sides.values() for column in columns.values()}
    candidates = [
        name
        for name, kind in kinds.items()
        if kind != "text" and name not in varied and name != label and not _is_bookkeeping(name)
        if not (first.tags and "__" in name)
    ]
    if len(candidates) > _MOST_FEATURES:
        candidates = list(filter(_KINEMATICS.fullmatch, candidates)) or candidates
    features = [f"{_term(name)}[0]" if kinds[name] == "list" else name for name in candidates]

    nominal = [column for sides in shifts.values() for columns in sides.values() for column in columns]
    factors = [name for name in nominal if name in _weight_like(first)]

    lines = ['# Columns or expressions, such as "Jet_pt[1]" or "abs(eta)". `hepboost columns FILE` lists every column.']
    lines += [] if is_classifier else ["# With sWeights, leave out the fitted mass and whatever is correlated with it."]
    unfit = set() if is_classifier else _negative_in(opened[-1], features)
    entries = (
        f"    # {_quoted(feature)},  # The target's weights sum to less than zero in a range of it."
        if feature in unfit
        else f"    {_quoted(feature)},"
        for feature in features
    )
    lines += ["features = [", *entries, "]"]
    lines += [_setting("selection", None, "abs(eta) < 2.4 && nJet > 1"), _setting("event_id", event_id, "event")]
    lines += ['# flat_in = ["mass"]'] if is_classifier else []
    for position, group in enumerate(groups):
        has_files = position < len(opened) or label
        table, path = opened[position % len(opened)], paths[position % len(paths)]
        lines += ["", f"[{group}]", f"files = {_quoted(path if has_files else f'{group}/*{Path(path).suffix}')}"]
        lines += [f"tree = {_quoted(table.tree)}"] if table.tree else []
        lines += [f"selection = {_quoted(selections[position])}"] if label and len(opened) == 1 else []
        used = dict.fromkeys(filter(None, [_weight(table), *factors]))
        lines += [_setting("weight", " * ".join(map(_term, used)), "weight")]
        unused = [name for name in _weight_like(table) if name not in used and name not in varied]
        lines += [f"# Not in the weight: {', '.join(map(_quoted, unused[:_MOST_HINTS]))}"] if unused else []
        lines += (
            ["# scale = 1.0  # Or expected_yield, so that the weights sum to the events in your data."]
            if is_classifier
            else []
        )
    if is_classifier:
        lines += _variation_lines(shifts, dict.fromkeys(name for table in opened for name, _ in table.tags))
    methods = "bdt, stable, sabdt, flatness or uboost" if is_classifier else "auto, gb or bins"
    return "\n".join([*lines, "", "[model]", f'# method = "{methods.split(",")[0]}"  # One of {methods}.', ""])


def _weight(table: Table) -> str | None:
    return _first(_WEIGHT, (name for name, kind in table.kinds.items() if kind == "number"))


def _negative_in(target: Table, features: list[str]) -> set[str]:
    """The features that a reweighter would object to, such as the mass from which sWeights were fitted."""
    from hepboost.reweight._coverage import negative_part

    if not (weight := _weight(target)):
        return set()
    expressions = {text: target.expression(text) for text in [weight, *features]}
    chunk = next(target.chunks(columns_of(*expressions.values())), None)
    if not chunk or not ((weights := chunk.numbers(expressions[weight]).astype(float)) < 0).any():
        return set()
    return {text for text in features if negative_part(text, chunk.numbers(expressions[text]), weights)}


def _weight_like(table: Table) -> list[str]:
    return [name for name, kind in table.kinds.items() if kind == "number" and _WEIGHT_LIKE.search(name)]


def _is_bookkeeping(name: str) -> bool:
    is_label = _LABEL.fullmatch(name) and name.lower() != "y"
    return bool(is_label or _NO_FEATURE.search(name) or _WEIGHT.fullmatch(name) or _EVENT_ID.fullmatch(name))


def _label(table: Table, names: Collection[str]) -> tuple[str | None, tuple[str, ...]]:
    """A column that tells signal from background, and the selections of both."""
    chunk = next(table.chunks(names), None) if names else None
    for name in names if chunk else ():
        assert chunk is not None
        values = np.unique(chunk.columns[name]).tolist()
        if len(values) > 2:
            continue
        if table.kinds[name] == "number" and set(values) <= {-1, 0, 1}:
            return name, (f"{_term(name)} == 1", f"{_term(name)} != 1")
        if signal := _first(_SIGNAL, map(str, values)):
            return name, (f"{_term(name)} == '{signal}'", f"{_term(name)} != '{signal}'")
    return None, ()


def _shifts(columns: Collection[str]) -> dict[str, dict[str, dict[str, str]]]:
    """Columns such as Jet_pt_jesUp or puWeightDown, by source, direction and the column that they vary."""
    found: defaultdict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for name in columns:
        if "__" in name or not (match := _SHIFT.fullmatch(name)):
            continue
        parts = match["stem"].split("_")
        stems = ("_".join(parts[:length]) for length in range(len(parts), 0, -1))
        if nominal := next((stem for stem in stems if stem in columns), None):
            source = match["stem"].removeprefix(nominal).strip("_") or nominal
            found[source].setdefault("up" if "up" in match["side"].lower() else "down", {})[nominal] = name
    return found


def _variation_lines(shifts: dict[str, dict[str, dict[str, str]]], stored: Collection[str]) -> list[str]:
    lines = [line for name in stored for line in ("", f"[variations.{_key(name)}]  # Written by RDataFrame.")]
    for source, sides in shifts.items():
        lines += ["", f"[variations.{_key(source)}]"]
        for side, columns in sides.items():
            pairs = ", ".join(f"{_key(nominal)} = {_quoted(varied)}" for nominal, varied in columns.items())
            lines.append(f"{side} = {{ {pairs} }}")
    example = ["", "# [variations.JES]", '# up = { Jet_pt = "1.03 * Jet_pt" }', '# down = { Jet_pt = "0.97 * Jet_pt" }']
    return lines or example
