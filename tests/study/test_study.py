import json
import sys

import joblib
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from hepboost import BDTClassifier, SABDTClassifier, study
from hepboost._plotting import save
from hepboost.datasets import make_events
from hepboost.significance import ams, evaluate, evaluate_scores
from hepboost.variation import Sample, Variation
from study.toy import Toy

JET_FEATURES = ["jet1_pt", "jet2_pt", "dijet_pt", "dijet_mass", "met", "met_dphi"]
USES_PYHF = pytest.mark.filterwarnings("ignore:jsonschema.RefResolver is deprecated:DeprecationWarning")


@pytest.fixture(scope="module")
def events():
    return make_events(8000)


@pytest.fixture(scope="module")
def sample(events):
    return events.X, events.y, events.w, [events.variation("JES", 0.05)]


@pytest.fixture(scope="module")
def result():
    scores, y, w, up, down = Toy().draw(40_000, seed=0)
    sources = [
        Variation("$rate_", up_weight=1.02 * w, applies_to="background"),
        Variation("scale", up, down),
        Variation("theory", down_weight=0.9 * w, applies_to="signal"),
    ]
    return evaluate_scores(scores, y, w, sources)


def test_bootstrap_error_is_the_scatter_between_samples():
    results = [Toy(0.01, 0).evaluate(20_000, seed) for seed in range(40)]
    errors = [study.bootstrap({"toy": result}, 50).errors["toy"] for result in results[:8]]
    assert np.mean(errors) == pytest.approx(np.std([result.aams for result in results]), rel=0.3)


def test_bootstrap_uses_the_same_draw_for_each_classifier():
    scores, y, w, *_ = Toy().draw(40_000, seed=0)
    noise = np.random.default_rng(1).normal(size=len(y))
    scorers = {"blurred": lambda X: X[:, 0] + 0.6 * noise, "best": lambda X: X[:, 0], "twin": lambda X: 2 * X[:, 0]}
    comparison = study.compare(scorers, scores[:, None], y, w, n_draws=99)
    assert comparison.table["p_fluctuation"]["best"] == 0.01
    assert comparison.bootstrap.p_fluctuation("twin", "best") == 1
    assert comparison.bootstrap.draws["twin"].equals(comparison.bootstrap.draws["best"])
    assert "1.0%" in repr(comparison)


def test_bootstrap_refuses_different_samples():
    with pytest.raises(ValueError, match="not evaluated on the same events"):
        study.bootstrap({"a": Toy().evaluate(2000, 0), "b": Toy().evaluate(2000, 1)})


def test_cross_validation_never_scores_training_events(events):
    noise = np.random.default_rng(0).normal(size=(len(events), 2))
    comparison = study.cross_validate({"memory": DecisionTreeClassifier()}, noise, events.y, events.w, n_draws=2)
    assert comparison["memory"].aams == pytest.approx(ams(100, 4000), rel=0.05)


class FirstColumn(BaseEstimator):
    """Each fit has a scale of its own."""

    def fit(self, X, y, sample_weight):
        self.scale_ = 1 + len(X) % 7
        return self

    def decision_function(self, X):
        return self.scale_ * X[:, 0]


def test_cross_validation_sums_the_folds_for_any_form_of_variation():
    scores, y, w, up, down = Toy(0.03, 0).draw(60_000, seed=0)
    ids, shuffled = 2 * np.arange(len(y)), np.random.default_rng(0).permutation(len(y))
    sources = [
        Variation("scale", Sample(up[shuffled, None], event_id=ids[shuffled]), down[:, None], evaluation_only=True),
        Variation("unpaired", Sample(scores[shuffled, None], y[shuffled], 1.01 * w[shuffled])),
    ]
    folded = study.cross_validate({"x": FirstColumn()}, scores[:, None], y, w, sources, event_id=ids, n_draws=2)["x"]
    direct = evaluate(lambda X: X[:, 0], scores[:, None], y, w, sources, event_id=ids)
    np.testing.assert_allclose(folded.yields.passing[..., 0].sum(axis=-1), direct.yields.passing[..., 0].sum(axis=-1))
    for column, tolerance in (("signal", 0.01), ("sigma_b", 0.15)):
        curves = (each.with_sources(["scale"]).curve[::-1] for each in (folded, direct))
        summed, whole = (np.interp([2000, 5000, 10_000], curve["background"], curve[column]) for curve in curves)
        assert summed == pytest.approx(whole, rel=tolerance)


