"""Weights that give simulated events the distribution of data, and the tests of whether they did."""

from hepboost.reweight._automatic import Reweighter
from hepboost.reweight._bins import BinsReweighter
from hepboost.reweight._bootstrap import BootstrapReweighter
from hepboost.reweight._classifier import ClassifierReweighter
from hepboost.reweight._classifier_test import ClassifierTestResult, classifier_test
from hepboost.reweight._closure import ClosureReport, closure_report
from hepboost.reweight._coverage import UnreachableRegion
from hepboost.reweight._distances import TwoSampleResult, cramer_von_mises, kolmogorov_smirnov, mann_whitney
from hepboost.reweight._folding import FoldingReweighter
from hepboost.reweight._gradient import GBReweighter
from hepboost.reweight._samples import effective_sample_size

__all__ = [
    "BinsReweighter",
    "BootstrapReweighter",
    "ClassifierReweighter",
    "ClassifierTestResult",
    "ClosureReport",
    "FoldingReweighter",
    "GBReweighter",
    "Reweighter",
    "TwoSampleResult",
    "UnreachableRegion",
    "classifier_test",
    "closure_report",
    "cramer_von_mises",
    "effective_sample_size",
    "kolmogorov_smirnov",
    "mann_whitney",
]
