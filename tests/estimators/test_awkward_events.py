"""Odd weights and values, in every method."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hepboost import BDTClassifier, BDTRegressor, SABDTClassifier, StableBDTClassifier


def auc(score, sample):
    return roc_auc_score(sample.y, score(sample.X))


def balanced(events):
    return events.w / np.bincount(events.y, events.w)[events.y]


@pytest.mark.parametrize("scale", [1e-300, 1e-6, 1e6, 1e300])
def test_the_scale_of_the_weights_does_not_matter(fit, events, scale):
    scaled, plain = (fit(events.X, events.y, balanced(events) * factor)(events.X) for factor in (scale, 1))
    np.testing.assert_allclose(scaled, plain, atol=1e-4)


@pytest.mark.parametrize("ratio", [1e-6, 1e6])
def test_a_class_of_far_lighter_events_is_learnt(fit, events, test_events, ratio, request):
    weights = np.where(events.y, ratio, 1)
    margin = 0.03 if "regression" in request.node.name else 0.01  # Its best prediction is then almost a constant.
    assert auc(fit(events.X, events.y, weights), test_events) > auc(fit(events.X, events.y), test_events) - margin


def test_events_without_weight_teach_nothing(fit, events):
    weights = np.repeat([1.0, 0.0], len(events))
    X = pd.concat([events.X, events.X])
    true, false = (fit(X, np.concatenate([events.y, y]), weights)(events.X) for y in (events.y, 1 - events.y))
    np.testing.assert_allclose(false, true, atol=1e-4)


def test_negative_weights_count_with_their_sign(fit, events, test_events):
    """Signal that is planted in the background with both signs must cancel."""
    planted = events.X[events.y == 1]
    X = pd.concat([events.X, planted, planted])
    y = np.concatenate([events.y, np.zeros(2 * len(planted), int)])
    weights = np.concatenate([np.ones(len(events)), np.repeat([0.8, -0.8], len(planted))])
    signed, clean = fit(X, y, weights), fit(events.X, events.y)
    assert auc(signed, test_events) > auc(clean, test_events) - 0.02
    assert np.abs(signed(test_events.X)).max() < 2 * np.abs(clean(test_events.X)).max()


def test_a_fifth_of_the_weights_negative(fit, events, test_events):
    signs = np.random.default_rng(0).choice([-1, 1], len(events), p=[0.2, 0.8])
    signed, clean = fit(events.X, events.y, signs), fit(events.X, events.y)
    assert auc(signed, test_events) > auc(clean, test_events) - 0.05
    assert np.abs(signed(test_events.X)).max() < 3 * np.abs(clean(test_events.X)).max()


def test_weights_over_many_decades_lose_nothing(fit, events, test_events, request):
    """A heavy sample that is easy to reject must not drown the light events that decide the rest."""
    easy = events.X[:400].assign(mass=-1.0)
    X, y = pd.concat([events.X, easy]), np.concatenate([events.y, np.arange(400) % 2])
    X.iloc[-400:, X.columns.get_loc("mass")] -= y[-400:]
    weights = np.concatenate([np.ones(len(events)), np.full(400, 1e3)])
    settings = {"min_node_fraction": 0, "n_estimators": 60}
    if "StableBDT" in request.node.name:  # Its default L2 penalty alone outweighs all the light events.
        settings["reg_lambda"] = 1
    assert auc(fit(X, y, weights, **settings), test_events) > 0.85


def test_bad_weights_are_named_and_counted(fit, events):
    weights = pd.Series(events.w, name="w_total", copy=True)
    weights[[5, 9]] = np.nan, np.inf
    with pytest.raises(ValueError, match=r"'w_total'.*2 events, first in row 5"):
        fit(events.X, events.y, weights)


def test_a_class_without_weight_is_named(fit, events):
    with pytest.raises(ValueError, match=r"class 1 \(2000 events\) sum to -2000|sample \(4000 events\) sum to 0"):
        fit(events.X, events.y, 1 - 2 * events.y)


def test_sentinels_and_outliers_cost_nothing(fit, events, test_events):
    def spoilt(X):
        X = X.assign(met=X.met.where(X.met > 5, -999))
        X.loc[::500, "mass"] = 1e9
        X.loc[1::1000, "lep1_pt"] = np.inf
        return X

    score = fit(spoilt(events.X), events.y)
    assert auc(lambda X: score(spoilt(X)), test_events) > auc(fit(events.X, events.y), test_events) - 0.005


def test_nan_is_a_value_of_its_own_below_all_others(fit):
    x = np.tile([np.nan, -1e30, 0, 1e30], 100)[:, None]
    scores = fit(x, np.isnan(x[:, 0]))(x[:4])
    assert scores[0] > scores[1] == scores[2] == scores[3]

    x = np.linspace(1, 2, 400)[:, None]
    absent, lowest = fit(x, x[:, 0] > 1.5)([[np.nan], [-1e30]])
    assert absent == lowest


def test_doubles_are_rounded_to_float_alike_in_training_and_scoring(fit):
    low, high = np.float32(1), np.nextafter(np.float32(1), np.float32(2))
    x = np.tile([low, np.nextafter(float(high), 0)], 100)[:, None]  # The second is below a threshold that it rounds to.
    score = fit(x, np.arange(200) % 2)
    np.testing.assert_array_equal(score(x[:2]), score(np.array([[low], [high]])))
    assert score(x[:1]) < score(x[1:2])


def test_columns_are_matched_by_name(fit, events):
    score = fit(events.X, events.y, n_estimators=3)
    np.testing.assert_array_equal(score(events.X.iloc[:, ::-1].assign(note="text")), score(events.X))
    with pytest.raises(ValueError, match=r"'jet1_pt'.*'Jet1_PT'"):
        score(events.X.rename(columns={"jet1_pt": "Jet1_PT"}))


def test_threads_do_not_change_the_model(fit, events):
    X, y = pd.concat([events.X] * 5), np.tile(events.y, 5)
    settings = {"subsample": 0.7, "max_features": 0.5, "n_estimators": 8}
    one, two, other_seed = (
        fit(X, y, n_jobs=threads, random_state=seed, **settings)(events.X) for threads, seed in ((1, 3), (2, 3), (2, 4))
    )
    np.testing.assert_array_equal(one, two)
    assert not np.array_equal(one, other_seed)


def test_the_order_of_the_rows_does_not_matter(fit, events):
    order = np.random.default_rng(0).permutation(len(events))
    shuffled = fit(events.X.iloc[order], events.y[order])
    np.testing.assert_allclose(shuffled(events.X), fit(events.X, events.y)(events.X), atol=1e-4)


def test_a_constant_feature_is_never_split_on(fit, events):
    X = events.X.assign(constant=1.0, absent=np.nan)
    score = fit(X, events.y)
    np.testing.assert_array_equal(score(X.assign(constant=-5.0, absent=3.0)), score(X))
    assert score.__self__.feature_importances_[-2:].tolist() == [0, 0]


def test_only_constant_features_give_a_constant(fit):
    X = np.ones((100, 2))
    scores = fit(X, np.arange(100) % 2)(X)
    assert np.isfinite(scores).all()
    assert np.ptp(scores) == 0


@pytest.mark.parametrize(("rows", "message"), [([0], "1 event"), ([], "0 events|no events")])
def test_too_few_events(fit, events, rows, message):
    with pytest.raises(ValueError, match=message):
        fit(events.X.iloc[rows], events.y[rows])


@pytest.mark.parametrize("method", [BDTClassifier, SABDTClassifier, StableBDTClassifier])
def test_an_empty_class(method):
    with pytest.raises(ValueError, match="one class only"):
        method().fit(np.zeros((2, 1)), [1, 1])


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_a_regression_does_not_matter(events, unit):
    model = BDTRegressor(n_estimators=10, early_stopping_rounds=3)
    scaled, plain = (model.fit(events.X, events.y * factor).predict(events.X) / factor for factor in (unit, 1))
    np.testing.assert_allclose(scaled, plain, atol=1e-4)


def test_a_regression_far_from_zero_keeps_its_precision():
    x = np.repeat([0.0, 1.0], 100)[:, None]
    model = BDTRegressor().fit(x, 1e12 + x[:, 0])
    np.testing.assert_allclose(model.predict([[0], [1]]) - 1e12, [0, 1], atol=1e-3)