def test_dropping_finds_the_features_that_move(events, sample):
    X, y, w, sources = sample
    ignored = Variation("LES", events.shifted("LES", 0.1).X, evaluation_only=True)
    model = study.WithoutAffectedFeatures(BDTClassifier(n_estimators=10)).fit(X, y, w, [*sources, ignored])
    assert model.dropped_ == JET_FEATURES
    assert evaluate(model, X[X.columns[::-1]], y, w, sources).sigma_b_max == 0
    with pytest.raises(ValueError, match="unpaired, so list"):
        model.fit(X, y, w, [Variation("other", Sample(X, y, w))])
    assert model.set_params(drop=["met"]).fit(X, y, w, [Variation("other", Sample(X, y, w))]).dropped_ == ["met"]


def test_pooling_equals_training_on_the_joined_samples():
    scores, y, w, up, down = Toy(1, 0.5).draw(2000, seed=0)
    X = scores[:, None]
    pooled = study.Pooled(LogisticRegression()).fit(X, y, w, [Variation("scale", up[:, None], down[:, None])])
    weights = np.tile(w / np.bincount(y, w)[y] * 1000, 3)
    joined = LogisticRegression().fit(np.r_[scores, up, down][:, None], np.tile(y, 3), weights)
    assert pooled.decision_function(X) == pytest.approx(joined.decision_function(X))


def test_adversary_makes_the_network_stable(events, sample):
    test = make_events(20_000, seed=1)
    networks = {
        name: study.AdversarialNetwork(strength, hidden_layers=[16], n_steps=500, learning_rate=0.02).fit(*sample)
        for name, strength in {"plain": 0, "adversary": 100}.items()
    }
    plain, adversary = (
        evaluate(each, test.X, test.y, test.w, [test.variation("JES", 0.05)]) for each in networks.values()
    )
    assert plain.with_sources([]).aams > 3.3
    assert adversary.sigma_b_max < plain.sigma_b_max / 3
    assert adversary.aams > 1.2 * plain.aams
    assert np.isfinite(networks["plain"].decision_function(test.X.assign(met=np.nan, mass=np.inf))).all()


def test_scan_shows_the_penalty_at_work(sample):
    scan = study.scan(SABDTClassifier(lambda_boost=0, n_estimators=30), {"lambda_cut": [0, 3.0]}, *sample, n_draws=10)
    assert scan.table["lambda_cut"].tolist() == [0, 3]
    assert scan.table["sigma_b_max"][1] < scan.table["sigma_b_max"][0] / 2
    assert scan.best == {"lambda_cut": 3}
    assert scan.plot().axes[0].lines[0].get_ydata().tolist() == scan.table["aams"].tolist()
    with pytest.raises(ValueError, match="Did you mean 'lambda_cut'"):
        study.scan(SABDTClassifier(), {"lamda_cut": [0]}, *sample)


def test_scan_and_bootstrap_on_a_dask_cluster_equal_local_ones(cluster, sample):
    def run():
        grid = {"lambda_cut": [0, 1], "lambda_boost": [0, 10, 100]}
        return study.scan(SABDTClassifier(n_estimators=5), grid, *sample, n_folds=2, n_draws=10)

    local = run()
    with joblib.parallel_config(backend="dask"):
        distributed = run()
    pd.testing.assert_frame_equal(distributed.table, local.table)
    assert any(cluster.run(lambda: "hepboost.study" in sys.modules).values())
    drawn = local.plot().axes[0].images[0].get_array()
    assert drawn[2, 0] == local.table.query("lambda_cut == 0 and lambda_boost == 100")["aams"].item()


def test_impacts(result):
    table = study.impacts(result)
    assert table.index.tolist() == ["scale", "$rate_", "theory"]
    assert table.loc["$rate_"].iloc[:5].tolist() == pytest.approx([0.02, -0.02, 0, 0, 0.02 * result.background])
    assert table.loc["theory"].iloc[:5].tolist() == pytest.approx([0, 0, 0.1, -0.1, 0])
    assert np.linalg.norm(table["sigma_b"]) == pytest.approx(result.sigma_b)
    assert table["aams_without"]["theory"] == pytest.approx(result.aams)
    assert table["aams_alone"]["scale"] < table["aams_without"]["scale"] < table["aams_alone"]["theory"]


