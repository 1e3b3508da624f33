import _thread
import threading
import time

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from hepboost.datasets import make_events
from hepboost.uniform import (
    assess,
    efficiency_spread,
    make_dalitz_events,
    make_flight_time_events,
    uBoostBDT,
    uBoostClassifier,
)

TRAIN, TEST = make_events(20_000), make_events(40_000, seed=1)


@pytest.mark.parametrize(("label", "passing"), [(1, 0.3), (0, 0.7), ([0, 1], 0.7)])
def test_the_target_is_the_weighted_share_that_is_classified_correctly(label, passing):
    w = TRAIN.w * np.exp(-TRAIN.X["jet_deta"] / 2)
    model = uBoostBDT(["mass"], label, target_efficiency=0.3).fit(TRAIN.X, TRAIN.y, w)
    own = TRAIN.y == np.ravel(label)[0]
    assert np.average(model.predict(TRAIN.X[own]), weights=w[own]) == pytest.approx(passing, abs=0.002)


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("settings", [{}, {"n_neighbors": 50}, {"algorithm": "SAMME.R"}])
def test_the_efficiency_is_flat_at_the_cut(label, settings):
    def spreads(rate):
        model = uBoostBDT(["mass"], label, target_efficiency=0.7, uniforming_rate=rate, n_estimators=80, **settings)
        model.fit(TRAIN.X, TRAIN.y, TRAIN.w)
        for events in TRAIN, TEST:
            X, w = events.X[events.y == label], events.w[events.y == label]
            yield efficiency_spread(model.decision_function(X), X["mass"], w, cut=0).value

    (training, held_out), (plain_training, plain_held_out) = spreads(1), spreads(0)
    assert training < plain_training / 2
    assert held_out < plain_held_out / 1.5  # Overtraining takes back some of the flatness.


def test_the_first_tree_is_that_of_adaboost():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 10, (400, 3)).astype(float)
    y = (np.argsort(np.argsort(X[:, 1] * X[:, 2] + rng.normal(0, 10, 400))) >= 200).astype(int)
    ours = uBoostBDT([0], 1, n_estimators=1, max_depth=2, min_samples_leaf=1).fit(X, y).decision_function(X)
    theirs = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=1).fit(X[:, 1:], y)
    expected = theirs.estimator_weights_[0] * (2 * theirs.predict(X[:, 1:]) - 1)
    np.testing.assert_allclose(ours - ours.mean(), expected - expected.mean(), atol=1e-4)


@pytest.mark.parametrize("smoothing", [0, 0.4])
def test_uboost_is_the_mean_vote_of_its_members(smoothing):
    X, y = make_flight_time_events(3000)
    model = uBoostClassifier(["flight_time"], 1, efficiency_steps=3, smoothing=smoothing).fit(X, y)
    half_log_odds = np.array(
        [
            uBoostBDT(["flight_time"], 1, target_efficiency=target, random_state=seed).fit(X, y).decision_function(X)
            / 2
            for seed, target in enumerate([0.25, 0.5, 0.75])
        ]
    )
    votes = expit(half_log_odds / smoothing) if smoothing else half_log_odds > 0
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], votes.mean(axis=0), atol=1e-5)


def test_steps_are_one_percent_by_default():
    model = uBoostClassifier(["flight_time"], 1, n_estimators=2).fit(*make_flight_time_events(300))
    np.testing.assert_allclose(model.target_efficiencies_, np.arange(1, 100) / 100)


@pytest.mark.parametrize("label", [1, [0, 1]])
def test_uboost_flattens_a_dalitz_plot(label):
    variables, (X, y) = ["m2_ab", "m2_ac"], make_dalitz_events(20_000, seed=1)
    plain, flat = (
        assess(model.fit(*make_dalitz_events(10_000)).decision_function(X), X[variables], y, uniform_label=label)
        for model in (uBoostClassifier(variables, label, efficiency_steps=10, uniforming_rate=rate) for rate in (0, 1))
    )
    assert flat.cvm.value < plain.cvm.value / 3
    assert flat.auc > 0.82


def test_ctrl_c_stops_every_member():
    threads = threading.active_count()

    def interrupt_the_training():
        while threading.active_count() <= threads + 1:
            time.sleep(0.01)
        time.sleep(0.3)
        _thread.interrupt_main()

    timer = threading.Thread(target=interrupt_the_training, daemon=True)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        uBoostClassifier(["mass"], 0, n_estimators=10_000, efficiency_steps=1000).fit(TRAIN.X, TRAIN.y)
    timer.join()
    assert threading.active_count() == threads


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (uBoostBDT(["mass"], 0, target_efficiency=30), "target_efficiency"),
        (uBoostBDT(["mass"], 0, algorithm="SAME"), "Did you mean 'SAMME'"),
        (uBoostClassifier(["mass"], 0, efficiency_steps=0), "efficiency_steps"),
        (uBoostClassifier(["mass"], 0, smoothing=-1), "smoothing"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(TRAIN.X, TRAIN.y)
