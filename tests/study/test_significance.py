from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from hepboost import BDTClassifier, Folded
from hepboost.significance import aams, ams, delta_sys, delta_sys2, evaluate, evaluate_scores
from hepboost.variation import Sample, Variation
from study.toy import YIELDS, Toy

assert_frames_close = partial(pd.testing.assert_frame_equal, rtol=1e-9, atol=1e-8)


@pytest.fixture(scope="module")
def drawn():
    return Toy().draw(6000, seed=1)


def passing(cuts, scores, weights):
    return np.array([weights[scores >= cut].sum() for cut in cuts])


def test_shifts():
    assert (delta_sys(10, 13, 9), delta_sys2(10, 13, 9)) == (2, 10)
    assert (delta_sys(10, 13), delta_sys2(10, 13)) == (3, 18)
    assert delta_sys(np.uint8([10]), np.uint8([7])) == 3


@given(st.floats(1, 1e3), st.floats(0, 1e5), st.floats(0.1, 1e3))
def test_aams_is_the_profile_likelihood_ratio(s, b, sigma):
    n = s + b + 10

    def deviance(b0):
        return 2 * (n * np.log(n / b0) - n + b0) + ((b + 10 - b0) / sigma) ** 2

    fit = minimize_scalar(lambda excess: deviance(b + 10 + excess), bounds=(0, s), options={"xatol": 1e-9})
    assert aams(s, b, sigma) == pytest.approx(np.sqrt(fit.fun), rel=1e-4)


def test_aams_tends_to_ams():
    expected = np.sqrt(2 * (160 * np.log(1 + 50 / 110) - 50))
    assert ams(50, 100) == pytest.approx(expected)
    assert aams(50, 100, [[0, 1e-200, 1e-9, 1e-4]]) == pytest.approx(np.full((1, 4), expected))


def test_curve_equals_plain_counting(drawn):
    scores, y, w, up, down = drawn
    w = np.where(np.arange(len(w)) % 10 < 2, -w / 2, w)
    sources = [Variation("scale", up, down), Variation("rate", up_weight=1.1 * w, evaluation_only=True)]
    result = evaluate_scores(scores, y, w, sources)
    cuts, wb = result.curve["cut"], w * (y == 0)
    s, b = passing(cuts, scores, w * y), passing(cuts, scores, wb)
    sigma = np.hypot((abs(passing(cuts, up, wb) - b) + abs(passing(cuts, down, wb) - b)) / 2, 0.1 * b)
    assert pytest.approx(np.array([s, b, sigma])) == result.curve[["signal", "background", "sigma_b"]].to_numpy().T
    assert result.sigma_b_max == pytest.approx(sigma.max())
    assert result.paper_maximum == pytest.approx(aams(s, b, sigma)[b > 0].max())
    assert result.background == pytest.approx(wb[scores >= result.cut].sum())


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=60), st.sampled_from([np.float32, np.float64]))
def test_any_scores_pass_the_cuts_that_they_reach(values, dtype):
    with np.errstate(over="ignore"):
        scores = np.array(values * 2, dtype)
    y = np.repeat([0, 1], len(values))
    curve = evaluate_scores(scores, y, min_effective_events=1).curve
    assert curve["signal"].tolist() == passing(curve["cut"].to_numpy(), scores, y).tolist()


@pytest.mark.parametrize("toy", [Toy(0, 0), Toy(0.03, 0.1), Toy(0, 0.1)])
def test_default_is_honest_where_the_maximum_is_biased(toy):
    results = [toy.evaluate(20_000, seed) for seed in range(40)]
    delivered = np.mean([toy.true_aams(result.cut) for result in results])
    best_possible = toy.true_aams(np.linspace(0, 5, 500)).max()
    honest, maximum = np.array([(result.aams, result.paper_maximum) for result in results]).T

    def error(values):
        return values.std() / np.sqrt(len(values))

    assert 0.8 * delivered < honest.mean() < delivered + 2 * error(honest)
    assert maximum.mean() > best_possible + 3 * error(maximum)


def test_large_sample_reaches_the_true_optimum():
    toy = Toy()
    assert toy.evaluate(1_200_000, 0).aams == pytest.approx(toy.true_aams(np.linspace(0, 5, 500)).max(), rel=0.05)


def test_variation_identical_to_the_nominal_gives_ams(drawn):
    scores, y, w, *_ = drawn
    result = evaluate_scores(scores, y, w, [Variation("none", scores.copy(), scores.copy())])
    assert result.sigma_b_max == 0
    assert result.aams == pytest.approx(result.ams, rel=1e-12)
    assert result.aams == pytest.approx(evaluate_scores(scores, y, w).aams, rel=1e-12)


@pytest.mark.parametrize("tail", [[3.0, 3.0], [-3.0, -3.0, 1.0], [-0.1] * 40])
def test_tail_of_heavy_or_negative_events_is_never_chosen(tail):
    rng = np.random.default_rng(0)
    scores = np.concatenate([rng.uniform(0, 1, 2000), rng.uniform(2, 3, len(tail)), rng.uniform(0.5, 5, 1000)])
    y = np.repeat([0, 0, 1], [2000, len(tail), 1000])
    result = evaluate_scores(scores, y, np.concatenate([np.ones(2000), tail, np.full(1000, 0.05)]))
    chosen = result.curve.set_index("cut").loc[result.cut]
    assert result.cut < 1
    assert chosen["effective_events"] >= 25
    assert 0 < result.aams < ams(50, chosen["background"] / 2)