def test_plots_leave_the_global_style_and_take_any_name(result, tmp_path):
    before = dict(mpl.rcParams)
    comparison = study.Comparison({"_a $^": result, "b": result.with_sources([])}, n_draws=2)
    for ax in (study.plot_impacts(result), comparison.plot(), comparison.plot(against="background_efficiency")):
        assert len(ax.get_legend().texts) == 2
        save(ax, tmp_path / "plot.png", dpi=30)
    assert dict(mpl.rcParams) | {"backend": None} == before | {"backend": None}


def test_plot_marks_the_choice_of_no_cut(tmp_path):
    scores, y, w, *_ = Toy().draw(4000, seed=0)
    result = evaluate_scores(-scores, y, w)
    ax = result.plot()
    assert result.cut == -np.inf
    assert np.isfinite(ax.lines[0].get_xydata()[result.cut_index]).all()
    save(ax, tmp_path / "plot.png", dpi=30)


def test_workspace_holds_the_histograms(result):
    scores, y, w, up, _ = Toy().draw(40_000, seed=0)
    edges = study.bin_edges(result, 6)
    workspace = study.pyhf_workspace(result, 6, observed=scores[:100])
    signal, background = workspace["channels"][0]["samples"]
    assert len(edges) == 7
    assert signal["data"] == pytest.approx(np.histogram(scores, edges, weights=w * y)[0])
    assert workspace["observations"][0]["data"] == np.histogram(scores[:100], edges)[0].tolist()
    modifiers = {(each["name"], each["type"]): each["data"] for each in background["modifiers"]}
    assert modifiers["scale", "histosys"]["hi_data"] == pytest.approx(np.histogram(up, edges, weights=w * (1 - y))[0])
    assert modifiers["$rate_", "normsys"] == pytest.approx({"hi": 1.02, "lo": 0.98})
    assert (np.divide(modifiers["staterror_score", "staterror"], background["data"]) <= 0.2).all()


@USES_PYHF
def test_pyhf_fits_the_workspace(result):
    import pyhf

    data, model = pyhf_model(result, n_bins=5)
    start = model.config.suggested_init()
    start[model.config.poi_index] = 2
    assert pyhf.infer.mle.fit(data, model, start)[model.config.poi_index] == pytest.approx(1, abs=0.02)
    p_value = pyhf.infer.hypotest(0, data, model, test_stat="q0")
    assert norm.isf(p_value) == pytest.approx(result.aams, rel=0.35)


def pyhf_model(result, **options):
    """The data and the model."""
    import pyhf

    workspace = pyhf.Workspace(json.loads(json.dumps(study.pyhf_workspace(result, **options), allow_nan=False)))
    model = workspace.model()
    return workspace.data(model), model


@USES_PYHF
def test_the_limit_on_a_weak_signal_is_in_range():
    import pyhf

    scores, y, w, *_ = Toy().draw(4000, seed=0)
    result = evaluate_scores(scores, y, w, expected_yields={"signal": 1})
    data, model = pyhf_model(result, n_bins=1, channel="ee/μμ")
    limit, _ = pyhf.infer.intervals.upper_limits.upper_limit(data, model)
    background = w[y == 0]
    assert limit == pytest.approx(1.96 * np.sqrt(background.sum() + background @ background), rel=0.03)


@USES_PYHF
def test_a_source_cannot_pull_a_bin_below_zero():
    import pyhf

    scores, y, w, *_ = Toy().draw(40_000, seed=0)
    result = evaluate_scores(scores, y, w, [Variation("JES/pt", 1.2 * scores, 0.6 * scores)])
    data, model = pyhf_model(result, observed=0.6 * scores[y == 0])
    best = pyhf.infer.mle.fit(data, model)
    assert best[model.config.par_slice("JES/pt")] == pytest.approx([-1], abs=0.02)
    assert model.expected_actualdata(best).min() > 0


def test_observed_scores_are_not_binned_by_quantiles(sample):
    result = study.cross_validate({"plain": BDTClassifier(n_estimators=5)}, *sample, n_folds=2, n_draws=2)["plain"]
    with pytest.raises(ValueError, match="are quantiles"):
        study.pyhf_workspace(result.with_sources([]), observed=[0.1, 0.5])
