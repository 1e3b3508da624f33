"""Datasets and variations, checked against each other and resolved into what to read."""

import contextlib
import copy
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hepboost._names import check_choice
from hepboost._validation import check_number
from hepboost.io._datasets import AnyVaried, Dataset, Varied, VariedColumns, VariedFiles, VariedFrame, VariedWeights
from hepboost.io._sources import Source, find_files, names_files, tables
from hepboost.io._table import Tag

type Direction = tuple[str, str]
"""A variation's name, and "up" or "down"."""
type Datasets = Dataset | Sequence[Dataset] | Source


@dataclass(frozen=True)
class Change:
    """How one direction differs from a dataset's nominal events."""

    columns: Mapping[str, str] = field(default_factory=dict)
    weight: str | None = None
    tag: Tag | None = None
    replacement: Dataset | None = None


@dataclass(frozen=True, eq=False)
class Member:
    """A dataset with its place in the analysis."""

    name: str
    dataset: Dataset
    group: str
    label: int
    changes: dict[Direction, Change] = field(default_factory=dict)


class Plan:
    """`groups` are the two classes by name, in the order of their labels 0 and 1."""

    def __init__(
        self, features: Sequence[str], groups: Mapping[str, Datasets], variations: Sequence[AnyVaried] | None
    ) -> None:
        if isinstance(features, str) or not len(features):
            raise ValueError("features must be a list of at least one column or expression")
        self.features, self.groups = list(features), list(groups)
        self.members = [
            member for label, (group, given) in enumerate(groups.items()) for member in _members(group, label, given)
        ]
        _check_distinct("feature", self.features)
        _check_distinct("dataset", [member.name for member in self.members])
        _check_different_events(self.members)
        lacking = [member.name for member in self.members if not member.dataset.event_id]
        self.has_ids = not lacking
        if 0 < len(lacking) < len(self.members):
            raise ValueError(f"{lacking[0]} has no event_id. Give one for every dataset, or for none")

        tags = {member: self._look_into(member.dataset) for member in self.members}
        if variations is None:
            variations = [VariedFrame(name) for name in dict.fromkeys(name for own in tags.values() for name, _ in own)]
        self.variations = list(variations)
        if strangers := [variation for variation in self.variations if not isinstance(variation, Varied)]:
            raise TypeError(f"variations must be hepboost.io.VariedColumns and the like, not {strangers[0]!r}")
        _check_distinct("variation", [variation.name for variation in self.variations])
        self.directions = [direction for variation in self.variations for direction in self._add(variation, tags)]

    def with_variations(self, variations: Sequence[AnyVaried]) -> Plan:
        """The plan with only some of its variations."""
        narrower, names = copy.copy(self), {variation.name for variation in variations}
        narrower.variations = list(variations)
        narrower.directions = [direction for direction in self.directions if direction[0] in names]
        return narrower

    def _look_into(self, dataset: Dataset) -> Collection[Tag]:
        """The tags of the first file. Misspelt names show up here, before any long read."""
        with contextlib.closing(tables(dataset.source, dataset.tree, dataset.friends)) as opened:
            table, _ = next(opened)
            for text in filter(None, [*self.features, dataset.selection, dataset.weight, dataset.event_id]):
                table.expression(text)
            return list(table.tags)

    def _add(self, variation: AnyVaried, tags: Mapping[Member, Collection[Tag]]) -> list[Direction]:
        members = self._covered_by(variation)
        if isinstance(variation, VariedFrame):
            check_choice("variation", variation.name, {name: None for member in members for name, _ in tags[member]})
            carriers = [member for member in members if variation.name in dict(tags[member])]
            members = members if variation.applies_to else carriers
        directions: dict[Direction, None] = {}
        for member in members:
            for side, change in self._changes(variation, member, tags[member]).items():
                member.changes[variation.name, side] = change
                directions[variation.name, side] = None
        if not directions:
            raise ValueError(f"variation {variation.name!r} changes nothing: it needs up or down")
        return list(directions)

    def _covered_by(self, variation: Varied) -> list[Member]:
        if variation.applies_to is None:
            return self.members
        names = [variation.applies_to] if isinstance(variation.applies_to, str) else variation.applies_to
        valid = dict.fromkeys([*self.groups, *(member.name for member in self.members)])
        for name in names:
            check_choice(f"dataset in applies_to of variation {variation.name!r}", name, valid)
        return [member for member in self.members if member.name in names or member.group in names]

    def _changes(self, variation: AnyVaried, member: Member, tags: Collection[Tag]) -> dict[str, Change]:
        match variation:
            case VariedColumns():
                return {side: Change(columns=columns) for side, columns in _sides(variation.up, variation.down)}
            case VariedWeights():
                return {side: Change(weight=weight) for side, weight in _sides(variation.up, variation.down)}
            case VariedFrame():
                return {side: Change(tag=(variation.name, tag)) for side, tag in _frame_sides(variation, member, tags)}
        assert isinstance(variation, VariedFiles)
        changes = {}
        for side, sources in _sides(variation.up, variation.down):
            for name in sources:
                check_choice(f"dataset in variation {variation.name!r}", name, [other.name for other in self.members])
            if member.name in sources:
                source = sources[member.name]
                dataset = (
                    source if isinstance(source, Dataset) else replace(member.dataset, source=source, friends=None)
                )
                self._look_into(dataset)
                changes[side] = Change(replacement=dataset)
        return changes


