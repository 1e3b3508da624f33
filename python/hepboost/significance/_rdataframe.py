"""Significance from RDataFrames, local or distributed, in one event loop over each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hepboost._validation import check_choice, check_total
from hepboost.significance._formulas import B_REG
from hepboost.significance._histograms import Columns, Frame, Histograms
from hepboost.significance._result import MIN_EFFECTIVE_EVENTS, Significance
from hepboost.significance._yields import Yields, both_directions

type VariedFrames = Mapping[str, Frame | tuple[Frame, Frame]]

_FEWEST_STEPS = 20  # Cuts that the background's scores must span.


def _default_cuts() -> np.ndarray:
    """A grid that suits TMVA's responses, probabilities and log-odds, as one loop cannot look at the scores first."""
    near_ends, beyond = np.geomspace(1e-6, 0.1, 80), np.geomspace(1, 50, 120)
    return np.unique(np.concatenate([np.arange(-200, 200) / 200, near_ends, 1 - near_ends, beyond, -beyond]))


def evaluate_rdataframe(
    signal: Frame,
    background: Frame,
    score: str | Sequence[str],
    *,
    weight: str | None = None,
    event_id: str | None = None,
    varied_background: VariedFrames | None = None,
    varied_signal: VariedFrames | None = None,
    sources: Sequence[str] | None = None,
    cuts: ArrayLike | None = None,
    expected_yields: Mapping[str, float] | None = None,
    b_reg: float = B_REG,
    min_effective_events: float = MIN_EFFECTIVE_EVENTS,
) -> Any:
    """The `Significance` of a score column, or a dictionary of them for a list of columns.

    Each `Vary` that reaches the score, the weight or a filter is a source of uncertainty.

    Parameters
    ----------
    signal, background
        Two frames, or two filters of one.
    weight, event_id
        Columns. Without ids the entry number stands in, which can change with threads and partitions.
    varied_background, varied_signal
        Separately simulated samples with the same columns, as in `{"JES": (up, down)}`, or one frame if one-sided.
    sources
        The names of the sources to count. By default, all.
    cuts
        A fine grid of cuts, for scores that are not TMVA responses, probabilities or log-odds.
    expected_yields, b_reg, min_effective_events
        As for `evaluate`.
    """
    import ROOT

    names = [score] if isinstance(score, str) else list(score)
    grid = np.unique(np.asarray(_default_cuts() if cuts is None else cuts, float))
    if len(grid) < 2 or not np.isfinite(grid).all():
        raise ValueError("cuts must be two or more finite numbers")

    columns = Columns(names, weight, event_id, grid)
    classes = [
        _ClassOfEvents("the background", background, varied_background or {}, columns),
        _ClassOfEvents("the signal", signal, varied_signal or {}, columns),
    ]
    ROOT.RDF.RunGraphs([histograms.handle for events in classes for histograms in events.histograms])

    found = sorted({source for events in classes for source in events.sources()})
    wanted = found if sources is None else [sources] if isinstance(sources, str) else list(dict.fromkeys(sources))
    for source in wanted:
        check_choice("source", source, found)
    results = {}
    for name in names:
        passing = np.array([events.passing(name, wanted) for events in classes])
        counts, squares = classes[0].nominal.counts(name), classes[0].nominal.squares(name)
        if cuts is None:
            _check_resolution(name, counts)
        yields = Yields(np.insert(grid, 0, -np.inf), tuple(wanted), passing, squares, counts)
        yields = yields.thinned().scaled_to(expected_yields)
        results[name] = Significance(yields, b_reg, min_effective_events)
    return results[score] if isinstance(score, str) else results


def _check_resolution(score: str, counts: np.ndarray) -> None:
    """Refuse a score whose range the default grid misses."""
    spanned = np.count_nonzero((counts > 0) & (counts < counts[0]))
    if spanned < _FEWEST_STEPS or counts[-1] > MIN_EFFECTIVE_EVENTS:
        raise ValueError(
            f"the default grid of cuts, from -50 to 50, does not resolve {score!r}. "
            "Give its range, as in cuts=numpy.linspace(low, high, 500)."
        )


class _ClassOfEvents:
    """The nominal frame of the signal or of the background, and its separately simulated variations."""

    def __init__(self, what: str, frame: Frame, varied: VariedFrames, columns: Columns) -> None:
        self.nominal = Histograms(frame, what, columns, follows_vary=True)
        self.histograms = [self.nominal]
        self._separate: dict[str, list[Histograms]] = {}
        for source, given in varied.items():
            frames = given if isinstance(given, tuple | list) else [given]
            if len(frames) not in {1, 2}:
                raise ValueError(f"variation {source!r} needs one frame, or two as (up, down), but has {len(frames)}")
            self._separate[source] = [Histograms(each, f"{what} of variation {source!r}", columns) for each in frames]
            self.histograms += self._separate[source]

    def sources(self) -> set[str]:
        varied = self.nominal.sources()
        if twice := varied & self._separate.keys():
            raise ValueError(f"variation {min(twice)!r} of {self.nominal.what} is both a Vary and a separate frame")
        return varied | self._separate.keys()

    def passing(self, score: str, sources: list[str]) -> list[np.ndarray]:
        """The nominal yields, then each source's up and down."""
        samples = [self.nominal.passing(score)]
        check_total(samples[0][:, 0].sum(), int(self.nominal.counts(score)[0]), self.nominal.what)
        for source in sources:
            if source in self._separate:
                samples += both_directions(samples[0], *(each.passing(score) for each in self._separate[source]))
            else:
                samples += both_directions(samples[0], *self.nominal.varied(score, source))
        return samples
