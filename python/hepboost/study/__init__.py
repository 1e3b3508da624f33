"""Studies of how classifiers fare under systematic uncertainties: comparisons, scans, errors, impacts and fits."""

from hepboost.study._baselines import Pooled, WithoutAffectedFeatures
from hepboost.study._bootstrap import Bootstrap, bootstrap
from hepboost.study._comparison import Comparison, compare
from hepboost.study._cross_validation import cross_validate
from hepboost.study._impacts import impacts, plot_impacts
from hepboost.study._network import AdversarialNetwork
from hepboost.study._scan import Scan, scan
from hepboost.study._workspace import bin_edges, pyhf_workspace

__all__ = [
    "AdversarialNetwork",
    "Bootstrap",
    "Comparison",
    "Pooled",
    "Scan",
    "WithoutAffectedFeatures",
    "bin_edges",
    "bootstrap",
    "compare",
    "cross_validate",
    "impacts",
    "plot_impacts",
    "pyhf_workspace",
    "scan",
]
