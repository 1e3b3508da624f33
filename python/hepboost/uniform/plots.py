"""Plots of flatness. Each draws on `ax` or on a new figure, and returns the axes.

`scores` and the variables are those of one class. An efficiency is the share of its weight that passes.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from hepboost._validation import Table
from hepboost.uniform._regions import Bins, Floats, bins_per_variable
from hepboost.uniform._scored import Scored
from hepboost.uniform.metrics import Assessment

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TRIMMED = 0.005  # The share of events on each side that default bins leave out, so that outliers set no range.
_COMPACT_LEGEND = {"fontsize": "x-small", "title_fontsize": "x-small", "columnspacing": 1.0, "handletextpad": 0.3}


def plot_efficiency(
    scores: ArrayLike,
    variable: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    efficiencies: Sequence[float] = (0.9, 0.7, 0.5, 0.3, 0.1),
    n_bins: Bins = 15,
    ax: Axes | None = None,
) -> Axes:
    """Efficiency against the variable, with 68% intervals, at the cuts that have the overall `efficiencies`.

    Bins hold equal numbers of events, unless `n_bins` lists their edges.
    """
    from hepboost._plotting import panel, plain

    events = Scored.checked(scores, variable, sample_weight)
    (edges,) = _edges(events, n_bins, 1, equal_width=False)
    cuts = [events.cut(efficiency) for efficiency in efficiencies]
    with panel(ax) as axes:
        for cut in cuts:
            value, low, high = _efficiencies(events, cut, [edges])
            overall = np.average(events.scores > cut, weights=events.weights)
            errors = np.maximum([value - low, high - value], 0)
            centres, half_widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2
            points = axes.errorbar(centres, value, errors, half_widths, "o", ms=4, lw=1.2, label=_percent(overall))
            axes.axhline(overall, color=points[0].get_color(), linestyle=":", linewidth=1)
        axes.set(xlabel=plain(events.names[0]), ylabel="Efficiency", xlim=edges[[0, -1]])
        axes.set_ylim(0, 1.25 * min(1, axes.get_ylim()[1]))
        axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= min(1, axes.get_ylim()[1])])
        axes.legend(title="Passing overall", ncols=5, loc="upper center", **_COMPACT_LEGEND)
    return axes


def plot_efficiency_map(
    scores: ArrayLike,
    variables: Table,
    sample_weight: ArrayLike | None = None,
    *,
    efficiency: float = 0.5,
    n_bins: Bins = 15,
    ax: Axes | None = None,
) -> Axes:
    """Efficiency over two variables, at the cut that has the overall `efficiency`.

    The colours span the same range for any scores, so that maps can be compared. Cells with under 10 effective
    events stay blank.
    """
    from matplotlib import colormaps

    from hepboost._plotting import panel, plain

    events = Scored.checked(scores, variables, sample_weight)
    edges = _edges(events, n_bins, 2, equal_width=True)
    value, _, _ = _efficiencies(events, events.cut(efficiency), edges, least_events=10)
    reach = max(min(efficiency, 1 - efficiency), 0.01)
    with panel(ax) as axes:
        colours = colormaps["coolwarm"]  # Its middle is grey, unlike a blank cell.
        mesh = axes.pcolormesh(*edges, value.T, cmap=colours, vmin=efficiency - reach, vmax=efficiency + reach)
        axes.figure.colorbar(mesh, ax=axes, label=f"Efficiency ({_percent(efficiency)} overall)")
        axes.set(xlabel=plain(events.names[0]), ylabel=plain(events.names[1]))
    return axes


def plot_shapes(
    scores: ArrayLike,
    variable: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    efficiencies: Sequence[float] = (0.5, 0.2, 0.05),
    n_bins: Bins = 25,
    ax: Axes | None = None,
) -> Axes:
    """The variable's distribution at unit area, before any cut and after those that pass `efficiencies`."""
    from hepboost._plotting import panel, plain

    events = Scored.checked(scores, variable, sample_weight)
    (edges,) = _edges(events, n_bins, 1, equal_width=True)
    selections = [events.weights * (events.scores > events.cut(efficiency)) for efficiency in efficiencies]

    def density(weights: Floats) -> tuple[Floats, Floats]:
        sums, squares = _histogram(events, [edges], weights), _histogram(events, [edges], weights**2)
        area = np.diff(edges) * (sums.sum() if sums.sum() > 0 else np.nan)
        return sums / area, np.sqrt(squares) / area

    with panel(ax) as axes:
        axes.stairs(density(events.weights)[0], edges, fill=True, color="0.85", label="No cut")
        for index, weights in enumerate(selections):
            value, error = density(weights)
            label = f"{_percent(weights.sum() / events.weights.sum())} pass"
            axes.errorbar((edges[1:] + edges[:-1]) / 2, value, error, fmt="none", color=f"C{index}", linewidth=1)
            axes.stairs(value, edges, baseline=None, color=f"C{index}", linewidth=1.8, label=label)
        axes.set(xlabel=plain(events.names[0]), ylabel="Density", xlim=edges[[0, -1]])
        axes.legend(fontsize="small")
    return axes


