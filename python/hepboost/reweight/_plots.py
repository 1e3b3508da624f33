"""The closure report's figures. Import this inside the function that draws."""

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hepboost._plotting import COLOURS, panel, panels, plain

if TYPE_CHECKING:
    from hepboost.reweight._classifier_test import ClassifierTestResult
    from hepboost.reweight._histograms import Comparison

_MOST_COLUMNS = 3


def draw_roc(result: ClassifierTestResult, ax: Axes | None, label: str) -> Axes:
    with panel(ax) as axes:
        if not axes.lines:
            axes.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=1)
        text = f"{plain(label)}, AUC {result.auc:.3f}" if label else f"AUC {result.auc:.3f}"
        axes.plot(result.original_efficiency, result.target_efficiency, label=text)
        axes.set(xlabel="Original efficiency", ylabel="Target efficiency", xlim=(0, 1), ylim=(0, 1))
        axes.legend(loc="lower right")
    return axes


def _draw_comparison(comparison: Comparison, name: str, top: Axes, bottom: Axes) -> None:
    edges, target = comparison.edges, comparison.target
    centres = (edges[:-1] + edges[1:]) / 2
    reference = np.where(target.shares > 0, target.shares, np.nan)
    top.errorbar(centres, target.shares, target.errors, fmt="o", color="black", markersize=3, lw=1, label="Target")
    spread = np.nan_to_num(target.errors / reference)
    bottom.stairs(1 + spread, edges, baseline=1 - spread, fill=True, color="0.85")
    bottom.axhline(1, color="black", linewidth=0.8)
    departures: list[float] = []
    for label, histogram, colour in ("Before", comparison.before, COLOURS[0]), ("After", comparison.after, COLOURS[1]):
        top.stairs(histogram.shares, edges, color=colour, linewidth=1.8, label=label)
        ratio = histogram.shares / reference
        bottom.errorbar(centres, ratio, histogram.errors / reference, fmt="o", color=colour, markersize=3, lw=1)
        departures.extend(np.abs(ratio[(spread > 0) & (spread < 0.2)] - 1))
    reach = float(np.clip(1.3 * np.quantile(departures, 0.95), 0.05, 0.99)) if departures else 0.99
    top.set(ylabel="Share per bin", xlim=(edges[0], edges[-1]), ylim=(None, 1.25 * top.get_ylim()[1]))
    top.tick_params(labelbottom=False)
    top.legend(ncols=3, loc="upper center", fontsize="small", columnspacing=1, handlelength=1.2)
    bottom.sharex(top)
    bottom.set(xlabel=plain(name), ylabel="Ratio", ylim=(1 - reach, 1 + reach))


def draw_comparisons(comparisons: dict[str, Comparison]) -> Figure:
    rows = math.ceil(len(comparisons) / _MOST_COLUMNS)
    columns = math.ceil(len(comparisons) / rows)
    with panels(2 * rows, columns, figsize=(5.4 * columns, 4.8 * rows), height_ratios=[5, 2] * rows) as (figure, axes):
        places = [divmod(index, columns) for index in range(rows * columns)]
        pairs = [(axes[2 * row * columns + column], axes[(2 * row + 1) * columns + column]) for row, column in places]
        for (name, comparison), pair in zip(comparisons.items(), pairs, strict=False):
            _draw_comparison(comparison, name, *pair)
        for top, bottom in pairs[len(comparisons) :]:
            top.remove()
            bottom.remove()
    return figure


def draw_rocs(before: ClassifierTestResult, after: ClassifierTestResult) -> Figure:
    with panels() as (figure, (ax,)):
        draw_roc(before, ax, "Before")
        draw_roc(after, ax, "After")
    return figure


def draw_multipliers(counts: np.ndarray, edges: np.ndarray) -> Figure:
    with panels() as (figure, (ax,)):
        ax.stairs(counts, edges, linewidth=1.8)
        ax.set(
            xlabel="Multiplier", ylabel="Events", yscale="log", xscale="log" if edges[-1] > 10 * edges[0] else "linear"
        )
    return figure
