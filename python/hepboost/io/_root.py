"""TTrees and RNTuples, through uproot."""

import contextlib
import itertools
import lzma
import os
import struct
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import cramjam
import uproot

from hepboost._names import check_choice
from hepboost.io._operations import Value
from hepboost.io._table import CHUNK_ROWS, Chunk, Kind, Table, Tag, as_column, kind_of_type

_MOST_VALUES = 1 << 25
"""A chunk holds no more than this, even if the file's baskets must then be unpacked more than once."""

_DAMAGE = (uproot.DeserializationError, zlib.error, lzma.LZMAError, cramjam.DecompressionError, struct.error)


@dataclass(frozen=True)
class _Column:
    branch: Any
    kind: Kind
    leaf: str | None = None

    def read(self, start: int, stop: int) -> Value:
        is_flat = self.kind == "number" and not self.leaf and isinstance(self.branch, uproot.TBranch)
        values = self.branch.array(entry_start=start, entry_stop=stop, library="np" if is_flat else "ak")
        return as_column(values[self.leaf] if self.leaf else values)


@dataclass(frozen=True)
class _Direction:
    """The nominal events of a varied Snapshot, or one direction of a variation."""

    mask: str
    bit: int
    branches: dict[str, str]


class RootTable(Table):
    def __init__(self, stack: contextlib.ExitStack, path: str, tree: str | None, usual_tree: str | None = None) -> None:
        self.name = path
        with self._naming_damage():
            file, self.tree = _open(stack, path, tree, usual_tree or "Events")
            self._events = file[self.tree]
            self.title = self._events.title if isinstance(self._events, uproot.TTree) else ""
            self._columns = _columns_of(self._events)
            self._nominal, self._directions = _snapshot_directions(file, self.tree)
        self.tags = self._directions.keys()
        self.kinds = {name: column.kind for name, column in self._columns.items()}

    def add_friend(self, friend: RootTable) -> None:
        ours, theirs = self._events.num_entries, friend._events.num_entries
        if ours != theirs:
            raise ValueError(f"The friend {friend.name} has {theirs} entries, but {self.name} has {ours}")
        self._columns = friend._columns | self._columns
        self.kinds = {**friend.kinds, **self.kinds}

    def chunks(self, columns: Collection[str], tags: Collection[Tag] = ()) -> Iterator[Chunk]:
        directions = [self._directions[tag] for tag in tags] + ([self._nominal] if self._nominal else [])
        needed = {*columns, *(direction.mask for direction in directions)}
        needed |= {direction.branches.get(name, name) for direction in directions for name in columns}
        # The fields of an RNTuple share state that uproot fills on first use, so only branches are read in parallel.
        are_branches = all(isinstance(self._columns[name].branch, uproot.TBranch) for name in needed)
        with ThreadPoolExecutor(os.process_cpu_count() if are_branches else 1) as pool, self._naming_damage():
            for start, stop in itertools.pairwise(self._boundaries(needed)):
                reads = {name: pool.submit(self._columns[name].read, start, stop) for name in needed}
                values = {name: read.result() for name, read in reads.items()}
                del reads
                self.share_read = stop / self._events.num_entries
                for first in range(0, stop - start, CHUNK_ROWS):
                    part = {name: column[first : first + CHUNK_ROWS] for name, column in values.items()}
                    yield self._chunk(min(CHUNK_ROWS, stop - start - first), part, columns, tags)

    def _chunk(self, size: int, values: dict[str, Value], columns: Collection[str], tags: Collection[Tag]) -> Chunk:
        def view(direction: _Direction, varied: dict[Tag, Chunk]) -> Chunk:
            valid = (values[direction.mask] >> direction.bit & 1).astype(bool)
            return Chunk(size, {name: values[direction.branches.get(name, name)] for name in columns}, valid, varied)

        if self._nominal is None:
            return Chunk(size, values)
        return view(self._nominal, {tag: view(self._directions[tag], {}) for tag in tags})

    def _boundaries(self, columns: Collection[str]) -> list[int]:
        """Where to cut the entries, so that each basket or cluster is unpacked once."""
        entries = int(self._events.num_entries)
        if isinstance(self._events, uproot.TTree):
            branches = (self._columns[name].branch for name in columns)
            offsets = [set(branch.entry_offsets) for branch in branches if isinstance(branch, uproot.TBranch)]
            free = set.intersection(*offsets) if offsets else set()
        else:
            free = {cluster.num_first_entry for cluster in self._events.cluster_summaries}
        longest = max(CHUNK_ROWS, _MOST_VALUES // max(len(columns), 1))
        boundaries = [0]
        for offset in sorted({*map(int, free), entries}):
            if offset - boundaries[-1] >= CHUNK_ROWS or offset == entries > 0:
                boundaries += [*range(boundaries[-1] + longest, offset, longest), offset]
        return boundaries

    @contextlib.contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (OSError, *_DAMAGE) as error:
            if isinstance(error, OSError) and (error.errno or "://" in self.name):
                raise
            raise ValueError(f"{self.name} is damaged or incomplete: {str(error).strip().splitlines()[0]}") from error


def _open(stack: contextlib.ExitStack, path: str, tree: str | None, usual_tree: str) -> tuple[Any, str]:
    handler = None if "://" in path else uproot.MultithreadedFileSource
    file = stack.enter_context(uproot.open({path: None}, array_cache=None, handler=handler))
    trees = file.keys(filter_classname=["TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"], cycle=False)
    if not trees:
        raise ValueError(f"{path} holds no TTree or RNTuple")
    if tree is None and len(trees) > 1 and usual_tree not in trees:
        raise ValueError(f"{path} holds several trees, so name one: {', '.join(trees)}")
    tree = tree or (usual_tree if usual_tree in trees else trees[0])
    check_choice(f"tree in {path}", tree, trees)
    return file, tree


def _columns_of(events: Any) -> dict[str, _Column]:
    if not isinstance(events, uproot.TTree):
        types = {name: type_name for name, type_name in events.typenames().items() if not name.startswith("_")}
        parents = {name.rpartition(".")[0] for name in types}
        return {
            name: _Column(events[name], kind_of_type(f"{types.get(name.partition('.')[0])} {type_name}"))
            for name, type_name in types.items()
            if name not in parents
        }
    columns = {}
    for branch in events.itervalues(recursive=True):
        interpretation = branch.interpretation
        if isinstance(interpretation, uproot.AsDtype) and (leaves := interpretation.from_dtype.fields):
            for leaf, (dtype, *_) in leaves.items():
                columns[f"{branch.name}.{leaf}"] = _Column(branch, "list" if dtype.shape else "number", leaf)
        elif not branch.branches and not isinstance(interpretation, Exception):
            column = _Column(branch, kind_of_type(branch.typename))
            columns.setdefault(branch.name, column)
            if isinstance(branch.parent, uproot.TBranch) and "." not in branch.name:
                columns[f"{branch.parent.name}.{branch.name}"] = column
    return columns


def _snapshot_directions(file: Any, tree: str) -> tuple[_Direction | None, dict[Tag, _Direction]]:
    """Read which mask bit marks the real values of each column, where RDataFrame wrote the file with variations."""
    folder, slash, name = tree.rpartition("/")
    key = f"R_rdf_column_to_bitmask_mapping_{name}"
    mask = f"R_rdf_mask_{name}_0"
    if mask not in file[tree]:
        return None, {}
    nominal = _Direction(mask, 0, {})
    key = next((path for path in (folder + slash + key, key) if path in file), "")
    if not key:  # Copying the tree alone leaves the mapping behind. The nominal events are still known.
        return nominal, {}
    branches: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    for branch, place in _mask_bits(file.key(key)):
        branches[place].append(branch)
    nominal_columns = branches.pop((mask, 0), [])
    directions = {}
    for (mask, bit), varied in sorted(branches.items()):
        stems = {max((c for c in nominal_columns if b.startswith(f"{c}__")), key=len): b for b in varied}
        column, branch = next(iter(stems.items()))
        variation, _, tag = branch.removeprefix(f"{column}__").rpartition("_")
        directions[variation, tag] = _Direction(mask, bit, stems)
    return nominal, directions


def _mask_bits(key: Any) -> Iterator[tuple[str, tuple[str, int]]]:
    """uproot has no model for this unordered_map<string, pair<string, unsigned>>."""
    data, cursor = key.get_uncompressed_chunk_cursor()
    unsigned, pair_header, string_header = struct.Struct(">I"), 10, 6
    for _ in range(cursor.field(data, unsigned, {})):
        column = cursor.string(data, {})
        cursor.skip(pair_header + string_header)
        yield column, (cursor.string(data, {}), cursor.field(data, unsigned, {}))
