"""The look of every plot: mplhep's style, without a change to matplotlib's global settings.

Importing this module imports pyplot, so import it inside the function that draws.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import mplhep
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hepboost._atomic import atomic_write

COLOURS: list[str] = mplhep.styles.atlas.color_sequence1
PANEL_SIZE = (6.4, 4.8)

_STYLE: Any = mplhep.style.ROOT | {
    "axes.prop_cycle": mpl.rcsetup.cycler(color=COLOURS),
    # Fonts given by name stay with a text, which may be drawn after the style has ended.
    "font.family": ["TeX Gyre Heros", "DejaVu Sans"],
    "mathtext.fontset": "stixsans",
    "font.size": 14,
    "axes.linewidth": 1.2,
    "axes.titlesize": "medium",
    "lines.linewidth": 2,
    "xtick.major.size": 7,
    "ytick.major.size": 7,
    "xtick.minor.size": 3.5,
    "ytick.minor.size": 3.5,
}


@contextmanager
def panels(rows: int = 1, columns: int = 1, **options: Any) -> Iterator[tuple[Figure, list[Axes]]]:
    """A new pyplot figure and its axes, row by row. Draw inside the block. `options` go to `pyplot.subplots`."""
    options = {"figsize": (PANEL_SIZE[0] * columns, PANEL_SIZE[1] * rows), "layout": "constrained"} | options
    with mpl.rc_context(_STYLE):
        figure, grid = plt.subplots(rows, columns, squeeze=False, **options)
        yield figure, list(grid.flat)
        for ax in figure.axes:  # Ticks are made on first use, and later ones copy the first.
            for axis in (ax.xaxis, ax.yaxis):
                axis.get_major_ticks()
                axis.get_minor_ticks()


@contextmanager
def panel(ax: Axes | None = None) -> Iterator[Axes]:
    """The caller's axes, in the caller's style, or new ones in ours. Draw inside the block."""
    if ax is not None:
        yield ax
        return
    with panels() as (_, axes):
        yield axes[0]


def plain(text: object, longest: int = 50) -> str:
    """A user's name as a label that fits: `$` starts no formula, and a leading `_` does not hide it from the legend."""
    label = str(text)
    label = (label if len(label) <= longest else f"{label[: longest - 1]}…").replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def save(drawing: Figure | Axes, path: str | os.PathLike[str], dpi: int = 120) -> None:
    """Write the figure whole or not at all, in the format of the path's suffix, and close it."""
    figure = drawing.get_figure(root=True)
    assert figure is not None
    with atomic_write(path) as scratch:
        figure.savefig(scratch, format=Path(path).suffix.removeprefix(".") or "png", dpi=dpi)
    plt.close(figure)
