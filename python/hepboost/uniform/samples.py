"""Generated events whose features follow a flight time or a Dalitz plot. Each returns features and labels."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_PARENT_MASS, _PION_MASS = 1.870, 0.140  # GeV


def make_flight_time_events(n_events: int = 20_000, *, seed: int = 0) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """Decays of a long-lived particle (label 1) and a mostly prompt background, in equal numbers.

    `flight_time` is in picoseconds. The displacement features grow with it, so a plain classifier loses short times.
    """
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_events) % 2
    signal = y == 1
    flight_time = rng.exponential(np.where(signal, 1.5, 0.6))
    pt = rng.gamma(np.where(signal, 4.0, 3.0), 1.2)
    resolution = rng.lognormal(0, 0.3, n_events)
    distance = flight_time * pt * rng.lognormal(0, 0.2, n_events)
    columns = {
        "flight_time": flight_time,
        "pt": pt,
        "distance_significance": np.abs(rng.normal(4 * distance / resolution)),
        "track_ip_significance": np.abs(rng.normal(5 * flight_time * rng.beta(np.where(signal, 5, 3), 2) / resolution)),
        "pointing_angle": rng.rayleigh(np.where(signal, 0.01, 0.02)) * resolution / (0.3 + distance),
        "vertex_chi2": rng.chisquare(3, n_events) * np.where(signal, 1, 1.8),
        "isolation": rng.beta(np.where(signal, 4, 2.5), 2),
    }
    return pd.DataFrame(columns), y


def make_dalitz_events(n_events: int = 20_000, *, seed: int = 0) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """Decays to three pions (label 1), evenly spread over `m2_ab` and `m2_ac`, and as many background events.

    The background has soft tracks, as signal has in the corners of the plot, so a plain classifier loses those.
    """
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_events) % 2
    signal = y == 1
    # The background takes each event's softest of three draws.
    draws = _phase_space(rng, 3 * n_events).reshape(n_events, 3, 3)
    energies = draws[np.arange(n_events), np.where(signal, 0, draws.min(axis=2).argmin(axis=1))]
    parent_pt = rng.gamma(np.where(signal, 7, 5), 0.6)
    track_pt = parent_pt[:, None] * energies / _PARENT_MASS * rng.lognormal(0, 0.15, energies.shape)
    pair_masses = _PARENT_MASS**2 + _PION_MASS**2 - 2 * _PARENT_MASS * energies
    columns = {
        "m2_ab": pair_masses[:, 2],
        "m2_ac": pair_masses[:, 1],
        "min_pt": track_pt.min(axis=1),
        "max_pt": track_pt.max(axis=1),
        "sum_pt": track_pt.sum(axis=1),
        "min_ip_significance": rng.gamma(np.where(signal, 4, 2.5), 3 * track_pt.min(axis=1)),
        "vertex_chi2": rng.chisquare(3, n_events) * np.where(signal, 1, 1.8),
    }
    return pd.DataFrame(columns), y


def _phase_space(rng: np.random.Generator, n_events: int) -> NDArray[np.float64]:
    """The three pions' energies in the parent's rest frame, where phase space is flat."""
    kept = np.empty((0, 3))
    while len(kept) < n_events:
        energies = _PION_MASS + (_PARENT_MASS - 3 * _PION_MASS) * rng.dirichlet([1, 1, 1], 2 * n_events)
        momenta = np.sqrt(energies**2 - _PION_MASS**2)
        kept = np.concatenate([kept, energies[2 * momenta.max(axis=1) <= momenta.sum(axis=1)]])
    return kept[:n_events]
