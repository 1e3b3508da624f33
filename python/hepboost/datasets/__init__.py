"""Samples to try the methods on: generated events, and the ATLAS Higgs machine learning challenge."""

from hepboost.datasets._events import Events
from hepboost.datasets._generator import make_events
from hepboost.datasets._higgsml import read_higgsml

__all__ = ["Events", "make_events", "read_higgsml"]
