"""Trained models: their files, their exports and their use in RDataFrame."""

from hepboost._core import tmva_absent as TMVA_ABSENT
from hepboost.model._frames import define
from hepboost.model._reading import read_model
from hepboost.model._saving import Predictor, SavedModel, load
from hepboost.model._state import NotSaved

__all__ = ["TMVA_ABSENT", "NotSaved", "Predictor", "SavedModel", "define", "load", "read_model"]
