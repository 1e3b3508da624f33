"""Did the reweighting work? One report, on events that the reweighter did not see."""

import html
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone

from hepboost._validation import Matrix, Table, as_numbers, check_total, column_positions, seed_of, thread_count
from hepboost.exceptions import CoverageWarning
from hepboost.reweight._base import BaseReweighter, SingleReweighter, fingerprint
from hepboost.reweight._classifier_test import ClassifierTestResult, separate
from hepboost.reweight._coverage import UnreachableRegion, percent
from hepboost.reweight._distances import Ranking
from hepboost.reweight._folding import FoldingReweighter
from hepboost.reweight._histograms import Comparison, compare
from hepboost.reweight._holes import unreachable_regions
from hepboost.reweight._samples import Floats, Samples, effective_size, read_samples, weights_or_ones

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LARGEST = 5


def _pvalue(value: float) -> str:
    return f"{value:.2g}" if value >= 1e-6 else "< 1e-06"


@dataclass(frozen=True, eq=False, repr=False)
class ClosureReport:
    """How close the original is to the target, before and after reweighting. Print it, or show it in a notebook.

    Attributes
    ----------
    features
        By feature, the Kolmogorov-Smirnov and Cramér-von Mises distances and their p-values after reweighting:
        `ks_before`, `ks_after`, `ks_pvalue`, `cvm_before`, `cvm_after` and `cvm_pvalue`.
    classifier_before, classifier_after
        The classifier test.
    effective_size_before, effective_size_after
        (Σw)² / Σw² of the `n_original` events that were judged.
    largest_weights
        The `multiplier` of the heaviest events, and the `share` of the total weight that each holds.
    unreachable
        Regions where the target has events and the original has none, or where the target is negative.
    refitted
        Whether a copy of the reweighter was fitted on half of the events, and judged on the other half.
    """

    features: pd.DataFrame
    classifier_before: ClassifierTestResult
    classifier_after: ClassifierTestResult
    n_original: int
    n_target: int
    effective_size_before: float
    effective_size_after: float
    largest_weights: pd.DataFrame
    unreachable: list[UnreachableRegion]
    refitted: bool
    _comparisons: dict[str, Comparison]
    _multiplier_histogram: tuple[np.ndarray, Floats]

    def _title(self) -> str:
        title = f"Closure on {self.n_original:,} original and {self.n_target:,} target events"
        return title + (", after a fit on the other half" if self.refitted else "")

    def _table(self) -> pd.DataFrame:
        shown = {
            "KS before": self.features.ks_before.map("{:.4f}".format),
            "KS after": self.features.ks_after.map("{:.4f}".format),
            "p-value after": self.features.ks_pvalue.map(_pvalue),
        }
        return pd.DataFrame(shown).rename_axis(None)

    def _findings(self) -> dict[str, list[str]]:
        before, after = self.classifier_before, self.classifier_after
        heaviest = self.largest_weights
        return {
            "Classifier AUC": [
                f"{before.auc:.3f} before, {after.auc:.3f} ± {after.auc_error:.3f} after "
                f"(p-value {_pvalue(after.pvalue)})"
            ],
            "Effective events": [
                f"{self.effective_size_before:,.0f} before, {self.effective_size_after:,.0f} after "
                f"({self.effective_size_after / self.effective_size_before:.0%})"
            ],
            "Largest weights": [
                f"{', '.join(map(percent, heaviest.share))} of the total",
                f"multiplied by {', '.join(map('{:.3g}'.format, heaviest.multiplier))}",
            ],
            "Out of reach": [str(region) for region in self.unreachable] or ["no region found"],
        }

    def __repr__(self) -> str:
        findings = [
            f"{'' if index else label:18}{line}"
            for label, lines in self._findings().items()
            for index, line in enumerate(lines)
        ]
        return "\n".join([self._title(), "", self._table().to_string(col_space=11), "", *findings])

    def _repr_html_(self) -> str:
        findings = "".join(
            f"<dt>{label}</dt><dd>{'<br>'.join(map(html.escape, lines))}</dd>"
            for label, lines in self._findings().items()
        )
        return f"<div><p><b>{self._title()}</b></p>{self._table().to_html(border=0)}<dl>{findings}</dl></div>"

    def plot(self, features: Sequence[str] | None = None) -> Figure:
        """Draw the listed features, or all, before and after. In each ratio panel the band is the target's error."""
        from hepboost.reweight._plots import draw_comparisons

        names = list(self._comparisons)
        chosen = names if features is None else [names[at] for at in column_positions(names, features, "the report")]
        if not chosen:
            raise ValueError("features is empty, so there is nothing to draw")
        return draw_comparisons({name: self._comparisons[name] for name in chosen})

    def plot_roc(self) -> Figure:
        """Draw the classifier test's ROC curves before and after."""
        from hepboost.reweight._plots import draw_rocs

        return draw_rocs(self.classifier_before, self.classifier_after)

    def plot_weights(self) -> Figure:
        """Draw the distribution of the multipliers."""
        from hepboost.reweight._plots import draw_multipliers

        return draw_multipliers(*self._multiplier_histogram)


def _table_of(events: Matrix, samples: Samples) -> Table:
    return pd.DataFrame(events, columns=samples.names, copy=False) if samples.has_names else events


