"""The figures of merit, for numbers or arrays that broadcast together."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost import _core

B_REG = 10.0


def _shifts(nominal: ArrayLike, up: ArrayLike, down: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    return np.subtract(up, nominal, dtype=float), np.subtract(up if down is None else down, nominal, dtype=float)


def delta_sys(nominal: ArrayLike, up: ArrayLike, down: ArrayLike | None = None) -> NDArray[np.float64]:
    """Δsys of one source: the mean size of its two shifts. Without `down`, the one shift counts on both sides."""
    high, low = _shifts(nominal, up, down)
    return (np.abs(high) + np.abs(low)) / 2


def delta_sys2(nominal: ArrayLike, up: ArrayLike, down: ArrayLike | None = None) -> NDArray[np.float64]:
    """Δsys2 of one source: the sum of its two squared shifts. Without `down`, the one shift counts on both sides."""
    high, low = _shifts(nominal, up, down)
    return high**2 + low**2


def aams(signal: ArrayLike, background: ArrayLike, sigma_b: ArrayLike, b_reg: float = B_REG) -> NDArray[np.float64]:
    """The median significance of `signal` over `background + b_reg`, whose systematic uncertainty is `sigma_b`.

    It is zero without signal, and NaN unless `background + b_reg` is positive.
    """
    if not b_reg >= 0:
        raise ValueError(f"b_reg must be zero or positive; got {b_reg}")
    s, b, sigma = (np.array(array, float, order="C") for array in np.broadcast_arrays(signal, background, sigma_b))
    return _core.aams(s.ravel(), b.ravel(), sigma.ravel(), b_reg).reshape(s.shape)[()]


def ams(signal: ArrayLike, background: ArrayLike, b_reg: float = B_REG) -> NDArray[np.float64]:
    """The median significance without a systematic uncertainty."""
    return aams(signal, background, 0, b_reg)