def _sides[T](up: T | None, down: T | None) -> list[tuple[str, T]]:
    return [(side, given) for side, given in (("up", up), ("down", down)) if given]


def _frame_sides(variation: VariedFrame, member: Member, tags: Collection[Tag]) -> list[tuple[str, str]]:
    own = [tag for name, tag in tags if name == variation.name]
    sides = _sides(variation.up, variation.down)
    for _, tag in sides:
        check_choice(f"tag of variation {variation.name!r} in {member.name}", tag, own)
    if sides:
        return sides
    if not 1 <= len(own) <= 2:
        raise ValueError(f"variation {variation.name!r} of {member.name} has the tags {own}. Say which are up and down")
    if len(own) == 1:
        return [("down" if own[0].lower().endswith(("down", "dn")) else "up", own[0])]
    return list(zip(("down", "up"), sorted(own, key=lambda tag: "up" in tag.lower()), strict=True))


def _members(group: str, label: int, given: Datasets) -> list[Member]:
    is_several = isinstance(given, list | tuple) and any(isinstance(each, Dataset) for each in given)
    listed: Any = given if is_several else [given]
    datasets = [each if isinstance(each, Dataset) else Dataset(each) for each in listed]
    members = []
    for number, dataset in enumerate(datasets, start=1):
        name = dataset.name or (f"{group} {number}" if len(datasets) > 1 else group)
        check_number(f"the scale of {name}", abs(dataset.scale), 0, above=True)
        if dataset.expected_yield is not None:
            check_number(f"the expected_yield of {name}", dataset.expected_yield, 0, above=True)
            if dataset.scale != 1:
                raise ValueError(f"{name} has both scale and expected_yield. Give one of them")
        members.append(Member(name, dataset, group, label))
    return members


def _check_distinct(kind: str, names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"The {kind} {repeated[0]!r} is listed twice")


def _check_different_events(members: Sequence[Member]) -> None:
    owners: dict[object, Member] = {}
    for member in members:
        dataset = member.dataset
        for place in find_files(dataset.source) if names_files(dataset.source) else [id(dataset.source)]:
            owner = owners.setdefault((place, dataset.tree, dataset.selection, dataset.weight), member)
            if owner is not member:
                raise ValueError(
                    f"{owner.name} and {member.name} hold the same events. "
                    "Give each its own files, or a selection that tells them apart"
                )
