"""The choice of the flatness strength by cross-validation."""

import bisect
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hepboost import _core
from hepboost._validation import check_class_totals
from hepboost.exceptions import FlatnessWarning
from hepboost.uniform._base import UniformEvents
from hepboost.uniform._regions import Floats, find_regions
from hepboost.uniform.metrics import Assessment, auc, cvm_over, least_flat

FOLDS = 3
_LADDER = (0.0, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 7.0, 10.0, 15.0, 20.0, 30.0, 50.0, 100.0, 300.0)
USUAL_CANDIDATES = len(_LADDER).bit_length()
_NEARLY = 1.15  # Where no strength is flat enough, this much more than the lowest CvM is worth a better AUC.

type Rows = NDArray[np.uint32]


def split_folds(events: UniformEvents, ids: NDArray[np.uint64] | None, seed: int) -> list[tuple[Rows, Rows]]:
    """The rows to train on and to hold out, with each class shared evenly, in an order drawn by event id."""
    count = len(events.weights)
    draws = _core.fold_of(np.arange(count, dtype=np.uint64) if ids is None else ids, 2**31, seed)
    fold = np.empty(count, int)
    fold[np.lexsort([draws, events.is_signal])] = np.arange(count) % FOLDS
    rows = np.arange(count, dtype=np.uint32)
    for index in range(FOLDS):
        try:
            kept = fold != index
            check_class_totals(events.is_signal[kept], events.weights[kept], np.array(["background", "signal"]))
        except ValueError as error:
            raise ValueError(f'too few events for strength="auto", so give a number. In one fold, {error}') from None
    return [(rows[fold != index], rows[fold == index]) for index in range(FOLDS)]


def choose_strength(
    events: UniformEvents, held_out_scores: Callable[[float], Floats], tolerance: float | None
) -> tuple[float, dict[float, Assessment]]:
    """The strength with the best AUC among those that are flat enough, and how each candidate did."""
    classes = []
    for side in events.sides:
        rows = events.is_signal == side
        classes.append(
            (rows, find_regions(events.variables[rows], events.weights[rows], events.n_bins, events.n_neighbors))
        )
    tried: dict[float, Assessment] = {}

    def excess(strength: float) -> float:
        """The held-out CvM over the tolerance."""
        if strength not in tried:
            scores = held_out_scores(strength)
            measures = [cvm_over(regions, scores[rows], events.weights[rows]) for rows, regions in classes]
            worst = least_flat(measures) if tolerance is None else max(measures, key=float)
            tried[strength] = Assessment(auc(scores, events.is_signal, events.weights), worst)
        cvm = tried[strength].cvm
        return cvm.value and cvm.value / (tolerance or cvm.limit)

    def best_within(allowed: float) -> float | None:
        # Flatness improves and separation falls with the strength, so bisect for the lowest that is flat.
        bisect.bisect_left(_LADDER, True, key=lambda strength: excess(strength) <= allowed)
        return max((s for s in tried if excess(s) <= allowed), key=lambda s: tried[s].auc, default=None)

    chosen = best_within(1)
    if chosen is None:
        least = min(map(excess, tried))
        chosen = best_within(_NEARLY * least)
        assert chosen is not None
        # The training sample's own fluctuations can add as much again as the held-out events show by chance.
        if tolerance is not None or least > 2:
            warnings.warn(
                f"no strength is flat within the tolerance of {tolerance or tried[chosen].cvm.limit:.3g}. Using "
                f"{chosen:g}, whose held-out CvM is {tried[chosen].cvm}. If the training events are flat, the trees "
                "are overtrained: use more events or a larger min_samples_leaf. If not, use more or deeper trees.",
                FlatnessWarning,
                stacklevel=3,
            )
    return chosen, dict(sorted(tried.items()))
