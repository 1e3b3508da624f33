"""What the penalties exist for, on events that the models have not seen."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from hepboost import SABDTClassifier, StableBDTClassifier, Variation
from hepboost.datasets import make_events


def test_stable_bdt_uses_a_moving_feature_where_it_does_not_move():
    def events(seed):
        rng = np.random.default_rng(seed)
        y, has_jets = rng.integers(2, size=(2, 6000))
        return np.float32([rng.normal(1.5 * y), has_jets, rng.normal(0.3 * y)]).T, y

    def moved(X, step):
        return X + np.float32([step, 0, 0]) * X[:, [1]]

    X, y = events(0)
    model = StableBDTClassifier(n_estimators=100, yield_strength=0, pair_strength=1e5)
    model.fit(X, y, variations=[Variation("JES", up=moved(X, 0.3), down=moved(X, -0.3))])
    X, y = events(1)
    scores, no_jets = model.decision_function(X), X[:, 1] == 0
    assert roc_auc_score(y[no_jets], scores[no_jets]) > 0.84
    assert np.abs(model.decision_function(moved(X, 0.3)) - scores)[y == 0].mean() < 0.003


def test_a_few_heavy_events_do_not_starve_the_others():
    train, test = make_events(4000), make_events(20_000, seed=1)
    X = np.vstack([train.X, np.full((400, train.X.shape[1]), -50)])
    y, w = np.append(train.y, np.arange(400) % 2), np.append(np.ones(4000), np.full(400, 1000))
    X[4000:, 0] += 10 * y[4000:]

    def auc(*sample):
        return roc_auc_score(test.y, StableBDTClassifier().fit(*sample).decision_function(test.X.to_numpy()))

    assert auc(X, y, w) == pytest.approx(auc(X[:4000], y[:4000]), abs=0.005)


def test_auto_reaches_invariance_where_a_source_moves_the_strongest_feature():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X, step = np.float32([rng.normal(1.5 * y), rng.normal(1.0 * y)]).T, np.float32([0.5, 0])
    model = SABDTClassifier(n_estimators=30, expected_yields={"signal": 1000, "background": 100_000})
    model.fit(X, y, variations=[Variation("scale", up=X + step, down=X - step)])
    np.testing.assert_array_equal(model.decision_function(X + step), model.decision_function(X))
    assert roc_auc_score(y, model.decision_function(X)) > 0.73
