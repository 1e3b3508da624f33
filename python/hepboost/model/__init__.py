"""Trained models: their files, their exports and their use in RDataFrame."""

from hepboost.model._files import SavedModel, load

__all__ = ["SavedModel", "load"]
