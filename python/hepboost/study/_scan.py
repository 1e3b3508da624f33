"""AAMS and σ_B^max against one or two settings of an estimator."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from hepboost._validation import Table, check_choice
from hepboost.study._comparison import Comparison
from hepboost.study._cross_validation import cross_validate
from hepboost.variation import Variation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LABELS = {
    "aams": "AAMS",
    "sigma_b_max": r"$\sigma_B^\mathrm{max}$",
    "lambda_cut": r"$\lambda_\mathrm{Cut}$",
    "lambda_boost": r"$\lambda_\mathrm{Boost}$",
}


@dataclass(frozen=True, eq=False)
class Scan:
    """The `comparison` of every point of a `grid` of settings. The first point is the baseline."""

    grid: dict[str, list[Any]]
    comparison: Comparison

    @property
    def table(self) -> pd.DataFrame:
        """The comparison's table, with a column for each setting."""
        settings = pd.DataFrame(itertools.product(*self.grid.values()), columns=list(self.grid))
        return settings.join(self.comparison.table.reset_index(drop=True))

    @property
    def best(self) -> dict[str, Any]:
        """The settings with the highest AAMS. Having been picked, that AAMS is optimistic."""
        return _points(self.grid)[self.comparison.table["aams"].argmax()]

    def __repr__(self) -> str:
        return repr(self.comparison)

    def plot(self) -> Figure:
        """Draw AAMS and σ_B^max, as points for one setting and as maps for two. Values are evenly spaced."""
        from hepboost._plotting import panels, plain

        if len(self.grid) > 2:
            raise ValueError(f"a plot shows one or two settings, but this scan has {len(self.grid)}; see its table")
        with panels(1, 2) as (figure, axes):
            for ax, column in zip(axes, ("aams", "sigma_b_max"), strict=True):
                (self._draw_points if len(self.grid) == 1 else self._draw_map)(ax, column)
                for axis, (name, values) in zip((ax.xaxis, ax.yaxis), self.grid.items(), strict=False):
                    axis.set_label_text(_LABELS.get(name, plain(name)))
                    axis.set_ticks(range(len(values)), [plain(_short(value)) for value in values])
                    axis.minorticks_off()
        return figure

    def _draw_points(self, ax: Axes, column: str) -> None:
        table = self.comparison.table
        ax.errorbar(range(len(table)), table[column], table["error"] if column == "aams" else None, fmt="o-")
        ax.set_ylabel(_LABELS[column])
        ax.set_ylim(0, 1.1 * ax.get_ylim()[1])

    def _draw_map(self, ax: Axes, column: str) -> None:
        values = self.comparison.table[column].to_numpy().reshape([len(each) for each in self.grid.values()])
        image = ax.imshow(values.T, origin="lower", aspect="auto", cmap="viridis")
        ax.figure.colorbar(image, ax=ax, label=_LABELS[column])
        for (x, y), value in np.ndenumerate(values):
            text = f"{value:.2f}" if value < 100 else f"{value:.0f}"
            colour = "black" if value > values.min() + 0.6 * np.ptp(values) else "white"
            ax.text(x, y, text, ha="center", va="center", color=colour, fontsize="small")


def scan(
    estimator: Any,
    grid: Mapping[str, Iterable[Any]],
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    variations: Iterable[Variation] | None = None,
    **options: Any,
) -> Scan:
    """Cross-validate every combination in `grid`, such as `{"lambda_cut": [0, 0.1, 1]}`.

    `options` go to `cross_validate`.
    """
    values = {name: list(each) for name, each in grid.items()}
    for name in values:
        check_choice(f"setting of {type(estimator).__name__}", name, estimator.get_params())
    points = _points(values)
    candidates = {
        ", ".join(f"{name}={_short(value)}" for name, value in point.items()): clone(estimator).set_params(**point)
        for point in points
    }
    if not values or not points or len(candidates) < len(points):
        raise ValueError(f"grid must give each setting a list of different values, but is {values}")
    return Scan(values, cross_validate(candidates, X, y, sample_weight, variations, **options))


def _points(grid: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, point, strict=True)) for point in itertools.product(*grid.values())]


def _short(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
