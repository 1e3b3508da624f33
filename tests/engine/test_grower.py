import numpy as np
import pytest
from sklearn.metrics import log_loss

from hepboost import BDTClassifier, _core


def grow(X, first, second, **changes):
    pool, settings = _core.ThreadPool(2), _core.TreeSettings()
    for name, value in changes.items():
        setattr(settings, name, value)
    grower = _core.Grower(_core.BinnedTable.from_table(X, 64, pool), settings, pool)
    return grower.grow(np.float32(first), np.float32(second)), grower.leaves


@pytest.mark.parametrize("split_sample", [0, 2000])
def test_leaves_sum_every_event_although_weights_span_nine_decades(split_sample):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 3))
    w = np.float32(10 ** rng.uniform(-6, 3, len(X)))
    first = np.float32(w * (X[:, 0] + rng.normal(size=len(X))))
    grown, leaves = grow(X, first, w, max_depth=5, split_sample=split_sample, min_leaf_events=50)
    is_leaf = grown.tree.feature < 0
    assert is_leaf.sum() > 20
    for sums, values in ((grown.first, first), (grown.second, w)):
        np.testing.assert_allclose(sums[is_leaf], np.bincount(leaves, values)[is_leaf], rtol=1e-6)


def test_light_events_are_split_beside_events_a_million_times_heavier():
    rng = np.random.default_rng(0)
    is_heavy, x = rng.random(20_000) < 0.5, rng.integers(10, size=20_000)
    w = np.where(is_heavy, 1e6, 1)
    grown, _ = grow(np.float32([is_heavy, x]).T, w * np.where(is_heavy, 4, x > 6), w, max_depth=2)
    assert (grown.tree.feature[:2].tolist(), grown.tree.threshold[1]) == ([0, 1], 6.5)


@pytest.mark.parametrize("with_replacement", [False, True])
def test_bagging_draws_its_share(with_replacement):
    X = np.random.default_rng(0).normal(size=(100_000, 1))
    grown, _ = grow(X, X[:, 0], np.ones(len(X)), row_fraction=0.6, with_replacement=with_replacement)
    assert grown.second[0] == pytest.approx(60_000, abs=4 * np.sqrt(60_000))


@pytest.mark.parametrize("signal_share", [0.4, 0.005])
def test_sampled_splits_lose_nothing(signal_share):
    rng = np.random.default_rng(0)
    y = rng.random(400_000) < signal_share
    X = rng.normal(y[:, None] * np.linspace(1, 0.1, 8), 1 + 0.2 * y[:, None]).astype(np.float32)

    def held_out_loss(split_sample):
        model = BDTClassifier(n_estimators=60, max_depth=3, learning_rate=0.2, split_sample=split_sample)
        return log_loss(y[300_000:], model.fit(X[:300_000], y[:300_000]).predict_proba(X[300_000:]))

    assert held_out_loss(None) < 1.004 * held_out_loss(0)


def test_a_gradient_that_is_not_finite_is_refused():
    with pytest.raises(ValueError, match="NaN or infinite"):
        grow(np.float32([[0], [1]]), [1, np.nan], [1, 1])
