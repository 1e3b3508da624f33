"""Each method against its own definition."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hepboost
from hepboost.reweight import (
    BinsReweighter,
    BootstrapReweighter,
    ClassifierReweighter,
    FoldingReweighter,
    GBReweighter,
    Reweighter,
)
from reweight.reweight_samples import SHIFT, error_of, original, signs, target

# About 1% of these targets lies beyond the last original event, which rightly warns.
short_tail = pytest.mark.filterwarnings("ignore::hepboost.exceptions.CoverageWarning")


def test_unsmoothed_bins_hold_the_ratio_of_the_histograms():
    X, Y = original(5000).to_numpy(np.float32), target(4000).to_numpy(np.float32)
    weights = np.random.default_rng(0).uniform(0.5, 2, 5000)
    edges = [np.r_[-np.inf, np.quantile(column, np.arange(1, 5) / 5, method="inverted_cdf"), np.inf] for column in Y.T]
    new_weights = BinsReweighter(5, 0).fit(X, Y, weights).predict_weights(X, weights)
    expected = np.histogramdd(Y, edges)[0] * weights.sum() / len(Y)
    np.testing.assert_allclose(np.histogramdd(X, edges, weights=new_weights)[0], expected, rtol=1e-6)


def test_smoothing_does_not_blur_a_discrete_feature():
    X, Y = np.repeat([0, 1, 2], [500, 300, 200]), np.repeat([0, 1, 2], [200, 600, 200])
    np.testing.assert_allclose(BinsReweighter().fit(X, Y).predict_weights([0, 1, 2]), [0.4, 2, 1], rtol=1e-6)


def test_default_bins_take_three_features_and_refuse_more_than_fit():
    X, Y = (
        sample.assign(phi=original(20_000, seed).pt)
        for seed, sample in enumerate([original(20_000), target(20_000)], 5)
    )
    assert np.average(X.pt, weights=BinsReweighter().fit(X, Y).predict_weights(X)) == pytest.approx(SHIFT, abs=0.05)
    with pytest.raises(ValueError, match="200 bins in each of 3 features"):
        BinsReweighter(200).fit(X, Y)


def test_a_tree_takes_the_cut_of_largest_chi_square_and_the_log_ratio():
    rng = np.random.default_rng(0)
    X, Y = rng.binomial(9, 0.5, (2000, 2)).astype(float), rng.binomial(9, [0.52, 0.6], (2000, 2)).astype(float)

    def sums(feature, cut):
        return [np.bincount(sample[:, feature] >= cut, minlength=2) for sample in (X, Y)]

    def chi_square(split):
        o, t = sums(*split)
        return ((o - t) ** 2 / (o + t)).sum()

    feature, cut = max(((feature, cut) for feature in (0, 1) for cut in range(2, 9)), key=chi_square)
    o, t = sums(feature, cut)
    expected = (((t + 5) / (o + 5)) ** 0.7)[(X[:, feature] >= cut).astype(int)]
    reweighter = GBReweighter(1, 0.7, 1, 1).fit(X, Y)
    np.testing.assert_allclose(reweighter.predict_weights(X), expected / expected.mean(), rtol=1e-5)
    assert reweighter.feature_importances_.tolist() == [0, 1]


@short_tail
def test_a_script_for_hep_ml_runs_and_gives_like_weights():
    theirs = pytest.importorskip("hep_ml.reweight")
    X, Y = original(3000), target(3000)

    def script(module):
        base = module.GBReweighter(10, 0.3, 2, 100, 5.0, {"subsample": 0.9, "random_state": 0})
        folding = module.FoldingReweighter(base, n_folds=2, random_state=0, verbose=False)
        folding.fit(original=X, target=Y, original_weight=None, target_weight=np.ones(3000))
        bins = module.BinsReweighter(n_bins=20, n_neighs=1).fit(X, Y)
        return bins.predict_weights(X), folding.predict_weights(X, None, lambda votes: np.mean(votes, axis=0))

    for ours, expected in zip(script(hepboost.reweight), script(theirs), strict=True):
        assert np.abs(ours - expected / expected.mean()).mean() < 0.08


def test_gb_args_reach_the_trees():
    X, Y = original(3000), target(3000)
    plain = GBReweighter().fit(X, Y).predict_weights(X)
    for arguments in {"subsample": 0.5}, {"max_features": 0.5}, {"max_leaf_nodes": 3}, {"min_samples_split": 2000}:
        assert not np.allclose(GBReweighter(gb_args=arguments).fit(X, Y).predict_weights(X), plain)
    with pytest.raises(ValueError, match=r"'subsampel'.*'subsample'"):
        GBReweighter(gb_args={"subsampel": 0.5}).fit(X, Y)


def test_long_boosting_does_not_run_away_with_negative_weights():
    reweighter = GBReweighter(200, 0.1, 4).fit(original(8000), target(8000), signs(8000, 0), signs(8000, 1))
    assert reweighter.predict_multipliers(original(8000, 1)).max() < 20


def test_a_foreign_classifier_gives_its_odds_but_no_model_file(tmp_path):
    X, Y = original(20_000).pt, target(5000).pt
    reweighter = ClassifierReweighter(make_pipeline(StandardScaler(), LogisticRegression()))
    reweighter.fit(X, Y, target_weight=np.linspace(1, 2, 5000))
    points = np.array([-1.0, 0.0, 1.0])
    np.testing.assert_allclose(reweighter.predict_weights(points), np.exp(SHIFT * points - SHIFT**2 / 2), rtol=0.05)
    with pytest.raises(TypeError, match="wraps Pipeline cannot be saved"):
        reweighter.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@short_tail
def test_a_classifier_that_takes_no_weights_never_ignores_them():
    reweighter = ClassifierReweighter(KNeighborsClassifier(100))
    assert error_of(reweighter.fit(original(2000), target(3000))) < 0.25
    with pytest.raises(TypeError, match="takes no sample_weight"):
        reweighter.fit(original(2000), target(3000), np.linspace(1, 2, 2000))


@pytest.mark.parametrize("sizes", [(3000, 3000), (30_000, 300), (300, 30_000)])
@pytest.mark.parametrize("seed", range(3))
def test_equal_distributions_are_left_alone(sizes, seed):
    X = original(sizes[0], seed)
    assert Reweighter().fit(X, original(sizes[1], seed + 10)).predict_multipliers(X).std() < 0.02


def test_the_automatic_reweighter_beats_fixed_settings_and_finds_the_features():
    X, Y = original(8000), target(8000)
    assert error_of(Reweighter().fit(X, Y)) < 0.8 * error_of(GBReweighter().fit(X, Y))
    reweighter = Reweighter().fit(X.assign(noise=original(8000, 5).pt), Y.assign(noise=original(8000, 6).pt))
    assert reweighter.feature_importances_.sum() == pytest.approx(1)
    assert reweighter.feature_importances_[2] < 0.1


def test_no_event_is_reweighted_by_a_fold_that_saw_it():
    # A memorising reweighter lowers each event that it saw, as nothing in the target is so close to it.
    X, Y = original(2000), original(2000, 1)
    folding = FoldingReweighter(GBReweighter(30, 0.5, 10, 1, 1), 2).fit(X, Y)
    own = folding.predict_multipliers(X)
    other = folding.predict_multipliers(X, lambda votes: votes.sum(axis=0)) - own
    assert np.log(own).mean() > np.log(other).mean() + 0.5
    np.testing.assert_array_equal(folding.predict_multipliers(X[::-1]), own[::-1])


def test_folding_spreads_equal_events_over_the_folds():
    X, Y = np.repeat([0, 1], [3000, 1000]), np.repeat([0, 1], [2000, 2000])
    weights = FoldingReweighter(GBReweighter()).fit(X, Y).predict_weights(X)
    np.testing.assert_allclose(weights, np.where(X, 2, 2 / 3), rtol=0.15)


@short_tail
def test_folding_by_id_needs_the_ids_again():
    X, ids = original(2000), 2**60 + 2 * np.arange(2000)
    folding = FoldingReweighter(GBReweighter(), 3).fit(X, target(2000), event_id=ids)
    votes = folding.predict_multipliers(X, lambda votes: votes)
    expected = votes[hepboost.fold_of(ids, 3), np.arange(2000)]
    np.testing.assert_array_equal(folding.predict_weights(X, event_id=ids), expected)
    with pytest.raises(ValueError, match="event_id"):
        folding.predict_weights(X)


def test_replicas_give_the_binomial_error_of_a_yield():
    X, Y = np.repeat([0, 1], [50_000, 50_000]), np.repeat([0, 1], [700, 300])
    replicas = BootstrapReweighter(BinsReweighter(10, 0), 60).fit(X, Y).predict_replicas(X)
    np.testing.assert_allclose(replicas.sum(axis=1), len(X))
    assert replicas[:, X == 1].sum(axis=1).std() / len(X) == pytest.approx((0.3 * 0.7 / 1000) ** 0.5, rel=0.25)


def test_variations_add_up_to_the_replicas_spread_and_train_a_classifier():
    X, weights = original(3000), np.linspace(1, 2, 3000)
    bootstrap = BootstrapReweighter(GBReweighter(), 6, n_jobs=2).fit(X, target(3000), weights)
    nominal, passing = bootstrap.predict_weights(X, weights), X.pt > 1
    np.testing.assert_array_equal(nominal, GBReweighter().fit(X, target(3000), weights).predict_weights(X, weights))
    shifts = [(source.up_weight - nominal)[passing].sum() for source in bootstrap.variations(X, weights)]
    spread = bootstrap.predict_replicas(X, weights)[:, passing].sum(axis=1).std(ddof=1)
    assert np.linalg.norm(shifts) == pytest.approx(spread)

    sources = bootstrap.variations(X, weights, n_components=2, applies_to="background")
    assert [source.name for source in sources] == ["reweighting_1", "reweighting_2"]
    model = hepboost.SABDTClassifier(n_estimators=5, lambda_cut=0.01, lambda_boost=1)
    assert model.fit(X, X.eta > 0, nominal, variations=sources).score(X, X.eta > 0) > 0.95


@pytest.mark.root
@short_tail
def test_the_cpp_scorer_gives_the_same_multipliers():
    import ROOT

    X = original(2000)
    for reweighter in BinsReweighter(), ClassifierReweighter(), GBReweighter(), Reweighter():
        reweighter.fit(X, target(2000))
        frame = ROOT.RDF.FromNumpy({name: X[name].to_numpy(copy=True) for name in X})
        scored = pd.DataFrame(reweighter.define(frame, "multiplier").AsNumpy())
        np.testing.assert_allclose(scored.multiplier, reweighter.predict_multipliers(scored), rtol=1e-5)
