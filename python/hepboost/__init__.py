"""Boosted decision trees for particle physics."""

import importlib
from typing import TYPE_CHECKING

from hepboost._core import version as __version__

if TYPE_CHECKING:
    from hepboost._tables import BinnedFeatures
    from hepboost.estimators import BDTClassifier, BDTRegressor, SABDTClassifier, StableBDTClassifier, Tuning
    from hepboost.folding import Folded, fold_of
    from hepboost.model import load
    from hepboost.variation import Sample, Variation, VariationSet

__all__ = [
    "BDTClassifier",
    "BDTRegressor",
    "BinnedFeatures",
    "Folded",
    "SABDTClassifier",
    "Sample",
    "StableBDTClassifier",
    "Tuning",
    "Variation",
    "VariationSet",
    "__version__",
    "fold_of",
    "load",
]

# Names are imported on first use: scikit-learn takes a second to load, and scoring a saved model does not need it.
_MODULE_OF = {
    "BDTClassifier": "estimators",
    "BDTRegressor": "estimators",
    "BinnedFeatures": "_tables",
    "Folded": "folding",
    "SABDTClassifier": "estimators",
    "Sample": "variation",
    "StableBDTClassifier": "estimators",
    "Tuning": "estimators",
    "Variation": "variation",
    "VariationSet": "variation",
    "fold_of": "folding",
    "load": "model",
}
_SUBMODULES = ("datasets", "exceptions", "io", "model", "reweight", "significance", "study", "tmva", "uniform")


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return importlib.import_module(f"hepboost.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'hepboost' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"hepboost.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
