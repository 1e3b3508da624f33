import signal
import threading

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from hepboost import BDTClassifier, BDTRegressor, SABDTClassifier, StableBDTClassifier, _progress


@pytest.fixture(scope="module")
def grid():
    """Whole-numbered features, on which binning loses nothing."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 12, (3000, 3)).astype(float)
    truth = np.sin(X[:, 0] / 2) + (X[:, 1] - 5) * (X[:, 2] - 6) / 20
    return X, truth + rng.normal(0, 0.5, len(X)), rng.uniform(0.5, 1.5, len(X))


def test_regression_agrees_with_scikit_learn(grid):
    common = {"n_estimators": 10, "max_depth": 3, "learning_rate": 0.3, "min_samples_leaf": 30}
    ours = BDTRegressor(reg_lambda=0, **common).fit(*grid)
    theirs = GradientBoostingRegressor(**common).fit(*grid)
    np.testing.assert_allclose(ours.predict(grid[0]), theirs.predict(grid[0]), atol=1e-3)


def test_adaboost_agrees_with_scikit_learn(grid):
    X, y, weights = grid[0], grid[1] > 0, grid[2]
    common = {"n_estimators": 10, "learning_rate": 0.5}
    ours = BDTClassifier(loss="adaboost", max_depth=2, min_node_fraction=0, signal_to_background=None, **common)
    theirs = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), **common).fit(X, y, weights)
    votes = np.array([2.0 * tree.predict(X) - 1 for tree in theirs.estimators_])
    np.testing.assert_allclose(
        ours.fit(X, y, weights).decision_function(X), theirs.estimator_weights_ @ votes, atol=1e-3
    )


@pytest.mark.parametrize("loss", ["log_loss", "exponential"])
def test_gradient_boosting_is_as_good_as_scikit_learn(grid, loss):
    X, y = grid[0], grid[1] > 0
    common = {"loss": loss, "n_estimators": 60, "max_depth": 3, "learning_rate": 0.2}
    ours, theirs = (
        log_loss(y[2000:], model(**common).fit(X[:2000], y[:2000]).predict_proba(X[2000:]))
        for model in (BDTClassifier, GradientBoostingClassifier)
    )
    assert ours < theirs + 0.01


@pytest.mark.parametrize(("ratio", "expected"), [("auto", 1 / 40), (None, 1 / 40), (1, 1), (3.0, 3)])
def test_the_ratio_of_the_classes_sets_the_odds(events, ratio, expected):
    X = np.zeros((len(events), 1))
    model = BDTClassifier(n_estimators=1, signal_to_background=ratio).fit(X, events.y, events.w)
    assert np.exp(model.decision_function(X[:1])) == pytest.approx(expected, rel=1e-3)


def test_own_losses_reproduce_the_built_in_ones(grid):
    def logistic(y, scores):
        return expit(scores) - y, expit(scores) * expit(-scores)

    X, target, weights = grid
    own, built_in = (
        BDTClassifier(n_estimators=10, loss=loss).fit(X, target > 0, weights) for loss in (logistic, "log_loss")
    )
    np.testing.assert_allclose(own.decision_function(X), built_in.decision_function(X), atol=1e-3)
    own, built_in = (
        BDTRegressor(n_estimators=10, loss=loss).fit(X, target + 100, weights)
        for loss in (lambda y, predictions: (predictions - y, 1), "squared_error")
    )
    np.testing.assert_allclose(own.predict(X), built_in.predict(X), atol=1e-3)


def test_a_quantile_loss_finds_its_quantile(grid):
    X, y, _ = grid
    model = BDTRegressor(loss=lambda y, prediction: ((prediction > y) - 0.9, 1), learning_rate=0.5).fit(X, y)
    assert np.mean(y < model.predict(X)) == pytest.approx(0.9, abs=0.02)


def test_a_loss_starts_from_the_initial_score_and_may_keep_its_arguments(grid):
    seen = []

    def loss(y, predictions):
        seen.append(predictions)
        return predictions - y, 1

    BDTRegressor(n_estimators=3, loss=loss, initial_score=7).fit(*grid)
    np.testing.assert_allclose(seen[0], 7, rtol=1e-6)
    assert len(seen) == 3


@pytest.mark.parametrize(
    ("loss", "error", "message"),
    [
        (lambda y, scores: scores - y, TypeError, "two arrays"),
        (lambda y, scores: (y[1:], 1), ValueError, "gradient has the shape"),
        (lambda y, scores: (y, y * np.nan), ValueError, "curvature is NaN"),
        (lambda y, scores: (y, 0), ValueError, "nowhere positive"),
        (lambda y, scores: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_faulty_loss_leaves_the_last_fit(grid, loss, error, message):
    model = BDTRegressor(n_estimators=2).fit(*grid)
    before = model.model_
    with pytest.raises(error, match=message):
        model.set_params(loss=loss).fit(*grid)
    assert model.model_ is before


def test_stages_are_the_shorter_models(fit, events):
    score = fit(events.X, events.y, n_estimators=6)
    stages = list(getattr(score.__self__, f"staged_{score.__name__}")(events.X))
    assert len(stages) == 6
    np.testing.assert_allclose(stages[2], fit(events.X, events.y, n_estimators=3)(events.X), atol=1e-5)
    np.testing.assert_allclose(stages[-1], score(events.X), atol=1e-5)


def test_the_outputs_agree(events):
    model = BDTClassifier(n_estimators=5).fit(events.X, events.y)
    probabilities = model.predict_proba(events.X)
    np.testing.assert_allclose(logit(probabilities[:, 1]), model.decision_function(events.X), atol=1e-5)
    np.testing.assert_allclose(list(model.staged_predict_proba(events.X))[-1], probabilities, atol=1e-6)
    np.testing.assert_array_equal(list(model.staged_predict(events.X))[-1], model.predict(events.X))


def test_importances_find_the_one_useful_feature(fit, events):
    importances = fit(events.X, events.X.met > 30, n_estimators=3).__self__.feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[events.X.columns.get_loc("met")] > 0.9


def test_early_stopping_keeps_the_best_trees(events, test_events):
    model = BDTClassifier(n_estimators=500, learning_rate=0.5, early_stopping_rounds=10)
    model.fit(events.X, events.y, eval_set=(test_events.X.iloc[:, ::-1], test_events.y))
    assert model.n_estimators_ == np.argmin(model.validation_losses_) + 1 == len(model.validation_losses_) - 10
    assert model.validation_losses_.min() == pytest.approx(
        log_loss(test_events.y, model.predict_proba(test_events.X)), rel=1e-3
    )


def test_early_stopping_holds_out_events_by_itself(fit, events, test_events):
    score = fit(events.X, events.y, n_estimators=1000, learning_rate=0.5, early_stopping_rounds=10)
    assert 1 < score.__self__.n_estimators_ < 500
    assert roc_auc_score(test_events.y, score(test_events.X)) > 0.85


def test_held_out_events_follow_their_ids(events):
    model = BDTClassifier(n_estimators=5, early_stopping_rounds=5)
    losses = [
        model.fit(events.X[::step], events.y[::step], event_id=events.event_id[::step]).validation_losses_
        for step in (1, -1)
    ]
    np.testing.assert_allclose(*losses, rtol=1e-5)


def test_a_metric_of_ones_own(events, test_events):
    def metric(y, scores, weights):
        return np.average((expit(scores) - y) ** 2, weights=weights)

    model = BDTClassifier(n_estimators=5, eval_metric=metric)
    model.fit(events.X, events.y, eval_set=[(test_events.X, test_events.y, test_events.w)])
    expected = [
        metric(test_events.y, scores, test_events.w) for scores in model.staged_decision_function(test_events.X)
    ]
    np.testing.assert_allclose(model.validation_losses_, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (BDTClassifier(loss="logloss"), "Did you mean 'log_loss'"),
        (BDTClassifier(loss="adaboost", criterion="GiniIndex"), "Did you mean 'gini'"),
        (BDTClassifier(loss="adaboost", reg_lambda=1), "reg_lambda has no meaning"),
        (BDTClassifier(criterion="gini"), "criterion has no meaning"),
        (BDTClassifier(n_estimators=0), "n_estimators"),
        (BDTClassifier(max_depth=None), "max_depth"),
        (BDTClassifier(max_depth=16), "max_depth.*at most 15"),
        (BDTClassifier(learning_rate=np.nan), "learning_rate"),
        (BDTClassifier(subsample=1.5), "subsample"),
        (BDTClassifier(max_features=99), "max_features"),
        (BDTClassifier(max_bins=257), "max_bins"),
        (BDTClassifier(n_jobs=0), "n_jobs"),
        (BDTClassifier(bootstrap="no"), "bootstrap"),
        (BDTRegressor(loss=lambda y, scores: (y, 1), early_stopping_rounds=3), "give eval_metric"),
        (SABDTClassifier(lambda_cut=-1), "lambda_cut"),
        (SABDTClassifier(lambda_boost="Auto"), "Did you mean 'auto'"),
        (SABDTClassifier(loss="log_loss"), "StableBDTClassifier"),
        (StableBDTClassifier(expected_yields={"sginal": 1}), "Did you mean 'signal'"),
    ],
)
def test_a_bad_setting_is_named(events, estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(events.X, events.y)


def test_another_thread_can_interrupt_a_fit(events):
    """The timer runs only if the GIL is released, and the fit ends early only if it heeds the signal."""
    model = BDTClassifier(n_estimators=1_000_000, n_jobs=1)
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            model.fit(events.X, events.y)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert not hasattr(model, "model_")


@pytest.mark.parametrize(
    ("verbose", "in_terminal", "delay", "shown"),
    [
        (True, False, 60, True),
        (False, True, 0, False),
        (None, True, 0, True),
        (None, True, 60, False),
        (None, False, 0, False),
    ],
)
def test_the_progress_bar(events, capsys, monkeypatch, verbose, in_terminal, delay, shown):
    monkeypatch.setattr("sys.stderr.isatty", lambda: in_terminal)
    monkeypatch.setattr(_progress, "DELAY_SECONDS", delay)
    BDTClassifier(n_estimators=2, verbose=verbose).fit(events.X, events.y)
    assert ("BDTClassifier" in capsys.readouterr().err) == shown
