"""One HTML file that holds its own style and figures, and runs no script."""

import base64
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from markupsafe import Markup

from hepboost import __version__
from hepboost._atomic import atomic_write
from hepboost._plotting import panels, plain
from hepboost.cli._analysis import Analysis
from hepboost.cli._console import step

mpl.use("agg")
_MOST_BARS = 30
_LONGEST_LABEL = 32


@dataclass
class Section:
    title: str
    text: str
    tables: list[Markup] = field(default_factory=list)
    figures: list[dict[str, Any]] = field(default_factory=list)

    def add_figure(self, drawing: Any, description: str, *, is_wide: bool = False) -> None:
        """`drawing` is a figure or its axes."""
        figure, image = drawing.get_figure(root=True), io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None})
        plt.close(figure)
        data = base64.b64encode(image.getvalue()).decode()
        self.figures.append({"data": data, "description": description, "is_wide": is_wide})

    def add_table(self, table: pd.DataFrame) -> None:
        with pd.option_context("display.max_colwidth", None):
            self.tables.append(Markup(table.reset_index().to_html(border=0, index=False, float_format=_number)))

    def add_html(self, result: Any) -> None:
        """A result that shows itself in a notebook."""
        self.tables.append(Markup(result._repr_html_()))


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _described(estimator: Any) -> str:
    """The settings are in the configuration, further down."""
    if inner := getattr(estimator, "estimator", None) or getattr(estimator, "base_reweighter", None):
        return type(inner).__name__ + (f", {estimator.n_folds} folds" if hasattr(estimator, "n_folds") else "")
    return type(estimator).__name__ if hasattr(estimator, "fit") else "a model that was trained elsewhere"


class Report:
    def __init__(self, analysis: Analysis, estimator: Any, datasets: pd.DataFrame, about_events: str = "") -> None:
        self._analysis, self._estimator = analysis, estimator
        self._headlines: dict[str, str] = {}
        self._sections: list[Section] = []
        self._events = Section("Events", about_events)
        self._events.add_table(datasets.assign(events=datasets["events"].map("{:,}".format)))

    def headline(self, label: str, value: str) -> None:
        """A figure for the top of the report and for the terminal."""
        self._headlines[label] = value

    def section(self, title: str, text: str = "") -> Section:
        self._sections.append(Section(title, text))
        return self._sections[-1]

    def add_importances(self) -> None:
        if not hasattr(self._estimator, "feature_importances_"):
            return
        shares = pd.Series(self._estimator.feature_importances_, self._estimator.model_.features)
        shown = shares.sort_values(ascending=False, kind="stable").iloc[:_MOST_BARS]
        labels = [plain(name, _LONGEST_LABEL) for name in shown.index]
        with panels(figsize=(6.4, max(3, 1 + 0.28 * len(shown)))) as (figure, (ax,)):
            ax.barh(np.arange(len(shown)), 100 * shown)
            ax.set_yticks(np.arange(len(shown)), labels, fontsize="small")
            ax.set(xlabel="Importance [%]", ylim=(len(shown) - 0.4, -0.6))
            ax.tick_params(axis="y", which="both", length=0)
        rest = f" These are the first {_MOST_BARS} of {len(shares)}." if len(shares) > _MOST_BARS else ""
        section = self.section("Importances", f"Each feature's share of the gain of all splits.{rest}")
        section.add_figure(figure, "Importance of each feature")

    def write(self, path: Path) -> None:
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        page = environment.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8")).render(
            analysis=self._analysis,
            estimator=_described(self._estimator),
            headlines=self._headlines,
            sections=[*self._sections, self._events],
            version=__version__,
        )
        with atomic_write(path) as scratch:
            scratch.write_text(page, encoding="utf-8")

    def announce(self, path: Path) -> None:
        step(f"Wrote {path}")
        width = max(map(len, self._headlines))
        for label, value in self._headlines.items():
            print(f"{label:{width}}  {value}")
