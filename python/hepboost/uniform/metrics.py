"""Is the selection flat? Each measure comes with the value that a flat selection would show by chance.

`scores` and `variables` are those of one class, on events that were not trained on. An event passes a cut when its
score is above it, and an efficiency is the share of the weight that passes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special

from hepboost._validation import Table, as_labels, check_class_totals, unknown_name
from hepboost.uniform._regions import Bins, Floats, Regions, find_regions, mid_ranks
from hepboost.uniform._scored import Scored, cuts_at

_CUTS = 200
_TABLE_CELLS = 1 << 20  # Regions are taken this many cells at a time.
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class NonUniformity:
    """A measure's `value`, beside what a flat selection would show on as many events with the same weights.

    A flat selection shows `chance` on average, and stays below `limit` 95% of the time. `p_value` is the probability
    that it shows `value` or more.
    """

    value: float
    chance: float
    limit: float
    p_value: float

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{self.value:.3g} (by chance {self.chance:.3g}, p = {self.p_value:.2g})"


@dataclass(frozen=True)
class Assessment:
    """A point of the trade-off: separation as `auc`, and non-uniformity as `cvm`."""

    auc: float
    cvm: NonUniformity

    def __str__(self) -> str:
        return f"AUC {self.auc:.4f}, CvM {self.cvm}"


def cvm(
    scores: ArrayLike,
    variables: Table,
    sample_weight: ArrayLike | None = None,
    *,
    n_bins: Bins = 10,
    n_neighbors: int | None = None,
) -> NonUniformity:
    """The Cramér-von Mises measure: the square of `efficiency_spread`, averaged over all efficiencies.

    Regions are `n_bins` bins of equal weight along each variable, or bins with the edges given in its place, or
    groups of `n_neighbors` nearest neighbours.
    """
    events = Scored.checked(scores, variables, sample_weight)
    regions = find_regions(events.variables, events.weights, n_bins, n_neighbors)
    return cvm_over(regions, events.scores, events.weights)


def efficiency_spread(
    scores: ArrayLike,
    variables: Table,
    sample_weight: ArrayLike | None = None,
    *,
    cut: float | None = None,
    efficiency: float | None = None,
    n_bins: Bins = 10,
    n_neighbors: int | None = None,
) -> NonUniformity:
    """The root mean square, by weight, of the regions' efficiencies about the overall one.

    Give either the `cut`, or the overall `efficiency` that passes it. Regions are as in `cvm`.
    """
    events = Scored.checked(scores, variables, sample_weight)
    if cut is None and efficiency is not None:
        cut = events.cut(efficiency)
    elif cut is None or efficiency is not None or np.isnan(cut):
        raise ValueError("give either cut or efficiency, as a number")
    regions = find_regions(events.variables, events.weights, n_bins, n_neighbors)
    square = _mean_square_spread(regions, events.scores, events.weights, np.array([cut]))
    return NonUniformity(square.value**0.5, square.chance**0.5, square.limit**0.5, square.p_value)


def assess(
    scores: ArrayLike,
    variables: Table,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    uniform_label: Any,
    n_bins: Bins = 10,
    n_neighbors: int | None = None,
) -> Assessment:
    """For events of both classes, the AUC and the `cvm` of the class `uniform_label`, or the worse of a list of two."""
    events = Scored.checked(scores, variables, sample_weight)
    classes, is_signal = as_labels(y, len(events.scores))
    check_class_totals(is_signal, events.weights, classes)
    parts = (events.take(is_signal == side) for side in uniform_sides(uniform_label, classes))
    measures = [
        cvm_over(find_regions(part.variables, part.weights, n_bins, n_neighbors), part.scores, part.weights)
        for part in parts
    ]
    return Assessment(auc(events.scores, is_signal, events.weights), least_flat(measures))


def uniform_sides(uniform_label: Any, classes: NDArray[Any]) -> list[bool]:
    """For each listed label, whether it is that of the signal."""
    labels, known = np.atleast_1d(np.array(uniform_label, object)).tolist(), classes.tolist()
    if not labels:
        raise ValueError(f"uniform_label must be one or both of the classes {known}")
    for label in labels:
        if label not in known:
            raise unknown_name("uniform_label", label, known)
    return list(dict.fromkeys(label == known[1] for label in labels))


def least_flat(measures: Iterable[NonUniformity]) -> NonUniformity:
    return max(measures, key=lambda measure: measure.value / measure.limit if measure.limit else 0)


def auc(scores: Floats, is_signal: NDArray[np.bool_], weights: Floats) -> float:
    """The area under the ROC curve, which unlike scikit-learn's takes negative weights."""
    return float(np.average(mid_ranks(scores, weights * ~is_signal), weights=weights * is_signal))


