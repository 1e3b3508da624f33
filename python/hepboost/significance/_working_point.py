"""The choice of the cut, and the significance that it gives on events that had no part in the choice."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hepboost.significance._formulas import aams, ams, delta_sys
from hepboost.significance._yields import GROUP_BITS, GROUPS, Yields

# Each bit of a group's number splits the events in two. Rows 2k and 2k + 1 are the halves of split k.
_IN_HALF = np.array([(np.arange(GROUPS) >> bit) % 2 == side for bit in range(GROUP_BITS) for side in (0, 1)])
_OTHER_HALF = np.arange(len(_IN_HALF)) ^ 1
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
        """AAMS and AMS of each half of the events at the cut that the other half chose, averaged over the halves."""
        halves = csr_array(_IN_HALF * multiplicities) @ self.table.reshape(GROUPS, -1)
        halves = halves.reshape(-1, *self.table.shape[1:])
        chosen = self.best(Sums.of(halves), share=0.5)
        # Signed shifts are smoothed before their size is taken, so that less of their noise counts as uncertainty.
        sums = Sums.of(2 * halves[_OTHER_HALF] @ self.kernel[chosen][..., None])
        figures = sums.aams(self.b_reg), ams(sums.signal, sums.background, self.b_reg)
        # Negative weights can leave held-out events no background, and then nothing is shown.
        with_systematics, without = (float(np.where(sums.background > 0, figure, 0).mean()) for figure in figures)
        return with_systematics, without
