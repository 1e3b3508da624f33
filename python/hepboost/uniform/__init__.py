"""Boosting to uniformity: selections whose efficiency does not depend on chosen variables, and checks of that."""

from hepboost.uniform.flatness import FlatnessClassifier
from hepboost.uniform.metrics import Assessment, NonUniformity, assess, cvm, efficiency_spread
from hepboost.uniform.plots import plot_efficiency, plot_efficiency_map, plot_shapes, plot_tradeoff
from hepboost.uniform.samples import make_dalitz_events, make_flight_time_events
from hepboost.uniform.uboost import uBoostBDT, uBoostClassifier

__all__ = [
    "Assessment",
    "FlatnessClassifier",
    "NonUniformity",
    "assess",
    "cvm",
    "efficiency_spread",
    "make_dalitz_events",
    "make_flight_time_events",
    "plot_efficiency",
    "plot_efficiency_map",
    "plot_shapes",
    "plot_tradeoff",
    "uBoostBDT",
    "uBoostClassifier",
]
