import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import hepboost
from hepboost import _core
from hepboost.datasets import make_events
from hepboost.exceptions import FlatnessWarning
from hepboost.uniform import (
    FlatnessClassifier,
    assess,
    cvm,
    make_dalitz_events,
    make_flight_time_events,
)
from hepboost.uniform._regions import find_regions

TRAIN, TEST = make_events(20_000), make_events(40_000, seed=1)


def held_out(label=0, **settings):
    model = FlatnessClassifier(["mass"], label, **settings).fit(TRAIN.X, TRAIN.y, TRAIN.w)
    scores = model.decision_function(TEST.X)
    return [assess(scores, TEST.X["mass"], TEST.y, TEST.w, uniform_label=side) for side in (0, 1)]


def mid_rank(scores, among, w):
    return ((among < scores[:, None]) + (among == scores[:, None]) / 2) @ w / w.sum()


@given(seed=st.integers(0, 1000), tied=st.booleans(), n_neighbors=st.sampled_from([None, 200]))
def test_the_gradient_is_the_difference_of_weighted_mid_ranks(seed, tied, n_neighbors):
    rng = np.random.default_rng(seed)
    mass, w = rng.random(600), rng.choice([-0.3, 1, 2], 600)
    scores = rng.normal(mass).round(0 if tied else 8).astype(np.float32)
    regions = find_regions(mass[:, None], w, 2, n_neighbors, offsets=(0, 0.5))
    expected = np.zeros(600)
    for homes in regions.homes:
        for region in np.unique(homes):
            members, own = regions.members[regions.starts[region] : regions.starts[region + 1]], homes == region
            excess = mid_rank(scores[own], scores[members], w[members]) - mid_rank(scores[own], scores, w)
            expected[own] += excess / len(regions.homes)

    # The class takes every other row of the table.
    rows = np.arange(1, 1200, 2, dtype=np.uint32)
    loss = _core.FlatnessLoss(
        _core.UniformClass(rows, w, regions.starts, regions.members, regions.homes.ravel()), 1.5, 0.1
    )
    first, second = np.zeros((2, 1200), np.float32)
    loss.add_derivatives(scores.repeat(2), w.repeat(2).astype(np.float32), first, second, _core.ThreadPool(1))
    np.testing.assert_allclose(first[rows] / (2 * 1.5 * w), expected, atol=1e-5 if tied else 0.03)
    assert (second >= 0).all()
    assert not first[::2].any()


def test_the_delayed_push_settles_at_the_whole_strength():
    rows = np.arange(4, dtype=np.uint32)
    events = _core.UniformClass(rows, np.ones(4), np.uint32([0, 2, 4]), rows, np.uint32([0, 0, 1, 1]))
    loss = _core.FlatnessLoss(events, 10, 0.1)
    for _ in range(1000):
        first, second = np.zeros((2, 4), np.float32)
        loss.add_derivatives(np.float32([0, 0, 1, 1]), np.ones(4, np.float32), first, second, _core.ThreadPool(1))
    np.testing.assert_allclose(first, 2 * 10 * np.array([0.25, 0.25, -0.25, -0.25]), rtol=1e-4)


def test_strength_zero_is_a_plain_bdt():
    settings = {"n_estimators": 20, "min_samples_leaf": 20, "split_sample": 0, "max_bins": 64, "reg_lambda": 1}
    settings |= {"learning_rate": 0.1, "max_depth": 4, "max_features": 1.0}
    flat = FlatnessClassifier(["mass"], 0, strength=0, **settings).fit(TRAIN.X, TRAIN.y, TRAIN.w)
    plain = hepboost.BDTClassifier(signal_to_background=1, **settings).fit(TRAIN.X.iloc[:, 1:], TRAIN.y, TRAIN.w)
    np.testing.assert_array_equal(flat.decision_function(TEST.X), plain.decision_function(TEST.X))


@pytest.mark.parametrize("settings", [{}, {"loss": "exponential"}, {"n_neighbors": 100}])
def test_strength_trades_separation_for_flatness(settings):
    plain, mild, strong = (held_out(strength=strength, **settings)[0] for strength in (0, 3, 100))
    assert plain.cvm.value > 5 * mild.cvm.value > 15 * strong.cvm.value
    assert plain.auc > mild.auc > strong.auc > 0.82


@pytest.mark.parametrize("learning_rate", [0.1, 0.3])
def test_a_huge_strength_neither_oscillates_nor_diverges(learning_rate):
    model = FlatnessClassifier(["mass"], 0, strength=1e9, learning_rate=learning_rate, n_estimators=300)
    background = TRAIN.y == 0
    stages = list(model.fit(TRAIN.X, TRAIN.y).staged_decision_function(TRAIN.X[background]))
    late = [cvm(scores, TRAIN.X["mass"][background]) for scores in stages[200::7]]
    assert max(measure.value for measure in late) < late[0].limit
    assert np.abs(stages[-1]).max() < 15
    assert assess(model.decision_function(TEST.X), TEST.X["mass"], TEST.y, uniform_label=0).auc > 0.8


def test_either_class_or_both_can_be_flat():
    train, (X, y) = make_flight_time_events(20_000), make_flight_time_events(40_000, seed=1)

    def cvm_of_each_class(label, strength=30):
        scores = FlatnessClassifier(["flight_time"], label, strength=strength).fit(*train).decision_function(X)
        return [cvm(scores[y == side], X["flight_time"][y == side]).value for side in (0, 1)]

    background, signal, both = map(cvm_of_each_class, (0, 1, [0, 1]))
    plain = cvm_of_each_class(0, strength=0)
    assert background[0] < min(signal[0], plain[0] / 10)
    assert signal[1] < min(background[1] / 2, plain[1] / 10)
    assert max(both) < min(max(background), max(signal))


