"""The checked input of the metrics and plots: scores, uniform variables and weights of one class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost._validation import Table, as_features, as_numbers, as_weights, check_number, check_total, column_names
from hepboost.uniform._regions import Floats


@dataclass(frozen=True)
class Scored:
    scores: Floats
    variables: Floats
    weights: Floats
    names: list[str]

    @classmethod
    def checked(cls, scores: ArrayLike, variables: Table, sample_weight: ArrayLike | None) -> Self:
        names = column_names(variables)
        if names is None and np.ndim(variables) == 1:
            names = [str(getattr(variables, "name", None) or "variable")]
            variables = {names[0]: variables}
        table = as_features(variables, what="variables").astype(float)
        count = len(table)
        values = as_numbers(scores, count, "scores")
        weights = as_weights(sample_weight, count)
        weights = np.ones(count) if weights is None else weights
        check_total(weights.sum(), count, "the sample")
        if count < 2:
            raise ValueError("measuring flatness needs more than one event")
        names = names or [f"variable {index + 1}" for index in range(table.shape[1])]
        return cls(values, table, weights / np.abs(weights).mean(), names)

    def take(self, rows: NDArray[np.bool_]) -> Scored:
        return Scored(self.scores[rows], self.variables[rows], self.weights[rows], self.names)

    def cut(self, efficiency: float) -> float:
        check_number("efficiency, the share that passes,", efficiency, 0, 1, above=True)
        return float(cuts_at(self.scores, self.weights, np.array([efficiency]))[0])


def cuts_at(scores: Floats, weights: Floats, efficiencies: Floats) -> Floats:
    """For each efficiency, the cut that comes nearest to passing that share of the weight. It lies between scores."""
    distinct, which = np.unique_inverse(scores)
    failing = np.cumulative_sum(np.bincount(which, weights), include_initial=True) / weights.sum()
    # Negative weights make the curve dip and cross a level many times. Sorting it gives a crossing in the middle.
    failing.sort()
    above = np.searchsorted(failing, 1 - efficiencies).clip(1, len(distinct))
    nearest = above - (1 - efficiencies - failing[above - 1] < failing[above] - (1 - efficiencies) + 1e-9)
    padded = np.concatenate([[distinct[0] - 1 - abs(distinct[0])], distinct, [distinct[-1] + 1 + abs(distinct[-1])]])
    nearest[efficiencies == 1] = 0
    low, high = padded[nearest], padded[nearest + 1]
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)