def test_score_with_two_values_gives_the_counting_experiment():
    y = np.repeat([0, 0, 1, 1], [900, 100, 200, 800])
    scores = np.repeat([False, True, False, True], [900, 100, 200, 800])
    result = evaluate_scores(scores, y, expected_yields={"signal": 50, "background": 2000})
    assert (result.cut, result.aams) == (1, pytest.approx(ams(40, 200), rel=0.01))


def test_scaling_up_keeps_a_change_of_rate(drawn):
    scores, y, w, *_ = drawn
    small = w * np.where(y, 1e-3, 1e-6)
    rate = [Variation("rate", up_weight=1.2 * small)]
    result = evaluate_scores(scores, y, small, rate, expected_yields=YIELDS)
    assert result.sigma_b_max == pytest.approx(4000)
    assert result.aams == pytest.approx(evaluate_scores(scores, y, w, [Variation("rate", up_weight=1.2 * w)]).aams)


def test_order_of_rows_does_not_matter_with_ids(drawn):
    scores, y, w, up, down = drawn
    ids = 2**60 + 2 * np.arange(len(y))
    rows, other = (np.random.default_rng(seed).permutation(len(y)) for seed in (0, 1))
    expected = evaluate_scores(scores, y, w, [Variation("scale", up, down)], event_id=ids)
    shuffled = Variation("scale", Sample(up[other], event_id=ids[other]), down[rows])
    result = evaluate_scores(scores[rows], y[rows], w[rows], [shuffled], event_id=ids[rows])
    assert_frames_close(result.curve, expected.curve)
    assert result.aams == pytest.approx(expected.aams)


@pytest.mark.parametrize("with_ids", [True, False])
def test_separate_sample_may_gain_and_lose_events(drawn, with_ids):
    scores, y, w, up, _ = drawn
    ids = np.arange(len(y)) if with_ids else None
    nominal, varied = slice(500, None), slice(None, -200)
    sample = Sample(up[varied], y[varied], w[varied], ids[varied] if with_ids else None)
    result = evaluate_scores(
        scores[nominal],
        y[nominal],
        w[nominal],
        [Variation("other", sample)],
        event_id=ids[nominal] if with_ids else None,
    )
    cuts, wb = result.curve["cut"], w * (y == 0)
    shift = passing(cuts, up[varied], wb[varied]) - passing(cuts, scores[nominal], wb[nominal])
    assert result.curve["sigma_b"].to_numpy() == pytest.approx(abs(shift))


def test_variation_of_the_signal_alone_leaves_the_background(drawn):
    scores, y, w, up, down = drawn
    assert evaluate_scores(scores, y, w, [Variation("theory", up, down, applies_to="signal")]).sigma_b_max == 0


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB()])
def test_any_classifier_on_changed_columns(drawn, model):
    scores, y, w, up, down = drawn
    X = pd.DataFrame({"noise": np.random.default_rng(0).normal(size=len(y)), "x": scores})
    labels = np.array(["b", "s"])[y]
    result = evaluate(model.fit(X, labels), X, labels, w, [Variation("scale", {"x": up}, {"x": down})])
    own = [model.predict_proba(X.assign(x=x))[:, 1] for x in (scores, up, down)]
    assert result.aams == pytest.approx(evaluate_scores(own[0], y, w, [Variation("scale", *own[1:])]).aams)


def test_folded_model_scores_each_copy_in_its_event_s_fold(drawn):
    scores, y, w, *_ = drawn
    X, ids, rows = scores[:, None], 7 * np.arange(len(y)), np.arange(len(y))[::-1]
    model = Folded(BDTClassifier(n_estimators=5), 3).fit(X, y, event_id=ids)
    same = Variation("same", Sample(X[rows], event_id=ids[rows]), Sample(X[rows], nominal_rows=rows))
    result = evaluate(model, X, y, w, [same], event_id=ids)
    assert result.sigma_b_max == pytest.approx(0, abs=1e-9)
    assert result.aams == pytest.approx(
        evaluate_scores(model.decision_function(X, event_id=ids), y, w, event_id=ids).aams
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": np.r_[np.nan, np.arange(199)]}, "NaN for 1 of the 200 events of the nominal"),
        ({"variations": [Variation("JES", np.full(200, np.nan))]}, "NaN for 200 .* 'JES'"),
        ({"scores": np.zeros((200, 3))}, "one number for each event"),
        ({"sample_weight": np.r_[np.inf, np.ones(199)]}, "infinite for 1 event"),
        ({"sample_weight": np.tile([-1, 1], 100)}, "class 0 .* sum to -100"),
        ({"sample_weight": np.r_[np.ones(198), 1e4, 1]}, "effective background events"),
        ({"y": np.ones(200)}, "one class only"),
        ({"b_reg": -1}, "b_reg"),
        ({"expected_yields": {"singal": 1}}, "Did you mean 'signal'"),
    ],
)
def test_bad_input_names_the_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        evaluate_scores(**{"scores": np.arange(200.0), "y": np.arange(200) % 2} | changes)
