"""The user's tables and variations as the engine's training set."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from hepboost import _core
from hepboost._shifts import Shift
from hepboost._validation import BinnedFeatures, Columns, Table, as_features, check_number
from hepboost.variation import Sample, Variation, as_variations

_HOLD_OUT_STREAM = 0x5DEECE66D  # Keeps the draw independent of k-fold splits with the same seed.


def bin_features(X: Table, max_bins: int, pool: _core.ThreadPool, features: Columns | None = None) -> _core.BinnedTable:
    """The listed columns of X, or all, in quantile bins."""
    check_number("max_bins", max_bins, 3, _core.Binning.most_bins, whole=True)
    if isinstance(X, BinnedFeatures) and features is None:
        return X.table
    return _core.BinnedTable.from_table(as_features(X, features), max_bins, pool)


def add_variations(
    events: _core.TrainingSet,
    variations: Variation | Iterable[Variation] | None,
    nominal: Sample,
    pool: _core.ThreadPool,
    features: Columns | None = None,
) -> None:
    """Add the sources that are meant for training to `events`, which hold the listed columns of `nominal`."""
    for variation in as_variations(variations):
        if not variation.evaluation_only:
            first, *second = map(_varied_sample, variation.shifts(nominal, features))
            events.add_source(variation.name, first, second[0] if second else None, pool)


def _varied_sample(shift: Shift) -> _core.VariedSample:
    labels = None if shift.is_signal is None else shift.is_signal.astype(np.float32)
    covers = _core.Classes[shift.covers]
    columns = shift.columns if shift.nominal_rows is None else []  # A separate sample holds every feature.
    return _core.VariedSample(shift.features, columns, shift.nominal_rows, labels, shift.weights, covers)


def hold_out(
    fraction: float, seed: int, groups: Iterable[NDArray[np.intp]], ids: NDArray[np.uint64] | None
) -> NDArray[np.uint32]:
    """The rows to validate on: a share of each group of rows, drawn by event id where there are ids."""
    chosen = []
    for rows in groups:
        if len(rows) < 2:
            raise ValueError("early stopping needs at least two events of each class, or an eval_set")
        count = min(max(round(fraction * len(rows)), 1), len(rows) - 1)
        draws = _core.fold_of(rows.astype(np.uint64) if ids is None else ids[rows], 2**31, seed ^ _HOLD_OUT_STREAM)
        chosen.append(rows[np.argpartition(draws, count)[:count]])
    return np.sort(np.concatenate(chosen)).astype(np.uint32)
