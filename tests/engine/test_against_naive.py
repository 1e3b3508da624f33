import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from engine import naive
from hepboost import BDTClassifier, BDTRegressor, SABDTClassifier, Sample, StableBDTClassifier, Variation


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 11), st.sampled_from([0.1, 5.0]))
def test_a_regression_tree_is_the_greedy_one(seed, depth, features, l2):
    X, _, w = naive.integer_events(300, seed, features)
    target = np.sin(X).sum(axis=1) + np.random.default_rng(seed).normal(size=len(X))
    model = BDTRegressor(n_estimators=1, max_depth=depth, learning_rate=1, reg_lambda=l2, min_samples_leaf=9)
    u, mean = w / w.mean(), np.average(target, weights=w)
    expected = mean + naive.newton_tree(X, u * (target - mean), u, depth, l2, 9)
    np.testing.assert_allclose(model.fit(X, target, w).predict(X), expected, atol=1e-5)


def test_log_loss_takes_newton_steps():
    X, y, w = naive.integer_events(2000, 1)
    u = w / w.mean()
    scores = np.full(len(y), np.log(w[y == 1].sum() / w[y == 0].sum()))
    for _ in range(8):
        p = expit(scores)
        scores += 0.3 * naive.newton_tree(X, u * (y - p), u * p * (1 - p), 3, l2=1, least_events=20)
    model = BDTClassifier(n_estimators=8, max_depth=3, learning_rate=0.3).fit(X, y, w)
    np.testing.assert_allclose(model.decision_function(X), scores, atol=1e-5)


def variations_in_every_form(X, y, w):
    """Each form for hepboost, and as whole samples for the naive version."""
    up, down = naive.nudged(X, [0, 2], 1, 1), naive.nudged(X, [0, 2], -1, 2)
    one_class = np.where(y[:, None] == 0, naive.nudged(X, [1], 1, 3), X)
    reweighted = w * (1 + 0.03 * X[:, 3])
    other = naive.integer_events(len(y) + 100, 4)
    ids = np.append(np.random.default_rng(5).permutation(len(y))[50:], len(y) + np.arange(80))
    matched = [np.concatenate([own, extra])[ids] for own, extra in zip((up, y, w), other, strict=True)]
    return {
        "columns": (Variation("a", up=up, down=down), [naive.Events(up, y, w), naive.Events(down, y, w)]),
        "one class": (Variation("b", up=one_class, applies_to="background"), [naive.Events(one_class, y, w, 2)]),
        "weights": (Variation("c", up_weight=reweighted), [naive.Events(X, y, reweighted, 2)]),
        "unpaired": (Variation("d", up=Sample(*other)), [naive.Events(*other, 2)]),
        "gains and losses": (Variation("e", up=Sample(*matched, ids)), [naive.Events(*matched, 2)]),
    }


@pytest.mark.parametrize(
    ("forms", "loss", "negative_share"),
    [
        (["columns"], "adaboost", 0),
        (["columns"], "real_adaboost", 0),
        (["columns", "weights"], "adaboost", 0.2),
        (["one class"], "adaboost", 0),
        (["unpaired"], "adaboost", 0),
        (["gains and losses", "one class", "weights"], "adaboost", 0),
    ],
)
def test_sabdt_follows_its_formulas(forms, loss, negative_share):
    X, y, w = naive.integer_events(1500, 0, negative_share=negative_share)
    variations, samples = zip(*map(variations_in_every_form(X, y, w).get, forms), strict=True)
    varied = [sample for source in samples for sample in source]
    expected = naive.sabdt(naive.Events(X, y, w), varied, 6, 3, 0.2, 300, 0.05, real=loss == "real_adaboost")

    def scores(**strengths):
        model = SABDTClassifier(n_estimators=6, learning_rate=0.5, loss=loss, **strengths)
        return model.fit(X, y, w, variations, event_id=np.arange(len(y))).decision_function(X)

    np.testing.assert_allclose(scores(lambda_cut=0.2, lambda_boost=300), expected, atol=2e-5)
    assert np.abs(scores(lambda_cut=0, lambda_boost=300) - expected).max() > 1e-3
    assert np.abs(scores(lambda_cut=0.2, lambda_boost=0) - expected).max() > 1e-3


@pytest.mark.parametrize(("mu", "nu"), [(0.3, 0), (0, 20), (0.3, 20)])
def test_stable_bdt_follows_its_formulas(mu, nu):
    X, y, w = naive.integer_events(1500, 0)
    up, down, reweighted = naive.nudged(X, [0, 2], 1, 1), naive.nudged(X, [0, 2], -1, 2), w * (1 + 0.03 * X[:, 3])
    varied = [(up, w), (down, reweighted)]
    expected = naive.stable_bdt(X, y, w, varied, 6, 3, mu, nu, rate=0.3, l2=10, least_events=20)
    model = StableBDTClassifier(
        n_estimators=6, max_depth=3, learning_rate=0.3, reg_lambda=10, yield_strength=mu, pair_strength=nu
    )
    model.fit(X, y, w, [Variation("a", up=up, down=down, down_weight=reweighted)])
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-4)
