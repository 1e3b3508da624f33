"""Descriptions of where events and their variations come from."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from hepboost.io._sources import Source


@dataclass(frozen=True, eq=False)
class Dataset:
    """The events of one process.

    Parameters
    ----------
    source, tree, friends, selection
        As in `read`.
    name
        What variations and messages call it. By default "signal", or "background 2" for the second of several.
    weight, event_id
        Columns or expressions. The id must be an integer, and keeps all its 64 bits.
    scale
        A factor on every weight, such as cross-section times luminosity over the generated sum of weights.
    expected_yield
        In place of `scale`: the total that the selected events' weights are scaled to.
    """

    source: Source = field(repr=False)
    _: KW_ONLY
    name: str | None = None
    tree: str | None = None
    friends: Source = None
    selection: str | None = None
    weight: str | None = None
    event_id: str | None = None
    scale: float = 1
    expected_yield: float | None = None


@dataclass(frozen=True, eq=False)
class Varied:
    """What the descriptions of a source of uncertainty share. With one direction only, it counts on both sides.

    `applies_to` lists the datasets or classes that vary, by default all. Training passes over a source that is for
    `evaluation_only`.
    """

    name: str
    _: KW_ONLY
    applies_to: str | Sequence[str] | None = None
    evaluation_only: bool = False


@dataclass(frozen=True, eq=False)
class VariedColumns(Varied):
    """Each direction redefines columns, as in `up={"Jet_pt": "1.03 * Jet_pt"}` or `up={"met": "met_jesUp"}`.

    Features, weights and the selection all follow, so events may be gained and lost.
    """

    up: Mapping[str, str] | None = None
    down: Mapping[str, str] | None = None


@dataclass(frozen=True, eq=False)
class VariedWeights(Varied):
    """Each direction is an expression that takes the place of the datasets' `weight`."""

    up: str | None = None
    down: str | None = None


@dataclass(frozen=True, eq=False)
class VariedFiles(Varied):
    """Each direction maps the names of datasets to other sources, as in `up={"ttbar": "ttbar.root:JER_up"}`.

    These are read with the dataset's selection, weight and scale. Their events are matched to the nominal ones by
    event id, and without one count as independent. A `Dataset` as the source brings settings of its own.
    """

    up: Mapping[str, Source] | None = None
    down: Mapping[str, Source] | None = None


@dataclass(frozen=True, eq=False)
class VariedFrame(Varied):
    """A variation that RDataFrame's `Vary` made, in the frame itself or in the file that its `Snapshot` wrote.

    `up` and `down` name its tags. They are needed only if there are more than two.
    """

    up: str | None = None
    down: str | None = None


type AnyVaried = VariedColumns | VariedWeights | VariedFiles | VariedFrame
