"""The two-sample test in many dimensions: can a classifier tell the samples apart?"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr
from sklearn.base import clone

from hepboost import BDTClassifier
from hepboost._validation import Table, seed_of
from hepboost.reweight._classifier import fit_to_separate
from hepboost.reweight._distances import Ranking
from hepboost.reweight._samples import Floats, Samples, read_samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_POINTS = 500


@dataclass(frozen=True, eq=False)
class ClassifierTestResult:
    """How well a classifier separates two samples, on events that it did not see.

    `auc` is 0.5 ± `auc_error` for samples from one distribution, and `pvalue` is their chance of so high a value.
    The efficiencies are the ROC curve: the shares of each sample above a cut on the score.
    """

    auc: float
    auc_error: float
    pvalue: float
    original_efficiency: Floats = field(repr=False)
    target_efficiency: Floats = field(repr=False)

    def plot(self, ax: Axes | None = None, label: str = "") -> Axes:
        """Draw the ROC curve. The diagonal means that the samples cannot be told apart."""
        from hepboost.reweight._plots import draw_roc

        return draw_roc(self, ax, label)


def separate(samples: Samples, classifier: Any, seed: int, n_jobs: int | None) -> ClassifierTestResult:
    # One split only: the areas of two crossed halves are correlated, and their mean would have no valid p-value.
    fitting, held_out = samples.halves(seed)
    if classifier is None:
        classifier = BDTClassifier(n_estimators=100, max_depth=4, learning_rate=0.1, n_jobs=n_jobs)
    fitted = fit_to_separate(clone(classifier), fitting)
    scores = (
        fitted.decision_function(events) if hasattr(fitted, "decision_function") else fitted.predict_proba(events)[:, 1]
        for events in (held_out.original, held_out.target)
    )
    steps = Ranking(*scores).steps(*held_out.weights)
    auc, error = steps.area_under_curve()
    pvalue = float(ndtr((0.5 - auc) / error)) if len(steps.original) > 1 else 1.0
    points = np.unique(np.linspace(0, len(steps.original), _CURVE_POINTS).round().astype(int))
    curve = (np.append(0, np.cumsum(shares[::-1]))[points] for shares in (steps.original, steps.target))
    return ClassifierTestResult(auc, error, pvalue, *curve)


def classifier_test(
    original: Table,
    target: Table,
    original_weight: ArrayLike | None = None,
    target_weight: ArrayLike | None = None,
    *,
    classifier: Any = None,
    random_state: int | None = None,
    n_jobs: int | None = None,
) -> ClassifierTestResult:
    """Train a classifier on half of each sample, and measure its ROC curve on the other half.

    `classifier` is any scikit-learn classifier, by default a `BDTClassifier` of 100 trees of depth 4.
    """
    samples = read_samples(original, target, original_weight, target_weight)
    return separate(samples, classifier, seed_of(random_state), n_jobs)
