"""The other way to resist a systematic uncertainty: a neural network that is trained against an adversary."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from hepboost._optional import require
from hepboost._progress import track
from hepboost._validation import Matrix, as_features, check_number, seed_of
from hepboost.study._baselines import Baseline, balanced
from hepboost.variation import Sample, Variation

_STEPS_PER_CALL = 50
_LEVELS = np.linspace(0.002, 0.998, 250)
_ABSENT = -3.5  # Below the lowest level.
_SCORED_AT_ONCE = 2**14


class AdversarialNetwork(Baseline):
    """The pivotal classifier of Louppe, Kagan and Cranmer. It needs the extra "adversary" to train.

    For each varied sample, an adversary tries to tell its background from the nominal one by the score alone.

    Parameters
    ----------
    strength
        The factor on the adversaries' loss, which the classifier tries to raise. Zero gives a plain network.
    hidden_layers
        The number of units in each layer.
    n_steps, batch_size, learning_rate, weight_decay
        For AdamW with a cosine schedule.
    """

    def __init__(
        self,
        strength: float = 100.0,
        *,
        hidden_layers: Sequence[int] = (32, 32),
        n_steps: int = 800,
        batch_size: int = 256,
        learning_rate: float = 0.01,
        weight_decay: float = 0.1,
        random_state: int | None = None,
    ) -> None:
        self.strength = strength
        self.hidden_layers = hidden_layers
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.random_state = random_state

    def _fit(self, nominal: Sample, sources: list[Variation]) -> None:
        for name in ("strength", "learning_rate", "weight_decay"):
            check_number(name, getattr(self, name), 0)
        for name in ("n_steps", "batch_size"):
            check_number(name, getattr(self, name), 1, whole=True)
        for width in self.hidden_layers:
            check_number("each of hidden_layers", width, 1, whole=True)
        for library in ("jax", "optax"):
            require(library, "adversary")
        from hepboost.study._network_training import Batches, Settings, start, train

        rng = np.random.default_rng(seed_of(self.random_state))
        features = as_features(nominal.X)
        self._scales = [_normal_scale(column) for column in features.T]
        inputs, weights = self._inputs(features), balanced(nominal.is_signal, nominal.weights)
        labelled, backgrounds = _Drawer(inputs, weights), [_Drawer(inputs, weights * ~nominal.is_signal)]
        varied = (events for source in sources if self.strength for events in source.apply(nominal))
        backgrounds += (_Drawer(self._inputs(as_features(each.X)), each.weights * ~each.is_signal) for each in varied)

        def batches(count: int) -> Batches:
            # The same random numbers pick the same events from samples that are row for row, which cancels noise.
            for_classes, for_adversaries = rng.random((2, count, self.batch_size))
            rows = labelled.rows(for_classes)
            drawn = [(drawer, drawer.rows(for_adversaries)) for drawer in backgrounds]
            return Batches(
                inputs[rows],
                nominal.is_signal[rows],
                labelled.signs[rows],
                np.stack([drawer.inputs[own] for drawer, own in drawn], axis=1),
                np.stack([drawer.signs[own] for drawer, own in drawn], axis=1),
            )

        settings = Settings(float(self.strength), self.n_steps, float(self.learning_rate), float(self.weight_decay))
        state = start(
            list(_random_layers(rng, [features.shape[1], *self.hidden_layers, 1])),
            len(backgrounds) - 1,
        )
        for done in track(range(0, self.n_steps, _STEPS_PER_CALL), "Training the network"):
            state = train(state, batches(min(_STEPS_PER_CALL, self.n_steps - done)), settings)
        self.layers_ = [(np.array(matrix), np.array(bias)) for matrix, bias in state.classifier]
        if not all(np.isfinite(matrix).all() for matrix, _ in self.layers_):
            raise ValueError("the network diverged: lower its learning_rate or its strength")

    def _inputs(self, features: Matrix) -> NDArray[np.float32]:
        """Each feature made normal through its quantiles, which also tames -999 and outliers."""
        inputs = np.empty(features.shape, np.float32)
        for position, scale in enumerate(self._scales):
            inputs[:, position] = np.interp(features[:, position], *scale)
        inputs[np.isnan(features)] = _ABSENT
        return inputs

    def _score(self, features: Matrix) -> np.ndarray:
        chunks = np.array_split(features, len(features) // _SCORED_AT_ONCE + 1)
        return np.concatenate([forward(self.layers_, self._inputs(chunk))[:, 0] for chunk in chunks], dtype=float)


def forward[Array: np.ndarray](layers: Sequence[tuple[Array, Array]], values: Array) -> Array:
    """The network's outputs, in NumPy or in JAX alike."""
    for matrix, bias in layers[:-1]:
        values = values @ matrix + bias
        values = values * (values > 0)
    return values @ layers[-1][0] + layers[-1][1]


def _random_layers(rng: np.random.Generator, widths: list[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for inputs, outputs in pairwise(widths):
        yield rng.normal(0, inputs**-0.5, (inputs, outputs)), rng.normal(0, 1 / inputs, outputs)


def _normal_scale(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles of a feature and those of a normal distribution. A repeated value gets the middle of its range."""
    finite = column[np.isfinite(column)]
    values, index = np.unique(np.quantile(finite if finite.size else [0], _LEVELS), return_inverse=True)
    return values, ndtri(np.bincount(index, _LEVELS) / np.bincount(index))


class _Drawer:
    """Draws events in proportion to the sizes of their weights, so that only the signs remain."""

    def __init__(self, inputs: NDArray[np.float32], weights: NDArray[np.float64]) -> None:
        self.inputs, self.signs = inputs, np.sign(weights).astype(np.float32)
        self._cumulative = np.abs(weights).cumsum()

    def rows(self, uniform: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._cumulative[:-1], uniform * self._cumulative[-1], side="right")
