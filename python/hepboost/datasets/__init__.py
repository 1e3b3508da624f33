"""Samples to try the methods on: generated events, and the ATLAS Higgs machine learning challenge."""

from hepboost.datasets._events import Events
from hepboost.datasets._generator import make_events

__all__ = ["Events", "make_events"]
