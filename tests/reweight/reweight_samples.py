"""Samples whose true ratio is known."""

import numpy as np
import pandas as pd

SHIFT, WIDTH = 0.4, 0.8


def original(n, seed=0):
    return pd.DataFrame(np.random.default_rng([seed, 0]).normal(size=(n, 2)), columns=["pt", "eta"])


def target(n, seed=0):
    rng = np.random.default_rng([seed, 1])
    return pd.DataFrame({"pt": rng.normal(SHIFT, 1, n), "eta": rng.normal(0, WIDTH, n)})


def true_ratio(X):
    return np.exp(SHIFT * X.pt - SHIFT**2 / 2 - X.eta**2 / 2 * (WIDTH**-2 - 1)).to_numpy() / WIDTH


def error_of(reweighter):
    """The mean distance from the true ratio on new events. It is 0.37 without reweighting."""
    X = original(5000, seed=99)
    return np.abs(reweighter.predict_multipliers(X) - true_ratio(X)).mean()


def signs(n, seed):
    """A fifth are negative."""
    return np.random.default_rng([seed, 2]).choice([1.0, -1.0], n, p=[0.8, 0.2])


def with_fitted_mass(n, background):
    """The original, the target and its weights, in which as many sideband events subtract some background."""
    rng = np.random.default_rng(4)
    X = original(n).assign(mass=rng.uniform(-2, 2, n))
    mass = np.append(rng.uniform(-1, 1, n + background), rng.uniform(1, 2, background))
    weights = np.repeat([1.0, -1.0], [n + background, background])
    return X, target(len(mass)).assign(mass=mass), weights


def s_weighted_target(n, seed=0):
    """The target mixed with as much background, which sideband events of negative weight subtract."""
    rng = np.random.default_rng([seed, 3])
    background = pd.DataFrame({"pt": rng.normal(-1, 1, 2 * n), "eta": rng.normal(0, 1.5, 2 * n)})
    return pd.concat([target(n, seed), background]), np.repeat([1.0, 1.0, -1.0], n)