def cvm_over(regions: Regions, scores: Floats, weights: Floats) -> NonUniformity:
    """`cvm` for checked input and regions that were found before."""
    return _mean_square_spread(regions, scores, weights, cuts_at(scores, weights, _evenly_spaced(_CUTS)))


def _evenly_spaced(count: int) -> Floats:
    return (np.arange(count, 0, -1) - 0.5) / count


def _mean_square_spread(regions: Regions, scores: Floats, weights: Floats, cuts: Floats) -> NonUniformity:
    weights = weights / weights.sum()
    levels = np.searchsorted(cuts, scores)
    shape = (len(regions), len(scores))
    membership = sparse.csr_array((weights[regions.members], regions.members, regions.starts), shape)
    by_level = sparse.csr_array((np.ones(len(scores)), levels, np.arange(len(scores) + 1)), (shape[1], len(cuts) + 1))
    failing = np.cumsum(weights @ by_level)[:-1]

    def variance(squares: Floats) -> Floats:
        """Of Σ w (fails − failing). Summing it event by event allows for weights that depend on the score."""
        below = np.cumsum(squares, axis=-1)
        return below[..., :-1] * (1 - failing) ** 2 + (below[..., -1:] - below[..., :-1]) * failing**2

    share, noise = membership.sum(axis=1), np.sqrt(membership.power(2).sum(axis=1))
    # A region's weight can cancel to nothing, so it counts as no less than its own uncertainty.
    size = np.maximum(share, noise)
    factor = np.divide(1 / size.sum(), size, out=np.zeros_like(size), where=size > 0)
    total_variance = variance(weights**2 @ by_level).mean()
    observed, expected = np.empty((2, len(regions)))
    step = _TABLE_CELLS // len(cuts)
    for part in (slice(start, start + step) for start in range(0, len(regions), step)):
        below = np.cumsum((membership[part] @ by_level).toarray(), axis=1)[:, :-1]
        observed[part] = np.mean((below - share[part, None] * failing) ** 2, axis=1)
        inside = variance((membership[part].power(2) @ by_level).toarray()).mean(axis=1)
        expected[part] = inside * (1 - share[part]) ** 2 + (total_variance - inside) * share[part] ** 2
    value, chance = float(observed @ factor), float(expected @ factor)
    if chance < 1e-18:  # One region, or one score: nothing can differ.
        return NonUniformity(0.0, 0.0, 0.0, 1.0)

    # By chance, the measure is close to a gamma distribution with the same first two moments.
    unit_rows = sparse.diags_array(np.divide(1, noise, out=np.zeros_like(noise), where=noise > 0)) @ membership
    terms = expected * factor / chance
    independent_regions = max(1 / (terms @ (unit_rows @ unit_rows.T).power(2) @ terms) - 1, 1)
    gamma_shape = independent_regions * _independent_cuts(failing.clip(0, 1)) / 2
    limit = chance * special.gammaincinv(gamma_shape, _CONFIDENCE) / gamma_shape
    return NonUniformity(
        value, chance, float(limit), float(special.gammaincc(gamma_shape, gamma_shape * value / chance))
    )


def _independent_cuts(failing: Floats) -> float:
    covariance = np.minimum.outer(failing, failing) - np.outer(failing, failing)
    return float(np.trace(covariance) ** 2 / np.sum(covariance**2)) if covariance.any() else 1.0
