"""The choice of the cut, and the significance that it gives on events that had no part in the choice."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hepboost.significance._formulas import aams, ams, delta_sys
from hepboost.significance._yields import GROUPS, Yields

_FOLDS = 8
# Three ways to deal the groups into folds, with a row for each fold. Their mean has less of any one's luck.
_IN_FOLD = np.vstack([(np.arange(GROUPS) >> bits) % _FOLDS == np.arange(_FOLDS)[:, None] for bits in (0, 3, 5)])
_OTHER_FOLDS = 1 - np.eye(_FOLDS)
_SMOOTHING = 0.25  # The kernel's width in the logarithm of the number of background events that pass.


class Sums(NamedTuple):
    """What the figures need of some events. The last axis is the cut."""

    signal: np.ndarray
    squares: np.ndarray
    background: np.ndarray
    sigma_b: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray) -> Self:
        """From rows of signal, squared background weights, background, and each source's up and down background."""
        background = table[..., 2, :]
        shifts = delta_sys(background[..., None, :], table[..., 3::2, :], table[..., 4::2, :])
        return cls(table[..., 0, :], table[..., 1, :], background, np.sqrt((shifts**2).sum(axis=-2)))

    @property
    def effective_events(self) -> np.ndarray:
        """(Σw)² / Σw² of the background, and zero unless both yields are positive."""
        is_positive = (self.background > 0) & (self.signal > 0)
        return np.divide(self.background**2, self.squares, out=np.zeros_like(self.squares), where=is_positive)

    def aams(self, b_reg: float, scale: float = 1) -> np.ndarray:
        return aams(scale * self.signal, scale * self.background, scale * self.sigma_b, b_reg)


class CutFinder:
    """Finds cuts on one sample's yields, or on bootstrap draws of them."""

    def __init__(self, yields: Yields, b_reg: float, min_effective_events: float) -> None:
        background, signal = yields.passing
        self.table = np.stack([signal[0], yields.squares, *background], axis=1)
        self.b_reg = b_reg
        self.min_effective_events = min_effective_events
        position = np.log(yields.counts)
        # The kernel narrows towards the loosest cut, where it would otherwise lean to one side.
        width = np.clip((position[0] - position) / 2, 1e-9, _SMOOTHING)
        kernel = np.exp(-0.5 * ((position[:, None] - position) / width[:, None]) ** 2)
        kernel[kernel < 1e-3] = 0
        self.kernel = kernel / kernel.sum(axis=1, keepdims=True)
        # Sparse products are quicker here than dense ones, whose threads also fight those of parallel jobs.
        self._sparse_kernel = csr_array(self.kernel)

    def smoothed(self, sums: Sums, share: float = 1) -> np.ndarray:
        """The smoothed AAMS of a `share` of the sample, scaled up to the whole, and NaN for cuts that leave too few."""
        allowed = sums.effective_events >= share * self.min_effective_events
        terms = np.array([np.where(allowed, sums.aams(self.b_reg, 1 / share), 0), allowed])
        total, norm = (self._sparse_kernel @ terms.reshape(-1, terms.shape[-1]).T).T.reshape(terms.shape)
        return np.divide(total, norm, out=np.full_like(total, np.nan), where=allowed)

    def best(self, sums: Sums, share: float = 1) -> NDArray[np.intp]:
        """The index of the best cut, or of the loosest where none leaves enough background."""
        return np.nan_to_num(self.smoothed(sums, share), nan=-1).argmax(axis=-1)

    def held_out(self, multiplicities: np.ndarray | int = 1) -> tuple[float, float]:
        """AAMS and AMS of the yields summed over folds, each at the cut that the other folds chose."""
        folds = csr_array(_IN_FOLD * multiplicities) @ self.table.reshape(GROUPS, -1)
        folds = folds.reshape(-1, _FOLDS, *self.table.shape[1:])
        others = (_OTHER_FOLDS @ folds.reshape(len(folds), _FOLDS, -1)).reshape(folds.shape)
        chosen = self.best(Sums.of(others), 1 - 1 / _FOLDS)
        sums = Sums.of((folds @ self.kernel[chosen][..., None]).sum(axis=1))
        figures = sums.aams(self.b_reg), ams(sums.signal, sums.background, self.b_reg)
        # Negative weights can leave held-out events no background, and then nothing is shown.
        with_systematics, without = (float(np.where(sums.background > 0, figure, 0).mean()) for figure in figures)
        return with_systematics, without
