"""The significance of one classifier on one sample."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from hepboost._validation import check_choice, check_number
from hepboost.significance._formulas import B_REG, ams
from hepboost.significance._working_point import CutFinder, Sums
from hepboost.significance._yields import Yields

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MIN_EFFECTIVE_EVENTS = 25
type Against = Literal["cut", "signal_efficiency", "background_efficiency"]


class Significance:
    """What `evaluate`, `evaluate_scores` and `evaluate_rdataframe` return. An event passes if `score >= cut`.

    Attributes
    ----------
    aams
        The figure to report: one half of the events chooses the cut, and the other is counted at it.
    ams
        The same, at the same cuts, without the systematic uncertainty.
    cut
        The cut to apply: the best on the smoothed curve, among those that leave enough effective background events.
    signal, background, sigma_b
        The yields that pass `cut`, and the systematic uncertainty of the background.
    paper_maximum
        The largest AAMS over all cuts, as Alef and von Toerne report it. It is biased high.
    sigma_b_max
        The largest systematic uncertainty of the background over all cuts.
    curve
        A data frame of the scan, with a row for each cut.
    """

    def __init__(
        self, yields: Yields, b_reg: float = B_REG, min_effective_events: float = MIN_EFFECTIVE_EVENTS
    ) -> None:
        check_number("b_reg", b_reg, 0)
        check_number("min_effective_events", min_effective_events, 0, above=True)
        self.yields, self.b_reg, self.min_effective_events = yields, b_reg, min_effective_events
        finder = CutFinder(yields, b_reg, min_effective_events)
        sums = Sums.of(finder.table.sum(axis=0))
        if (most := sums.effective_events.max()) < min_effective_events:
            raise ValueError(
                f"no cut leaves {min_effective_events:g} effective background events, (Σw)² / Σw²: the most is "
                f"{most:.1f}. Use more events, or lower min_effective_events."
            )
        is_positive = sums.background > 0
        self.curve = pd.DataFrame(
            {
                "cut": yields.cuts,
                "signal": sums.signal,
                "background": sums.background,
                "sigma_b": sums.sigma_b,
                "signal_efficiency": sums.signal / sums.signal[0],
                "background_efficiency": sums.background / sums.background[0],
                "effective_events": sums.effective_events,
                "ams": np.where(is_positive, ams(sums.signal, sums.background, b_reg), np.nan),
                "aams": np.where(is_positive, sums.aams(b_reg), np.nan),
                "smoothed_aams": finder.smoothed(sums),
            }
        )
        self.cut_index = best = int(finder.best(sums))
        self.aams, self.ams = finder.held_out()
        self.cut = float(yields.cuts[best])
        self.signal = float(sums.signal[best])
        self.background = float(sums.background[best])
        self.sigma_b = float(sums.sigma_b[best])
        self.paper_maximum = float(self.curve["aams"].max())
        self.sigma_b_max = float(sums.sigma_b.max())

    def __repr__(self) -> str:
        return (
            f"<AAMS {self.aams:.2f} at score >= {self.cut:.4g}: signal {self.signal:.4g}, "
            f"background {self.background:.4g} ± {self.sigma_b:.3g} (syst.)>"
        )

    @property
    def sources(self) -> tuple[str, ...]:
        """The names of the sources of uncertainty."""
        return self.yields.sources

    def with_sources(self, names: Sequence[str]) -> Significance:
        """The significance if only the named sources existed, with the cut chosen anew."""
        yields = self.yields.with_sources([names] if isinstance(names, str) else names)
        return Significance(yields, self.b_reg, self.min_effective_events)

    def plot(self, ax: Axes | None = None, *, label: str | None = None, against: Against = "cut") -> Axes:
        """Draw AAMS against the cut or an efficiency: the smoothed curve, the chosen cut, and faintly the raw curve."""
        from hepboost._plotting import panel, plain

        check_choice("choice for `against`", against, ("cut", "signal_efficiency", "background_efficiency"))
        # The first cut is -inf, which is drawn at the next so that its marker shows.
        x, smoothed = self.curve[against].replace(-np.inf, np.nan).bfill(), self.curve["smoothed_aams"]
        with panel(ax) as ax:
            (line,) = ax.plot(x, smoothed, "-o", markevery=[self.cut_index], label=label and plain(label))
            ax.plot(x, self.curve["aams"], color=line.get_color(), linewidth=0.8, alpha=0.5)
            ax.set(xlabel=against.replace("_", " ").capitalize(), ylabel="AAMS")
            if against == "background_efficiency":
                ax.set_xscale("log")
            if label:
                ax.legend()
        return ax
