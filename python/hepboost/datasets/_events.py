"""A labelled sample that knows how its sources of uncertainty move it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hepboost._validation import check_choice, check_number
from hepboost.variation import Variation

type Shift = Callable[[Events, float], Events]


@dataclass(frozen=True, eq=False)
class Events:
    """Features `X`, labels `y` (1 is signal), weights `w` that sum to the expected yields, and 64-bit `event_id`."""

    X: pd.DataFrame
    y: NDArray[np.int64]
    w: NDArray[np.float64]
    event_id: NDArray[np.int64]
    sources: Mapping[str, Shift] = field(repr=False)

    def __len__(self) -> int:
        return len(self.y)

    def shifted(self, source: str, size: float) -> Events:
        """The same events, row for row, with one source moved by a relative `size`: -0.1 is 10% down."""
        check_choice("source", source, self.sources)
        if not -1 < size < 1:
            raise ValueError(f"the size of {source} is relative, as in 0.2 for 20%, and must be below 1; got {size}")
        return self.sources[source](self, size)

    def variation(self, source: str, size: float) -> Variation:
        """One source moved up and down by a relative `size`, for training on these events or evaluating them."""
        up, down = self.shifted(source, size), self.shifted(source, -size)
        if up.X is self.X:
            return Variation(source, up_weight=up.w, down_weight=down.w)
        return Variation(source, up.X, down.X)

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        """Some of the events, with each class scaled up to its expected yield in the whole sample."""
        y, w = self.y[rows], self.w[rows]
        scale = np.bincount(self.y, self.w)[y] / np.bincount(y, w)[y]
        X = self.X.iloc[rows].reset_index(drop=True)
        return replace(self, X=X, y=y, w=w * scale, event_id=self.event_id[rows])

    def split(self, test_fraction: float = 0.5, seed: int = 0) -> tuple[Self, Self]:
        """Random training and test samples, each scaled up to the expected yields."""
        check_number("test_fraction", test_fraction, 0, 1, above=True)
        in_test = np.random.default_rng(seed).permutation(len(self)) < test_fraction * len(self)
        return self.take(~in_test), self.take(in_test)
