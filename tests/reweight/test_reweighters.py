"""What holds for every reweighter."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import hepboost
from hepboost.exceptions import CoverageWarning
from hepboost.reweight import (
    BinsReweighter,
    BootstrapReweighter,
    ClassifierReweighter,
    FoldingReweighter,
    GBReweighter,
    Reweighter,
    effective_sample_size,
    kolmogorov_smirnov,
)
from reweight.reweight_samples import error_of, original, s_weighted_target, signs, target

N = 8000
KINDS = {
    "bins": BinsReweighter(30, 1),
    "classifier": ClassifierReweighter(),
    "gb": GBReweighter(),
    "automatic": Reweighter(),
    "folding": FoldingReweighter(GBReweighter(), 3),
    "bootstrap": BootstrapReweighter(GBReweighter(), 2),
}


@pytest.fixture(params=KINDS)
def reweighter(request):
    return clone(KINDS[request.param])


@pytest.fixture(scope="module", params=KINDS)
def fitted(request):
    return clone(KINDS[request.param]).fit(original(N), target(N))


def test_the_true_ratio_is_learnt(fitted):
    assert error_of(fitted) < 0.15


def test_chunks_get_the_same_weights_and_the_total_is_kept(reweighter):
    X, weights = original(N), np.random.default_rng(0).lognormal(3, 0.5, N)
    whole = reweighter.fit(X, target(N // 2), weights).predict_weights(X, weights)
    chunks = [reweighter.predict_weights(X[part], weights[part]) for part in (slice(1), slice(1, 99), slice(99, N))]
    np.testing.assert_array_equal(np.concatenate(chunks), whole)
    np.testing.assert_array_equal(whole, reweighter.predict_multipliers(X) * weights)
    assert whole.sum() == pytest.approx(weights.sum(), rel=1e-9)
    assert reweighter.predict_weights(X[:0]).shape == (0,)


def test_the_scale_of_the_weights_does_not_matter(reweighter):
    X, Y, weights = original(3000), target(3000), np.random.default_rng(0).uniform(0.5, 2, 3000)
    plain = clone(reweighter).fit(X, Y, weights, weights).predict_multipliers(X)
    scaled = reweighter.fit(X, Y, 1e-6 * weights, 1e6 * weights).predict_multipliers(X)
    np.testing.assert_allclose(scaled, plain, rtol=1e-5)


def test_negative_weights_on_both_sides_give_no_huge_multiplier(reweighter):
    X, weights = original(N), signs(N, 0)
    reweighter.fit(X, target(N), weights, signs(N, 1))
    assert error_of(reweighter) < 0.3
    assert reweighter.predict_multipliers(original(N, 1)).max() < 15
    assert reweighter.predict_weights(X, weights).sum() == pytest.approx(weights.sum())


def test_s_weights_subtract_their_background(reweighter):
    data, s_weights = s_weighted_target(N)
    X = original(N, 1)
    weights = reweighter.fit(original(N), data, target_weight=s_weights).predict_weights(X)
    assert kolmogorov_smirnov(X.pt, target(N, 1).pt, weights).statistic < 0.06  # 0.16 before
    assert weights.max() < 15


@pytest.mark.parametrize("side", ["original", "target"])
def test_bad_weights_are_named(reweighter, side):
    weights = pd.Series(np.ones(100), name="sweight")
    with pytest.raises(ValueError, match=rf"the {side} \(100 events\) sum to -100"):
        reweighter.fit(original(100), target(100), **{f"{side}_weight": -weights})
    weights[[3, 4]] = np.nan, np.inf
    with pytest.raises(ValueError, match=rf"{side}_weight \(column 'sweight'\) is NaN or infinite for 2 events"):
        reweighter.fit(original(100), target(100), **{f"{side}_weight": weights})


def test_bad_samples_are_named(reweighter):
    with pytest.raises(NotFittedError):
        reweighter.predict_weights(original(5))
    with pytest.raises(ValueError, match="the target has no events"):
        reweighter.fit(original(100), target(0))
    with pytest.raises(ValueError, match="the original has a single event"):
        reweighter.fit(original(1), target(100))
    with pytest.raises(ValueError, match="has 2 features, but the target has 1"):
        reweighter.fit(original(100).to_numpy(), target(100).pt.to_numpy())
    with pytest.raises(ValueError, match=r"'eta'.*'Eta'"):
        reweighter.fit(original(100), target(100).rename(columns={"eta": "Eta"}))


def test_columns_are_matched_by_name(fitted):
    X = original(100, 1)
    np.testing.assert_array_equal(fitted.predict_weights(X.assign(run=1).iloc[:, ::-1]), fitted.predict_weights(X))
    with pytest.raises(ValueError, match="'eta'"):
        fitted.predict_weights(X[["pt"]])
    reordered = clone(fitted).fit(original(N), target(N).assign(run=1).iloc[:, ::-1])
    np.testing.assert_array_equal(reordered.predict_weights(X), fitted.predict_weights(X))


def test_vectors_are_one_feature(reweighter):
    X, Y = original(N).pt, target(N).pt
    weights = reweighter.fit(X.to_numpy(), Y.tolist()).predict_weights(X.to_numpy())
    assert kolmogorov_smirnov(X, Y, weights).statistic < 0.03
    np.testing.assert_array_equal(reweighter.fit(X, Y.rename("data_pt")).predict_weights(X), weights)


@pytest.mark.parametrize("marker", [np.nan, -999.0])
def test_absent_values_get_their_own_multiplier(reweighter, marker):
    X, Y = original(N).assign(eta=0.0), original(N, 1).assign(eta=0.0)
    X.loc[: N // 10 - 1, "pt"] = Y.loc[: 3 * N // 10 - 1, "pt"] = marker
    multipliers = reweighter.fit(X, Y).predict_multipliers(X)
    assert multipliers[: N // 10].mean() == pytest.approx(3, rel=0.05)
    assert multipliers[X.pt.between(-5, -1.5)].mean() == pytest.approx(7 / 9, rel=0.15)


def test_an_unreachable_range_is_named_and_does_not_distort_the_rest(reweighter):
    rng = np.random.default_rng(0)
    X, Y = (pd.DataFrame({"pt": rng.uniform(0, high, N)}) for high in (80, 100))
    with pytest.warns(CoverageWarning, match=r"pt > 79\.9\d*: (19|20)\.\d% of the target"):
        reweighter.fit(X, Y)
    assert reweighter.predict_multipliers(X).max() < 2


@pytest.mark.filterwarnings("ignore::hepboost.exceptions.CoverageWarning")
def test_outliers_and_a_thin_corner_give_no_event_a_large_share(reweighter):
    Y = target(N)
    Y.iloc[:20] = 1e9
    Y.iloc[20:800] = np.random.default_rng(0).normal(2.4, 0.1, (780, 2))
    reweighter.fit(original(N), Y)
    for seed in 0, 1:
        weights = reweighter.predict_weights(original(N, seed))
        assert weights.max() / weights.sum() < 0.015


def test_saving_and_pickling_keep_the_multipliers(fitted, tmp_path):
    X = original(500, 1)
    fitted.save(tmp_path / "model.json")
    for copy in hepboost.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted)):
        assert type(copy) is type(fitted)
        np.testing.assert_array_equal(copy.predict_weights(X), fitted.predict_weights(X))


@pytest.mark.parametrize("kind", ["bins", "classifier", "gb", "automatic"])
def test_threads_do_not_change_the_result(kind):
    X, Y = original(20_000), target(20_000)
    one, two = (clone(KINDS[kind]).set_params(n_jobs=jobs).fit(X, Y).predict_weights(X) for jobs in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_events_without_weight_count_for_nothing():
    X, Y = original(3000), target(3000)
    padded = GBReweighter().fit(pd.concat([X, Y]), Y, np.repeat([1, 0], 3000))
    np.testing.assert_array_equal(padded.predict_weights(X), GBReweighter().fit(X, Y).predict_weights(X))


def test_a_failed_fit_keeps_the_last_one():
    X = original(1000)
    reweighter = GBReweighter().fit(X, target(1000))
    before = reweighter.predict_weights(X)
    with pytest.raises(ValueError, match="max_depth"):
        reweighter.set_params(max_depth=0).fit(X, X)
    np.testing.assert_array_equal(reweighter.predict_weights(X), before)


@pytest.mark.filterwarnings("ignore::hepboost.exceptions.CoverageWarning")
@given(st.sampled_from(["bins", "classifier", "gb", "automatic"]), st.integers(2, 300), st.integers(0, 10**6))
def test_odd_values_give_finite_multipliers_that_keep_the_total(kind, n, seed):
    rng = np.random.default_rng(seed)
    odd = rng.choice([np.nan, np.inf, -np.inf, 1e300, -999, 0.0], (2, n, 2))
    X, Y = np.where(rng.random((2, n, 2)) < rng.random(), odd, rng.normal(size=(2, n, 2)))
    weights = rng.lognormal(0, 3, n)
    multipliers = clone(KINDS[kind]).fit(X, Y, weights).predict_multipliers(X)
    assert (multipliers > 0).all()
    assert multipliers @ weights == pytest.approx(weights.sum())


@pytest.mark.parametrize("reweighter", [GBReweighter(200, 0.1, 4), GBReweighter(), Reweighter()], ids=repr)
def test_opal_simulation_is_reweighted_without_a_runaway_weight(reweighter, data_dir):
    from hepboost.io import read

    features = ["Ncharged", "Pcharged", "E_ecal", "E_hcal", "cos_thru"]
    cut = "(Ncharged >= 8) & (Pcharged < 200) & (E_lep > 45.4) & (E_lep < 45.8)"
    X, Y = (read(data_dir / f"opal_{name}.root", features, selection=cut) for name in ("mc_hadrons", "data"))
    weights = clone(reweighter).fit(X[::2], Y[::2]).predict_weights(X[1::2])
    assert weights.max() / weights.sum() < 0.005
    assert effective_sample_size(weights) > 0.25 * len(weights)
    assert kolmogorov_smirnov(X.E_ecal[1::2], Y.E_ecal[1::2], weights).statistic < 0.02  # 0.077 before
