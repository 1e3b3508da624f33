"""The two-sample tests, the search for unreachable regions and the report."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression

from hepboost import BDTClassifier
from hepboost.exceptions import CoverageWarning
from hepboost.reweight import (
    BinsReweighter,
    FoldingReweighter,
    GBReweighter,
    classifier_test,
    closure_report,
    cramer_von_mises,
    effective_sample_size,
    kolmogorov_smirnov,
    mann_whitney,
)
from reweight.reweight_samples import original, target, true_ratio, with_fitted_mass

TESTS = kolmogorov_smirnov, cramer_von_mises, mann_whitney


def one_distribution(case, rng, n=600):
    """An original, a target and their weights, which differ only by chance once weighted."""
    x, y = rng.normal(size=(2, n))
    match case:
        case "weights that follow the value":
            return x, y + 0.7, np.exp(0.7 * x), None
        case "wide and signed weights":
            return x, y, rng.lognormal(0, 1, n), rng.choice([1, -1], n, p=[0.8, 0.2])
        case "subtracted background":
            return x, np.r_[y, 1 + rng.exponential(size=n)], None, np.r_[np.ones(n), rng.choice([1, -1], n)]
        case "ties":
            counts = rng.poisson(3, n)
            return counts, rng.poisson(4, n), (4 / 3) ** counts, None


CASES = ["weights that follow the value", "wide and signed weights", "subtracted background", "ties"]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("test", TESTS)
def test_p_values_are_uniform_for_weighted_samples_from_one_distribution(test, case):
    rng = np.random.default_rng(0)
    pvalues = np.array([test(*one_distribution(case, rng)).pvalue for _ in range(200)])
    assert stats.kstest(pvalues, "uniform").pvalue > 0.005
    assert 0.01 <= np.mean(pvalues < 0.05) <= 0.1


@pytest.mark.parametrize("case", CASES[:3])
def test_the_classifier_tests_p_values_are_uniform(case):
    rng, classifier = np.random.default_rng(0), BDTClassifier(n_estimators=10, n_jobs=1)
    pvalues = [classifier_test(*one_distribution(case, rng), classifier=classifier).pvalue for _ in range(200)]
    assert stats.kstest(pvalues, "uniform").pvalue > 0.005


@pytest.mark.parametrize("shift", [0, 0.08, 0.15])
def test_unweighted_results_are_scipys(shift):
    x, y = original(2000).pt, original(1500).eta + shift
    ks, cvm, mw = stats.ks_2samp(x, y), stats.cramervonmises_2samp(x, y), stats.mannwhitneyu(y, x)
    statistics = ks.statistic, cvm.statistic * (1 / 2000 + 1 / 1500), mw.statistic / 2000 / 1500
    for test, statistic, pvalue in zip(TESTS, statistics, (ks.pvalue, cvm.pvalue, mw.pvalue), strict=True):
        assert test(x, y).statistic == pytest.approx(statistic)
        assert np.log(test(x, y).pvalue) == pytest.approx(np.log(pvalue), rel=0.1, abs=0.1)


@given(st.lists(st.tuples(st.sampled_from([np.nan, -1, 0, 2, np.inf]), st.integers(1, 4)), min_size=2, max_size=20))
def test_a_whole_weight_counts_as_copies(events):
    values, copies = np.array(events).T
    other = [np.nan, 0, 0, 1]
    for test in kolmogorov_smirnov, mann_whitney:
        repeated = test(np.nan_to_num(values.repeat(copies.astype(int)), nan=-9), np.nan_to_num(other, nan=-9))
        assert test(values, other, 1e-6 * copies).statistic == pytest.approx(repeated.statistic)


def test_constant_samples_agree_and_tables_are_refused():
    assert [test([1, 1], [1, 1, 1]).pvalue for test in TESTS] == [1, 1, 1]
    assert classifier_test(np.ones(50), np.ones(50)).pvalue == 1
    with pytest.raises(ValueError, match="classifier_test compares many"):
        kolmogorov_smirnov(original(10), target(10))


def test_effective_sample_size():
    assert effective_sample_size([1e200, 1e200, 2e200, -1e200]) == pytest.approx(9 / 7)


def test_the_classifier_sees_a_correlation_that_no_projection_shows():
    X, Y = original(4000), original(4000, 1)
    Y["eta"] = 0.6 * Y.pt + 0.8 * Y.eta
    result = classifier_test(X, Y)
    assert kolmogorov_smirnov(X.eta, Y.eta).pvalue > 0.01
    assert result.pvalue < 1e-10
    assert np.trapezoid(result.target_efficiency, result.original_efficiency) == pytest.approx(result.auc, abs=1e-3)
    assert classifier_test(X, Y, classifier=LogisticRegression()).pvalue > 0.01


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda pt: pt.where(pt.index >= 500), r"pt absent: 10\.0%"),
        (lambda pt: pt.where(pt.index >= 500, -999), r"pt < -\d\.\d+: 10\.0%"),
        (lambda pt: pt.where(pt.index >= 500, 0), r"-0\.50\d* < pt < 0\.50\d*: 10\.0%"),
    ],
)
def test_each_kind_of_empty_range_is_named(change, message):
    X, Y = (
        sample[sample.pt.abs() > 0.5][:5000].reset_index(drop=True) for sample in (original(9000), original(9000, 1))
    )
    with pytest.warns(CoverageWarning, match=message) as caught:
        GBReweighter(1).fit(X, Y.assign(pt=change(Y.pt)))
    assert caught[0].filename == __file__


def test_samples_that_do_not_overlap_are_refused():
    with pytest.warns(CoverageWarning), pytest.raises(ValueError, match="no events anywhere that the target has"):
        GBReweighter().fit(original(500), target(500) + 100)


class Truth:
    predict_weights = staticmethod(true_ratio)


def test_the_reports_figures_are_those_of_the_tests():
    X, Y, weights = original(4000), target(3000), np.linspace(1, 2, 4000)
    report, new_weights = closure_report(Truth(), X, Y, weights), weights * true_ratio(X)
    row = report.features.loc["pt"]
    assert row.ks_before == pytest.approx(kolmogorov_smirnov(X.pt, Y.pt, weights).statistic)
    assert (row.ks_after, row.ks_pvalue) == pytest.approx(kolmogorov_smirnov(X.pt, Y.pt, new_weights))
    assert (row.cvm_after, row.cvm_pvalue) == pytest.approx(cramer_von_mises(X.pt, Y.pt, new_weights))
    assert report.classifier_before.pvalue < 1e-6 < 0.01 < report.classifier_after.pvalue
    assert report.effective_size_after == pytest.approx(effective_sample_size(new_weights))
    assert report.largest_weights.share[0] == pytest.approx(new_weights.max() / new_weights.sum())
    assert [region.share for region in report.unreachable] == pytest.approx([(Y.pt > X.pt.max()).mean()])
    assert not report.refitted


@pytest.mark.parametrize("reweighter", [GBReweighter(), FoldingReweighter(GBReweighter())], ids=repr)
def test_a_reweighter_is_never_judged_on_the_events_of_its_fit(reweighter):
    X, Y = original(4000), target(4000)
    unfitted = closure_report(reweighter, X, Y)
    seen = closure_report(reweighter.fit(X, Y), X, Y)
    assert (seen.refitted, seen.n_original) == (True, 2000)
    pd.testing.assert_frame_equal(seen.features, unfitted.features)
    assert closure_report(reweighter, original(4000, 1), target(4000, 1)).n_original == 4000


def test_with_ids_a_folded_reweighter_is_judged_on_every_event():
    X, Y, ids = original(3000), target(3000), np.arange(3000)
    weights = np.sign(ids % 10)
    folded = FoldingReweighter(GBReweighter()).fit(X, Y, weights, event_id=ids)
    report = closure_report(folded, X, Y, weights, event_id=ids)
    assert (report.refitted, report.n_original) == (False, 2700)
    expected = kolmogorov_smirnov(X.pt, Y.pt, folded.predict_weights(X, weights, event_id=ids))
    assert report.features.ks_after["pt"] == pytest.approx(expected.statistic)
    assert closure_report(GBReweighter(5), X, Y, event_id=ids).refitted


def test_an_unreachable_range_is_one_warning_for_all_folds_and_the_report():
    X, Y = original(3000).query("pt < 1"), target(3000)
    with pytest.warns(CoverageWarning) as warned:
        report = closure_report(FoldingReweighter(GBReweighter(5), 3).fit(X, Y), X, Y)
    assert len(warned) == 1
    assert report.unreachable[0].where.startswith("pt > ")


def test_the_fitted_mass_of_s_weights_is_no_feature():
    X, Y, weights = with_fitted_mass(4000, background=2000)
    for reweighter in GBReweighter(5), FoldingReweighter(GBReweighter(5)):
        with pytest.raises(ValueError, match=r"less than zero \(negative in mass, most near 1[^;]*\). With sWeights"):
            reweighter.fit(X, Y, target_weight=weights)
    without = GBReweighter(5).fit(X[["pt", "eta"]], Y, target_weight=weights)
    region = closure_report(without, X, Y, target_weight=weights).unreachable[0]
    assert region.where.startswith("negative in mass")
    assert region.share == pytest.approx(-0.5, abs=0.01)

    X, Y, weights = with_fitted_mass(4000, background=300)
    with pytest.warns(CoverageWarning, match="negative in mass"):
        GBReweighter(5).fit(X, Y, target_weight=weights)


def test_a_good_fit_on_one_half_passes_on_the_other():
    def pvalue(seed):
        X, Y = (sample(3000, seed)[["pt"]].clip(-1.5, 1.5) for sample in (original, target))
        return closure_report(GBReweighter(20, 0.5), X, Y, n_jobs=1).features.ks_pvalue["pt"]

    assert np.mean([pvalue(seed) for seed in range(30)]) == pytest.approx(0.5, abs=0.13)


def test_the_report_covers_features_that_the_reweighter_does_not_use():
    X, Y = original(8000), target(8000)
    pvalues = closure_report(BinsReweighter().fit(X[["pt"]], Y), X, Y).features.ks_pvalue
    assert pvalues["eta"] < 1e-3 < pvalues["pt"]


def test_the_report_finds_an_empty_corner():
    X, Y = original(10_000), original(10_000, 1)
    (region, *_) = closure_report(GBReweighter(), X[(X.pt < 0.5) | (X.eta < 0.5)], Y).unreachable
    assert region.where.startswith("pt ≥ 0.5")
    assert "and eta ≥ 0.5" in region.where
    assert region.share == pytest.approx(stats.norm.sf(0.5) ** 2, abs=0.01)


def test_the_report_prints_and_draws_any_name_and_value():
    name = "<b>&$x_$"
    X, Y = (
        sample.assign(eta=sample.eta.where(sample.pt > -1, -999), n=sample.pt.round(), absent=np.nan, flat=0.3)
        for sample in (original(2000), target(2000))
    )
    report = closure_report(GBReweighter(), X.rename(columns={"pt": name}), Y.rename(columns={"pt": name}))
    assert name in str(report)
    assert "&lt;b&gt;&amp;$x_$" in report._repr_html_()
    figures = report.plot(), report.plot(["eta"]), report.plot_roc(), report.plot_weights()
    assert [len(figure.axes) for figure in figures] == [10, 2, 1, 1]
    assert figures[1].axes[0].get_xlim()[0] > -5
    for figure in figures:
        figure.canvas.draw()
        plt.close(figure)
