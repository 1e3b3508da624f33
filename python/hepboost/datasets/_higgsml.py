"""The ATLAS Higgs machine learning challenge (CERN Open Data record 328), with a jet energy scale."""

import os
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from hepboost import io
from hepboost._validation import as_event_ids, as_features, as_numbers, check_class_totals, encode_labels
from hepboost.datasets._events import Events

ABSENT = -999.0
_YIELDS = np.array([410_999.847, 691.989])  # Background and signal, summed over the whole file.
_LABELS = np.array(["b", "s"])
_FEATURES = """
    DER_mass_MMC DER_mass_transverse_met_lep DER_mass_vis DER_pt_h DER_deltaeta_jet_jet DER_mass_jet_jet
    DER_prodeta_jet_jet DER_deltar_tau_lep DER_pt_tot DER_sum_pt DER_pt_ratio_lep_tau DER_met_phi_centrality
    DER_lep_eta_centrality PRI_tau_pt PRI_tau_eta PRI_tau_phi PRI_lep_pt PRI_lep_eta PRI_lep_phi PRI_met PRI_met_phi
    PRI_met_sumet PRI_jet_num PRI_jet_leading_pt PRI_jet_leading_eta PRI_jet_leading_phi PRI_jet_subleading_pt
    PRI_jet_subleading_eta PRI_jet_subleading_phi PRI_jet_all_pt
""".split()  # noqa: SIM905
_ALWAYS_PRESENT = [name for name in _FEATURES if not re.search(r"MMC|jet_jet|leading|eta_centrality", name)]


def read_higgsml(path: str | os.PathLike[str]) -> Events:
    """Read the challenge's CSV file, whole or an excerpt, plain or gzipped, weighted to the full expected yields.

    Absent values are -999. The one source, "JES", scales the jets and what is derived from them, and the missing
    momentum takes the recoil. `DER_mass_MMC` cannot be recomputed from the file, so it stays fixed.
    """
    table = io.read(path, ["EventId", *_FEATURES, "Weight", "Label"])
    is_signal = encode_labels(table["Label"].astype(str).str.lower(), _LABELS, len(table), f"column 'Label' of {path}")
    w = as_numbers(table["Weight"], len(table), "the weight")
    check_class_totals(is_signal, w, _LABELS)
    y = is_signal.astype(np.int64)
    X = pd.DataFrame(as_features(table, _FEATURES, what=str(path)), columns=_FEATURES, dtype=np.float32)
    for name in _ALWAYS_PRESENT:
        as_numbers(X[name].mask(X[name] == ABSENT), len(X), "a feature that every event has")
    ids = as_event_ids(table["EventId"], len(table)).astype(np.int64)
    return Events(X.fillna(ABSENT), y, w * (_YIELDS / np.bincount(y, w))[y], ids, {"JES": _scale_jets})


def _momentum(X: pd.DataFrame, particle: str) -> np.ndarray:
    """Rows px and py, which are zero for an absent jet."""
    size = X["PRI_met" if particle == "met" else f"PRI_{particle}_pt"].to_numpy(float)
    phi = X[f"PRI_{particle}_phi"].to_numpy(float)
    return np.maximum(size, 0) * np.array([np.cos(phi), np.sin(phi)])


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[1] - a[1] * b[0]


def missing_momentum_features(met: np.ndarray, lepton: np.ndarray, tau: np.ndarray) -> dict[str, np.ndarray]:
    """The challenge's features that depend on the missing momentum, from rows px and py of each."""
    met_size, lepton_pt, tau_pt = np.hypot(*met), np.hypot(*lepton), np.hypot(*tau)
    # The sines of the angles from the lepton to the missing momentum and on to the tau, both times its size.
    sines = np.array([_cross(lepton, met) / lepton_pt, _cross(met, tau) / tau_pt])
    centrality = np.copysign(1, _cross(lepton, tau)) * sines.sum(axis=0) / np.hypot(*sines).clip(1e-12)
    return {
        "PRI_met": met_size,
        "DER_mass_transverse_met_lep": np.sqrt(2 * (met_size * lepton_pt - (met * lepton).sum(axis=0)).clip(0)),
        "DER_pt_h": np.hypot(*(met + lepton + tau)),
        "DER_met_phi_centrality": centrality,
    }


def _scale_jets(events: Events, size: float) -> Events:
    X = events.X
    met, lepton, tau = (_momentum(X, particle) for particle in ("met", "lep", "tau"))
    # The file gives no direction for further jets. DER_pt_tot sums these two and the recoil, so it does not move.
    moved = met - size * (_momentum(X, "jet_leading") + _momentum(X, "jet_subleading"))
    before, after = missing_momentum_features(met, lepton, tau), missing_momentum_features(moved, lepton, tau)
    # Features move by differences, so that the file's rounding to three decimals is no part of the shift.
    changes = {name: after[name] - before[name] for name in before}
    changes |= dict.fromkeys(["DER_sum_pt", "PRI_met_sumet"], size * X["PRI_jet_all_pt"])
    for name in ("PRI_jet_leading_pt", "PRI_jet_subleading_pt", "PRI_jet_all_pt", "DER_mass_jet_jet"):
        changes[name] = size * X[name].where(X[name] != ABSENT, 0)
    columns = {name: X[name] + change for name, change in changes.items()}
    columns["PRI_met_phi"] = X["PRI_met_phi"].where((moved == met).all(axis=0), np.arctan2(moved[1], moved[0]))
    return replace(events, X=X.assign(**columns).astype(np.float32))