def _refit(reweighter: Any, samples: Samples) -> Any:
    """A copy that is fitted on these samples: on the features it had, if it has been fitted before."""
    columns = getattr(reweighter, "feature_names_in_", None) if samples.has_names else None
    original, target = (_table_of(events, samples) for events in (samples.original, samples.target))
    with warnings.catch_warnings(action="ignore", category=CoverageWarning):  # The report lists those regions.
        return clone(reweighter).fit(original if columns is None else original[list(columns)], target, *samples.weights)


def _needs_refit(reweighter: Any, samples: Samples) -> bool:
    if not isinstance(reweighter, BaseReweighter):
        return False
    if not hasattr(reweighter, "n_features_in_"):
        return True
    return reweighter._fingerprint_ == fingerprint(reweighter._features(_table_of(samples.original, samples)))


def _multipliers(reweighter: Any, samples: Samples) -> Floats:
    events = _table_of(samples.original, samples)
    if isinstance(reweighter, FoldingReweighter):  # No fold has seen these events.
        return reweighter.predict_multipliers(events, vote_function=lambda votes: votes.mean(axis=0))
    return as_numbers(reweighter.predict_weights(events), len(events), "the reweighter's multiplier")


def _judge_feature(before: Samples, after: Samples, feature: int, noise: int) -> tuple[dict[str, float], Comparison]:
    """`noise` is the variance that chance gives, in units of that of these events."""
    ranking = Ranking(before.original[:, feature], before.target[:, feature])
    old, new = ranking.steps(*before.weights), ranking.steps(*after.weights)
    tested = replace(new, original_variance=noise * new.original_variance, target_variance=noise * new.target_variance)
    ks, cvm = tested.kolmogorov_smirnov(), tested.cramer_von_mises()
    row = {"ks_before": old.largest_gap(), "ks_after": ks.statistic, "ks_pvalue": ks.pvalue}
    row |= {"cvm_before": old.mean_squared_gap(), "cvm_after": cvm.statistic, "cvm_pvalue": cvm.pvalue}
    return row, compare(ranking.values, old, new)


def _histogram_of(multipliers: Floats) -> tuple[np.ndarray, Floats]:
    shown = np.maximum(multipliers, 1e-6 * multipliers.max())
    return np.histogram(shown, np.geomspace(shown.min() / 1.01, shown.max() * 1.01, 51))


def closure_report(
    reweighter: Any,
    original: Table,
    target: Table,
    original_weight: ArrayLike | None = None,
    target_weight: ArrayLike | None = None,
    *,
    event_id: ArrayLike | None = None,
    random_state: int | None = None,
    n_jobs: int | None = None,
) -> ClosureReport:
    """Judge a reweighter on held-out events, in every column of `original`, even those that it does not use.

    A fitted reweighter is judged on all the events given. If it is not fitted, or was fitted on these very events, a
    copy is fitted on one half and judged on the other. Any other fitted object with `predict_weights` works too.
    With the original's `event_id`, a folded reweighter is judged on all events, each by the fold that did not see it.
    """
    seed = seed_of(random_state)
    before = read_samples(original, target, original_weight, target_weight)
    unreachable = unreachable_regions(before, n_jobs)
    if isinstance(reweighter, SingleReweighter):  # It has no folds for ids to choose from.
        event_id = None
    if refitted := event_id is None and _needs_refit(reweighter, before):
        fitting, before = before.halves(seed)
        reweighter = _refit(reweighter, fitting)
    if event_id is None:
        multipliers = _multipliers(reweighter, before)
    else:
        multipliers = reweighter.predict_multipliers(original, event_id=event_id)
        multipliers = multipliers[weights_or_ones(original_weight, len(multipliers), "original_weight") != 0]
    weights = multipliers * before.original_weight
    check_total(weights.sum(), len(weights), "the reweighted original")
    after = replace(before, original_weight=weights)

    # A copy follows the fluctuations of its own half, which are as large as those of the half that is judged.
    learnt = getattr(reweighter, "feature_names_in_", before.names) if refitted and np.ptp(multipliers) else []
    jobs = (
        delayed(_judge_feature)(before, after, feature, 2 if name in learnt else 1)
        for feature, name in enumerate(before.names)
    )
    rows, comparisons = zip(*Parallel(thread_count(n_jobs) or -1, require="sharedmem")(jobs), strict=True)
    heaviest = np.argsort(-np.abs(weights))[:_LARGEST]
    return ClosureReport(
        features=pd.DataFrame(rows, index=pd.Index(before.names, name="feature")),
        classifier_before=separate(before, None, seed, n_jobs),
        classifier_after=separate(after, None, seed, n_jobs),
        n_original=len(before.original),
        n_target=len(before.target),
        effective_size_before=effective_size(before.original_weight),
        effective_size_after=effective_size(weights),
        largest_weights=pd.DataFrame({"multiplier": multipliers[heaviest], "share": weights[heaviest] / weights.sum()}),
        unreachable=unreachable,
        refitted=refitted,
        _comparisons=dict(zip(before.names, comparisons, strict=True)),
        _multiplier_histogram=_histogram_of(multipliers),
    )
