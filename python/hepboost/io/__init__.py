"""Events from ROOT, Parquet and CSV files, RDataFrames and arrays, for every method."""

from typing import TYPE_CHECKING

from hepboost.io._datasets import Dataset, VariedColumns, VariedFiles, VariedFrame, VariedWeights
from hepboost.io._reading import columns, iterate, read

if TYPE_CHECKING:
    from hepboost.io._events import LabelledEvents, read_events

__all__ = [
    "Dataset",
    "LabelledEvents",
    "VariedColumns",
    "VariedFiles",
    "VariedFrame",
    "VariedWeights",
    "columns",
    "iterate",
    "read",
    "read_events",
]


def __getattr__(name: str) -> object:
    """These need pandas, which scoring a ROOT file starts faster without."""
    if name not in ("LabelledEvents", "read_events"):
        raise AttributeError(f"module 'hepboost.io' has no attribute {name!r}")
    from hepboost.io import _events

    return getattr(_events, name)
