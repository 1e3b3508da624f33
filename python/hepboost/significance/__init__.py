"""How significant a classifier's selection is, given the systematic uncertainty of its background."""

from hepboost.significance._arrays import evaluate, evaluate_scores
from hepboost.significance._formulas import aams, ams, delta_sys, delta_sys2
from hepboost.significance._rdataframe import evaluate_rdataframe
from hepboost.significance._result import Significance

__all__ = [
    "Significance",
    "aams",
    "ams",
    "delta_sys",
    "delta_sys2",
    "evaluate",
    "evaluate_rdataframe",
    "evaluate_scores",
]
