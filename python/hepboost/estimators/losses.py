"""A loss of the user's own, as a hook of the engine's boosting loop."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

type CustomLoss = Callable[[NDArray[np.float64], NDArray[np.float64]], tuple[ArrayLike, ArrayLike]]
type Metric = Callable[[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]], float]
type Floats = NDArray[np.float32]


def derivative_hook(
    loss: CustomLoss, y: NDArray[np.float64], offset: float
) -> Callable[[Floats, Floats, Floats, Floats], None]:
    """The hook that replaces the built-in derivatives. The engine's scores lack `offset`."""
    y = y.view()
    y.flags.writeable = False

    def adjust(scores: Floats, weights: Floats, first: Floats, second: Floats) -> None:
        try:
            gradient, curvature = _derivatives(loss(y, np.add(scores, offset, dtype=np.float64)), len(y))
            np.multiply(gradient, -weights, out=first)
            np.multiply(np.maximum(curvature, 0), np.abs(weights), out=second)
        finally:
            del scores, weights, first, second  # A traceback would keep these views beyond the engine's memory.

    return adjust


def _derivatives(returned: object, count: int) -> tuple[Floats, Floats]:
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise TypeError("a loss must return two arrays: the gradient and the curvature")
    with np.errstate(over="ignore"):
        gradient, curvature = (np.asarray(values, np.float32) for values in returned)
    for name, values in (("gradient", gradient), ("curvature", curvature)):
        if values.shape not in ((count,), ()):
            raise ValueError(f"the loss's {name} has the shape {values.shape}, but there are {count} events")
        if not np.isfinite(values).all():
            raise ValueError(f"the loss's {name} is NaN or infinite for {np.sum(~np.isfinite(values))} of its values")
    if not (curvature > 0).any():
        raise ValueError("the loss's curvature is nowhere positive. For a loss that has none, return 1.")
    return gradient, curvature


def metric_hook(
    metric: Metric, y: NDArray[np.float64], weights: NDArray[np.float64] | None, offset: float
) -> Callable[[NDArray[np.float64]], float]:
    """The hook that replaces the built-in loss on the validation events."""
    known_weights = np.ones(len(y)) if weights is None else weights

    def evaluate(scores: NDArray[np.float64]) -> float:
        value = float(metric(y, scores + offset, known_weights))
        if np.isnan(value):
            raise ValueError("eval_metric returned NaN")
        return value

    return evaluate
