"""Significance from events in memory."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hepboost._validation import Table, as_features, check_class_totals, count_rows
from hepboost.significance._formulas import B_REG
from hepboost.significance._result import MIN_EFFECTIVE_EVENTS, Significance
from hepboost.significance._yields import GROUPS, Yields, above_each_cut, both_directions, groups_of, ladder
from hepboost.variation import Sample, Variation, as_variations

type Scorer = Any
"""A fitted classifier with `decision_function` or `predict_proba`, or a function from features to scores."""

_CHUNK = 2**18
_CELLS = 2**14


def evaluate(
    scorer: Scorer,
    X: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    variations: Iterable[Variation] | None = None,
    *,
    event_id: ArrayLike | None = None,
    expected_yields: Mapping[str, float] | None = None,
    b_reg: float = B_REG,
    min_effective_events: float = MIN_EFFECTIVE_EVENTS,
) -> Significance:
    """The significance of a classifier on events that it was not trained on.

    Parameters
    ----------
    scorer
        A fitted classifier of any library, or a function from features to scores. Signal scores high.
    sample_weight
        Weights that sum to the expected yields, unless `expected_yields` gives those.
    variations
        The sources of uncertainty, in any form. Those for evaluation only count too.
    event_id
        Matches separate varied samples, and makes the result independent of the order of the rows.
    expected_yields
        Totals to scale a test subset up to, such as `{"signal": 200, "background": 10_000}`.
    b_reg
        Added to the background, which tames AAMS where little of it is left.
    min_effective_events
        The least (Σw)² / Σw² of the background that the chosen cut must leave.
    """
    nominal = Sample(X, y, sample_weight, event_id)
    check_class_totals(nominal.is_signal, nominal.weights, nominal.classes)
    yields = count_yields(scorer, nominal, as_variations(variations), groups_in(nominal), _background_ladder)
    return Significance(yields.scaled_to(expected_yields), b_reg, min_effective_events)


def evaluate_scores(
    scores: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    variations: Iterable[Variation] | None = None,
    **options: Any,
) -> Significance:
    """`evaluate` for scores that are already computed. Each variation holds scores where it would hold features."""

    def as_table(values: Any) -> Any:
        if isinstance(values, Sample):
            return replace(values, X=as_table(values.X))
        if values is not None and np.ndim(values) != 1:
            raise ValueError(f"scores must be one number for each event, but have the shape {np.shape(values)}")
        return None if values is None else pd.Series(values, copy=False).to_frame("score")

    varied = [replace(each, up=as_table(each.up), down=as_table(each.down)) for each in as_variations(variations)]
    return evaluate(lambda table: as_features(table)[:, 0], as_table(scores), y, sample_weight, varied, **options)


def groups_in(sample: Sample) -> NDArray[np.uint8]:
    """Each event's group, by its id or else by its row."""
    ids = np.arange(len(sample), dtype=np.uint64) if sample.ids is None else sample.ids
    return np.concatenate([groups_of(chunk) for chunk in np.array_split(ids, len(ids) // _CHUNK + 1)])


def count_yields(
    scorer: Scorer,
    nominal: Sample,
    variations: list[Variation],
    groups: NDArray[np.uint8],
    place_cuts: Callable[[np.ndarray, NDArray[np.bool_]], np.ndarray],
) -> Yields:
    """Score one sample at a time, and keep only its yields. `place_cuts` gets the nominal scores and classes."""
    scores = scores_of(scorer, nominal.X, nominal.ids, "the nominal sample")
    cuts = np.insert(place_cuts(scores, nominal.is_signal), 0, -np.inf)
    weights = np.ones(len(nominal)) if nominal.weights is None else nominal.weights
    passing, squares, counts = _passing(cuts, scores, nominal.is_signal, groups, weights, powers=(1, 2, 0))

    samples = [passing]
    for variation in variations:
        sides: list[np.ndarray | None] = []
        for shift in variation.shifts(nominal):
            events = shift.apply(nominal)
            own_scores, own_groups, own_ids = scores, groups, nominal.ids
            if shift.nominal_rows is not None:
                # A matched event goes by its nominal one, and any other by its own id or else its row.
                rows = events.nominal_rows
                keys = np.arange(len(rows), dtype=np.uint64) if events.event_id is None else events.event_id
                own_groups = np.where(rows >= 0, groups[rows], groups_of(keys))
                own_ids = None if nominal.ids is None else np.where(rows >= 0, nominal.ids[rows], keys)
            if events.X is not nominal.X:
                own_scores = scores_of(scorer, events.X, own_ids, f"variation {variation.name!r}")
            sides.extend(_passing(cuts, own_scores, events.is_signal, own_groups, events.weights))
        if len(sides) == 1:
            sides.insert(0 if variation.up is None and variation.up_weight is None else 1, None)
        samples += both_directions(passing, *sides)
    sources = tuple(variation.name for variation in variations)
    return Yields(cuts.astype(float), sources, np.stack(samples, axis=1), squares[0], counts[0].sum(axis=0))


def scores_of(scorer: Scorer, X: Table, ids: NDArray[np.uint64] | None, what: str) -> np.ndarray:
    """One float for each event."""
    method = getattr(scorer, "decision_function", None) or getattr(scorer, "predict_proba", scorer)
    if not callable(method):
        raise TypeError(
            f"a scorer is a fitted classifier or a function, not a {type(scorer).__name__}. "
            "For scores that are already computed, use evaluate_scores."
        )
    needs_ids = ids is not None and inspect.ismethod(method) and "event_id" in inspect.signature(method).parameters
    scores = np.asarray(method(X, event_id=ids) if needs_ids else method(X))
    count = count_rows(X)
    if scores.shape not in {(count,), (count, 1), (count, 2)}:
        raise ValueError(f"the scorer gave the shape {scores.shape} for the {count} events of {what}")
    scores = scores.reshape(count, -1)[:, -1]  # Of two probabilities, the second is the signal's.
    scores = scores.astype(np.float32 if scores.dtype == np.float32 else float, copy=False)
    if missing := np.count_nonzero(np.isnan(scores)):
        raise ValueError(f"the score is NaN for {missing} of the {count} events of {what}")
    return scores


def _background_ladder(scores: np.ndarray, is_signal: NDArray[np.bool_]) -> np.ndarray:
    background = np.sort(scores.compress(~is_signal))
    return np.unique(background[-ladder(len(background))])


def _cuts_passed(cuts: np.ndarray, scores: np.ndarray) -> NDArray[np.intp]:
    """`searchsorted`, which a table over even cells spares every score that shares its cell with no cut."""
    low, high = np.clip([cuts[0], cuts[-1]], -1e30, 1e30).tolist()

    def cell(values: np.ndarray) -> np.ndarray:
        # One rising function of scores and cuts alike, so its rounding cannot reorder them.
        offsets = values.astype(float).clip(low, high)
        offsets -= low
        offsets *= _CELLS / max(high - low, 1e-30)
        return offsets.astype(np.intp)

    cuts_in_cell = np.bincount(cell(cuts), minlength=_CELLS + 1)
    passed = np.where(cuts_in_cell, -1, cuts_in_cell.cumsum()).take(cell(scores))
    unsure = np.flatnonzero(passed < 0)
    passed[unsure] = np.searchsorted(cuts, scores[unsure], side="right")
    return passed


def _passing(
    cuts: np.ndarray,
    scores: np.ndarray,
    is_signal: NDArray[np.bool_],
    groups: NDArray[np.uint8],
    weights: NDArray[np.float64],
    powers: tuple[int, ...] = (1,),
) -> np.ndarray:
    """Sums of the weights' powers, by power, class, group and cut."""

    def histograms(start: int) -> np.ndarray:
        rows = slice(start, start + _CHUNK)
        bins = _cuts_passed(cuts[1:], scores[rows])
        bins += (is_signal[rows] * np.int32(GROUPS) + groups[rows]) * np.int32(len(cuts))
        size = 2 * GROUPS * len(cuts)
        return np.array([np.bincount(bins, weights[rows] ** power if power else None, size) for power in powers])

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        total = reduce(np.add, pool.map(histograms, range(0, len(scores), _CHUNK)))
    return above_each_cut(total.reshape(len(powers), 2, GROUPS, len(cuts)))
