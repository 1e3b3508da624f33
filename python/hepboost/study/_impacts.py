"""What each source of uncertainty does to the yields and to the significance."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hepboost.significance import Significance, delta_sys

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def impacts(result: Significance) -> pd.DataFrame:
    """A row for each source, the largest first.

    `background_up` to `signal_down` are the relative changes of the yields at the chosen cut, and `sigma_b` is the
    source's Δsys of the background there. `aams_alone` counts only that source, and `aams_without` all the others.
    """
    background, signal = result.yields.passing[..., result.cut_index].sum(axis=-1)
    sources = result.sources
    table = {
        "background_up": background[1::2] / background[0] - 1,
        "background_down": background[2::2] / background[0] - 1,
        "signal_up": signal[1::2] / signal[0] - 1,
        "signal_down": signal[2::2] / signal[0] - 1,
        "sigma_b": delta_sys(background[0], background[1::2], background[2::2]),
        "aams_alone": [result.with_sources([source]).aams for source in sources],
        "aams_without": [
            result.with_sources([other for other in sources if other != source]).aams for source in sources
        ],
    }
    return pd.DataFrame(table, pd.Index(sources, name="source")).sort_values("sigma_b", ascending=False, kind="stable")


def plot_impacts(result: Significance, ax: Axes | None = None) -> Axes:
    """Draw each source's change of the background at the chosen cut, with the AAMS that its removal would give."""
    from hepboost._plotting import panel, plain

    if not result.sources:
        raise ValueError("there are no sources of uncertainty to draw")
    table = impacts(result)
    rows = np.arange(len(table))
    with panel(ax) as ax:
        for offset, direction in ((-0.18, "up"), (0.18, "down")):
            ax.barh(rows + offset, 100 * table[f"background_{direction}"], 0.36, label=direction)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set(xlabel="Change of the selected background [%]", ylim=(len(table) - 0.4, -0.7 - 0.12 * len(table)))
        ax.set_yticks(rows, map(plain, table.index))
        ax.legend(loc="upper left", ncols=2)
        right = ax.secondary_yaxis("right")
        right.set_yticks(rows, [f"{value:.2f}" for value in table["aams_without"]])
        right.set_ylabel(f"AAMS without it (with all: {result.aams:.2f})")
        for side in (ax, right):
            side.tick_params(axis="y", which="both", length=0)
    return ax
