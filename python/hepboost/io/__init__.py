"""Events from ROOT, Parquet and CSV files, RDataFrames and arrays, for every method."""

from hepboost.io._reading import columns, iterate, read

__all__ = ["columns", "iterate", "read"]
