"""Boosted decision trees as scikit-learn estimators."""

from hepboost.estimators.plain import BDTClassifier, BDTRegressor
from hepboost.estimators.systematics import SABDTClassifier, StableBDTClassifier
from hepboost.estimators.tuning import Tuning

__all__ = ["BDTClassifier", "BDTRegressor", "SABDTClassifier", "StableBDTClassifier", "Tuning"]
