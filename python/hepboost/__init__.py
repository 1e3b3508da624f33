"""Boosted decision trees for particle physics."""

import importlib
from typing import TYPE_CHECKING

from hepboost._core import version as __version__

if TYPE_CHECKING:
    from hepboost._tables import BinnedFeatures
    from hepboost.variation import Sample, Variation

__all__ = ["BinnedFeatures", "Sample", "Variation", "__version__"]

# Names are imported on first use: scikit-learn takes a second to load, and scoring a saved model does not need it.
_MODULE_OF = {
    "BinnedFeatures": "_tables",
    "Sample": "variation",
    "Variation": "variation",
}
_SUBMODULES = ("datasets", "exceptions", "io", "reweight", "significance", "study", "tmva", "uniform")


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return importlib.import_module(f"hepboost.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'hepboost' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"hepboost.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
