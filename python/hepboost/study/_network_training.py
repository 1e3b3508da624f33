"""The gradient steps of AdversarialNetwork. Only this module imports JAX."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from hepboost.study._network import forward

_ADVERSARY_STEPS = 3
_ADVERSARY_WIDTH = 12
_ADAM = optax.scale_by_adam()
_ADVERSARY_OPTIMISER = optax.adam(0.01, b1=0.5)


class Settings(NamedTuple):
    strength: float
    n_steps: int
    learning_rate: float
    weight_decay: float


class Batches(NamedTuple):
    """The first axis is the step."""

    inputs: np.ndarray
    is_signal: np.ndarray
    signs: np.ndarray
    backgrounds: np.ndarray
    """By sample, of which the nominal one is first."""
    background_signs: np.ndarray


class State(NamedTuple):
    classifier: Any
    adversary: Any
    """One network, with an output for each varied sample."""
    classifier_moments: Any
    adversary_moments: Any


def start(classifier: Any, varied_samples: int) -> State:
    """The adversary starts undecided, with hidden units that are spread over the range of the scores."""
    hidden = np.ones(_ADVERSARY_WIDTH), np.linspace(-5, 5, _ADVERSARY_WIDTH)
    adversary = hidden, (np.zeros((_ADVERSARY_WIDTH, varied_samples)), np.zeros(varied_samples))
    classifier, adversary = jax.tree.map(lambda array: jnp.asarray(array, jnp.float32), (classifier, adversary))
    return State(classifier, adversary, _ADAM.init(classifier), _ADVERSARY_OPTIMISER.init(adversary))


def _adversary_loss(adversary: Any, scores: Any, signs: Any) -> Any:
    """The log loss of telling each varied sample from the nominal one, summed over the samples."""
    (spread, offset), (mixing, bias) = adversary
    # Smooth and bounded, so that the classifier gains nothing by pushing scores out of the adversary's range.
    logits = jax.nn.soft_sign(scores * spread + offset) @ mixing + bias
    as_nominal = signs[0, :, None] * jax.nn.softplus(logits[0])
    as_varied = signs[1:].T * jax.nn.softplus(-jnp.diagonal(logits[1:], axis1=0, axis2=2))
    return (as_nominal + as_varied).mean(axis=0).sum() / 2


def _train_adversary(state: State, scores: Any, signs: Any) -> State:
    def step(_: int, state: State) -> State:
        gradient = jax.grad(_adversary_loss)(state.adversary, scores, signs)
        updates, moments = _ADVERSARY_OPTIMISER.update(gradient, state.adversary_moments)
        return state._replace(adversary=optax.apply_updates(state.adversary, updates), adversary_moments=moments)

    return jax.lax.fori_loop(0, _ADVERSARY_STEPS, step, state)


@jax.jit
def train(state: State, batches: Batches, settings: Settings) -> State:
    """For each batch, several steps of the adversary and one of the classifier."""

    def step(state: State, batch: Batches) -> tuple[State, None]:
        def class_loss(classifier: Any) -> Any:
            logits = forward(classifier, batch.inputs)[:, 0]
            return (batch.signs * optax.sigmoid_binary_cross_entropy(logits, batch.is_signal)).mean()

        progress = state.classifier_moments.count / settings.n_steps
        gradient = jax.grad(class_loss)(state.classifier)
        if len(batch.backgrounds) > 1:
            scores, pull_back = jax.vjp(lambda classifier: forward(classifier, batch.backgrounds), state.classifier)
            state = _train_adversary(state, scores, batch.background_signs)
            (opposed,) = pull_back(jax.grad(_adversary_loss, 1)(state.adversary, scores, batch.background_signs))
            # The classifier first learns its job, and only then has to answer the adversary.
            strength = settings.strength * jnp.clip(4 * progress - 0.4, 0, 1)
            gradient = optax.tree.add_scale(gradient, -strength, opposed)
        directions, moments = _ADAM.update(gradient, state.classifier_moments)
        directions = optax.tree.add_scale(directions, settings.weight_decay, state.classifier)
        rate = settings.learning_rate * (1 + jnp.cos(jnp.pi * progress)) / 2
        classifier = optax.tree.add_scale(state.classifier, -rate, directions)
        return state._replace(classifier=classifier, classifier_moments=moments), None

    return jax.lax.scan(step, state, batches)[0]
