"""A toy of a resonance that is produced with two forward jets and decays to two leptons and neutrinos."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hepboost.datasets._events import Events

_BACKGROUND_YIELD, _SIGNAL_YIELD = 4_000.0, 100.0
_MEAN_VERTICES = 30
_FIRST_EVENT_ID = 10**10  # Past 32 bits, as in real data.


def make_events(n_events: int = 20_000, *, seed: int = 0) -> Events:
    """Generate signal and background in equal numbers and random order, weighted to 100 and 4,000 events.

    The signal peaks at 125 GeV in `mass`, over a falling background, and the leptons' momenta follow that mass.
    The sources for `Events.shifted` and `Events.variation` are:

    - "JES", the jet energy scale: `jet1_pt`, `jet2_pt`, `dijet_pt`, `dijet_mass`, `met` and `met_dphi`;
    - "LES", the lepton energy scale: `lep1_pt`, `lep2_pt` and `mass`;
    - "pileup", the mean number of vertices: the weights alone.
    """
    if n_events < 2:
        raise ValueError(f"n_events must be at least 2, one of each class; got {n_events}")
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_events) % 2
    signal = y == 1
    n_vertices = rng.poisson(_MEAN_VERTICES, n_events)
    columns = _leptons(rng, signal, n_vertices) | _jets(rng, signal) | {"n_vertices": n_vertices}
    w = rng.lognormal(0, 0.3, n_events)
    w *= (np.array([_BACKGROUND_YIELD, _SIGNAL_YIELD]) / np.bincount(y, w))[y]
    sources = {"JES": _scale_jets, "LES": _scale_leptons, "pileup": _scale_pileup}
    return Events(pd.DataFrame(columns, dtype=np.float32), y, w, _FIRST_EVENT_ID + np.arange(n_events), sources)


def _leptons(rng: np.random.Generator, signal: np.ndarray, n_vertices: np.ndarray) -> dict[str, np.ndarray]:
    n = len(signal)
    mass = np.where(signal, 125 * rng.lognormal(0, 0.1, n), 60 + rng.gamma(1.5, 45, n))
    delta_eta = np.abs(rng.normal(0, np.where(signal, 0.9, 1.2)))
    delta_phi = np.pi * rng.beta(3, np.where(signal, 1.9, 1.5))
    # For massless leptons, mass² = 2 pt1 pt2 (cosh Δη − cos Δφ).
    mean_pt = mass / np.sqrt(2 * (np.cosh(delta_eta) - np.cos(delta_phi)))
    imbalance = np.exp(np.abs(rng.normal(0, 0.25, n)))
    return {
        "mass": mass,
        "lep1_pt": mean_pt * imbalance,
        "lep2_pt": mean_pt / imbalance,
        "lep_deta": delta_eta,
        "lep_dphi": delta_phi,
        "lep_isolation": rng.exponential(np.where(signal, 0.035, 0.06)) * n_vertices / _MEAN_VERTICES,
    }


def _jets(rng: np.random.Generator, signal: np.ndarray) -> dict[str, np.ndarray]:
    n = len(signal)
    softer, harder = np.sort(25 + rng.gamma(np.where(signal, 2.0, 1.5), 20, (2, n)), axis=0)
    delta_eta = np.abs(rng.normal(np.where(signal, 2.6, 1.2), 1.5))
    delta_phi = rng.uniform(0, np.pi, n)
    met = rng.normal(0, 20, n) + 1j * rng.normal(0, 20, n) - rng.exponential(np.where(signal, 22, 12))
    return {
        "jet1_pt": harder,
        "jet2_pt": softer,
        "jet_deta": delta_eta,
        "dijet_pt": np.abs(harder + softer * np.exp(1j * delta_phi)),
        "dijet_mass": np.sqrt(2 * harder * softer * (np.cosh(delta_eta) - np.cos(delta_phi))),
        "met": np.abs(met),
        "met_dphi": np.abs(np.angle(met)),  # From the direction of the jet pair.
    }


def _scaled(X: pd.DataFrame, names: list[str], size: float) -> pd.DataFrame:
    return X.assign(**{name: X[name] * np.float32(1 + size) for name in names})


def _scale_jets(events: Events, size: float) -> Events:
    X = _scaled(events.X, ["jet1_pt", "jet2_pt", "dijet_pt", "dijet_mass"], size)
    met, angle, recoil = events.X[["met", "met_dphi", "dijet_pt"]].to_numpy(float).T
    moved = met * np.exp(1j * angle) - size * recoil
    X = X.assign(met=np.abs(moved).astype(np.float32), met_dphi=np.abs(np.angle(moved)).astype(np.float32))
    return replace(events, X=X)


def _scale_leptons(events: Events, size: float) -> Events:
    return replace(events, X=_scaled(events.X, ["mass", "lep1_pt", "lep2_pt"], size))


def _scale_pileup(events: Events, size: float) -> Events:
    poisson_ratio = (1 + size) ** events.X["n_vertices"].to_numpy(float) * np.exp(-size * _MEAN_VERTICES)
    return replace(events, w=events.w * poisson_ratio)