def plot_tradeoff(curves: Mapping[str, Iterable[Assessment]], *, ax: Axes | None = None) -> Axes:
    """CvM against AUC, with one line for each named list of assessments, and a band for what chance gives."""
    from hepboost._plotting import panel, plain

    points = {name: list(curve) for name, curve in curves.items()}
    if not points or not all(points.values()):
        raise ValueError("plot_tradeoff needs at least one curve, and at least one assessment in each")
    measures = [point.cvm for curve in points.values() for point in curve]
    with panel(ax) as axes:
        for name, curve in points.items():
            axes.plot([point.auc for point in curve], [point.cvm.value for point in curve], "o-", label=plain(name))
        axes.axhline(float(np.median([cvm.chance for cvm in measures])), color="0.4", linestyle=":", label="By chance")
        axes.set(xlabel="AUC", ylabel="Non-uniformity (CvM)", yscale="log")
        bottom, top = axes.get_ylim()
        limit = float(np.median([cvm.limit for cvm in measures]))
        axes.axhspan(bottom / 2, limit, color="0.9", zorder=0, label="95% of flat selections")
        axes.set_ylim(bottom / 2, max(top, 2 * limit))
        axes.legend(fontsize="small")
    return axes


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%" if share < 0.99 else f"{100 * share:.4g}%"


def _edges(events: Scored, n_bins: Bins, n_variables: int, *, equal_width: bool) -> list[Floats]:
    if len(events.names) != n_variables:
        raise ValueError(f"this plot takes {n_variables} variable(s); got {len(events.names)}")
    edges = []
    for name, values, bins in zip(
        events.names, events.variables.T, bins_per_variable(n_bins, n_variables), strict=True
    ):
        if isinstance(bins, int):
            finite = values[np.isfinite(values)]
            shares = np.linspace(_TRIMMED, 1 - _TRIMMED, bins + 1)
            quantiles = np.unique(np.quantile(finite, shares)) if len(finite) else finite
            if len(quantiles) < 2:
                raise ValueError(f"{name} has too few distinct values to plot against")
            bins = np.linspace(quantiles[0], quantiles[-1], bins + 1) if equal_width else quantiles
        edges.append(bins)
    return edges


def _histogram(events: Scored, edges: list[Floats], weights: Floats) -> Floats:
    return np.histogramdd(events.variables, edges, weights=weights)[0]


def _efficiencies(
    events: Scored, cut: float, edges: list[Floats], least_events: float = 1
) -> tuple[Floats, Floats, Floats]:
    """Per bin, the efficiency and its Wilson interval for the effective number of events. NaN where those are few."""
    weights, passes = events.weights, events.scores > cut
    total, passed, passed_squares, failed_squares = (
        _histogram(events, edges, w) for w in (weights, weights * passes, weights**2 * passes, weights**2 * ~passes)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        n = total**2 / (passed_squares + failed_squares)
        value = np.where((total > 0) & (n > least_events - 1e-9), passed / total, np.nan)
        p = value.clip(0, 1)
        # Passing and failing events may differ in weight, which the variance of the ratio allows for.
        variance = (passed_squares * (1 - p) ** 2 + failed_squares * p**2) / total**2
        n = np.where((p > 0) & (p < 1) & (variance > 0), p * (1 - p) / variance, n)
        centre, half_width = (p * n + 0.5) / (n + 1), np.sqrt(n * p * (1 - p) + 0.25) / (n + 1)
    return value, centre - half_width, centre + half_width