def test_flatness_follows_the_weights():
    # Weights make isolation follow the flight time, which it does not in the unweighted events.
    def sample(seed):
        X, y = make_flight_time_events(30_000, seed=seed)
        agree = (X["flight_time"] > 1) == (X["isolation"] > 0.7)
        return X, y, np.where((y == 1) & agree, 4.0, 1.0)

    (X, y, w), (X_test, y_test, w_test) = sample(0), sample(1)
    model = FlatnessClassifier(["flight_time"], 1, ["isolation", "vertex_chi2", "pt"], strength=30)
    weighted, unweighted = (
        assess(
            model.fit(X, y, weights).decision_function(X_test), X_test["flight_time"], y_test, w_test, uniform_label=1
        )
        for weights in (w, None)
    )
    assert weighted.cvm.value < unweighted.cvm.value / 3


def test_auto_takes_the_best_auc_that_is_flat_by_chance(tmp_path):
    variables = ["m2_ab", "m2_ac"]
    model = FlatnessClassifier(variables, 1, n_estimators=100).fit(*make_dalitz_events(12_000))
    flat = {strength: point.auc for strength, point in model.tradeoff_.items() if point.cvm.value <= point.cvm.limit}
    assert model.strength_ == max(flat, key=flat.get) > min(model.tradeoff_)
    X, y = make_dalitz_events(12_000, seed=1)
    result = assess(model.decision_function(X), X[variables], y, uniform_label=1)
    assert result.cvm.value < 1.5 * result.cvm.chance
    assert result.auc > 0.83
    model.save(tmp_path / "model.json")
    assert hepboost.load(tmp_path / "model.json").tradeoff_ == model.tradeoff_


def test_auto_keeps_to_a_tolerance_and_gives_the_model_of_its_choice():
    model = FlatnessClassifier(["mass"], 0, tolerance=0.005, n_estimators=60).fit(TRAIN.X, TRAIN.y, TRAIN.w)
    (result, _) = held_out(strength=model.strength_, n_estimators=60)
    assert 0.002 < result.cvm.value < 0.006
    assert assess(model.decision_function(TEST.X), TEST.X["mass"], TEST.y, TEST.w, uniform_label=0) == result


def test_auto_costs_nothing_where_the_selection_is_flat_anyway():
    X, y = make_flight_time_events(6000)
    model = FlatnessClassifier(["flight_time"], 1, ["pt", "isolation"], n_estimators=30).fit(X, y)
    plain = clone(model).set_params(strength=0).fit(X, y)
    X, y = make_flight_time_events(20_000, seed=1)
    assert roc_auc_score(y, model.decision_function(X)) > roc_auc_score(y, plain.decision_function(X)) - 0.002


def test_auto_warns_of_a_tolerance_that_it_cannot_meet():
    with pytest.warns(FlatnessWarning, match="tolerance of 1e-09"):
        model = FlatnessClassifier(["flight_time"], 1, tolerance=1e-9, n_estimators=50).fit(
            *make_flight_time_events(4000)
        )
    assert model.strength_ >= 5


def test_auto_names_a_sample_that_is_too_small():
    with pytest.raises(ValueError, match="too few events"):
        FlatnessClassifier([0], 1).fit(np.arange(8.0).reshape(4, 2), [0, 0, 0, 1])


def test_one_fit_is_flat_and_stable():
    def jes_shift(model):
        nominal, varied = (
            model.decision_function(events.X)[TEST.y == 0] for events in (TEST, TEST.shifted("JES", 0.1))
        )
        return abs(np.mean(varied > np.quantile(nominal, 0.95)) / 0.05 - 1)

    jes = hepboost.Variation("JES", up=TRAIN.shifted("JES", 0.1).X, down=TRAIN.shifted("JES", -0.1).X)
    settings = {"strength": 30, "n_estimators": 100, "yield_strength": 0.3, "pair_strength": 30}
    flat, both = (FlatnessClassifier(["mass"], 0, **settings).fit(TRAIN.X, TRAIN.y, TRAIN.w, v) for v in (None, [jes]))
    assert jes_shift(both) < jes_shift(flat) / 2
    assert assess(both.decision_function(TEST.X), TEST.X["mass"], TEST.y, uniform_label=0).cvm.value < 0.002


def test_auto_chooses_the_penalties_on_variations_too():
    events = make_events(4000)
    jes = hepboost.Variation("JES", up=events.shifted("JES", 0.1).X)
    model = FlatnessClassifier(["mass"], 0, tolerance=0.01, n_estimators=20).fit(events.X, events.y, events.w, [jes])
    assert model.tuning_.candidates
    assert model.tradeoff_[model.strength_].cvm.value < 0.01


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strength": -1}, "strength must be"),
        ({"strength": "atuo"}, "Did you mean 'auto'"),
        ({"loss": "logloss"}, "Did you mean 'log_loss'"),
        ({"tolerance": 0}, "tolerance must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        held_out(**settings)


def test_regions_that_do_not_fit_are_refused():
    rows = np.arange(2, dtype=np.uint32)
    with pytest.raises(ValueError, match="do not fit"):
        _core.UniformClass(rows, np.ones(2), np.uint32([0, 2]), rows, np.uint32([0, 1]))
