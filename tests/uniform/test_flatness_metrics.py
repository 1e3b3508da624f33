import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from hepboost.uniform import assess, cvm, efficiency_spread


def sloped(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    mass = rng.random(n)
    return rng.normal(mass), mass, rng.lognormal(0, 0.7, n)


def naive_cvm(scores, region, w):
    below = scores[None, :] <= scores[:, None]
    overall = below @ w / w.sum()
    parts = [w * (region == r) for r in np.unique(region)]
    return sum(
        part.sum() / w.sum() * np.average((below @ part / part.sum() - overall) ** 2, weights=w) for part in parts
    )


@pytest.mark.parametrize("decimals", [0, 8])
def test_cvm_is_its_definition_with_weights_and_ties(decimals):
    scores, mass, w = sloped(1500)
    scores = scores.round(decimals)
    measured = cvm(scores, mass, w, n_bins=[0, 0.2, 0.7, 1])
    # Tied scores count half for the cut above them and half for the cut below.
    both_ways = [naive_cvm(sign * scores, np.digitize(mass, [0.2, 0.7]), w) for sign in (1, -1)]
    assert measured.value == pytest.approx(np.mean(both_ways), rel=0.01)


def test_scores_that_are_the_variable_give_the_closed_form():
    mass = np.linspace(0, 1, 10_000)
    assert cvm(mass, mass, n_bins=10).value == pytest.approx((1 - 1 / 10) / 6, rel=1e-3)


def test_chance_for_unit_weights_is_the_closed_form():
    rng = np.random.default_rng(0)
    scores, mass = rng.random((2, 20_000))
    assert cvm(scores, mass).chance == pytest.approx(9 / 6 / 20_000, rel=0.01)
    assert efficiency_spread(scores, mass, efficiency=0.3).chance == pytest.approx((9 * 0.21 / 20_000) ** 0.5, rel=0.01)


@pytest.mark.parametrize("regions", [{"n_bins": 3}, {"n_neighbors": 150}])
@pytest.mark.parametrize("weighting", ["by score", "negative"])
def test_flat_selections_show_the_chance_value_and_pass_the_limit_one_time_in_twenty(regions, weighting):
    rng = np.random.default_rng(1)
    toys = []
    for _ in range(120):
        scores, variables = rng.normal(size=1200), rng.random((1200, 2))
        w = np.exp(-0.6 * scores) if weighting == "by score" else rng.choice([1.0, -1.0], 1200, p=[0.8, 0.2])
        toys.append(cvm(scores, variables, w, **regions))
    assert np.mean([toy.value / toy.chance for toy in toys]) == pytest.approx(1, abs=0.12)
    assert 1 <= sum(toy.value > toy.limit for toy in toys) <= 14
    assert all((toy.value > toy.limit) == (toy.p_value < 0.05) for toy in toys)


def test_efficiency_is_the_share_that_passes():
    # 40% of the first bin and 20% of the second lie above 0.5.
    scores = np.concatenate([np.arange(100) < 40, np.arange(100) < 20]) + np.linspace(0, 0.1, 200)
    mass = np.repeat([1, 2], 100)
    assert efficiency_spread(scores, mass, efficiency=0.3).value == pytest.approx(0.1)
    assert efficiency_spread(scores, mass, cut=0.5).value == pytest.approx(0.1)


@given(seed=st.integers(0, 1000), scale=st.sampled_from([1e-6, 1e6]), n_neighbors=st.sampled_from([None, 40]))
def test_row_order_units_and_the_scales_of_weights_and_scores_do_not_matter(seed, scale, n_neighbors):
    scores, mass, w = sloped(400, seed)
    variables = np.column_stack([mass, np.random.default_rng(seed + 1).random(400)])
    order = np.random.default_rng(seed).permutation(400)
    expected = cvm(scores, variables, w, n_bins=3, n_neighbors=n_neighbors)
    moved = cvm(np.exp(scores)[order], variables[order] * [1e4, 1], w[order] * scale, n_bins=3, n_neighbors=n_neighbors)
    assert (moved.value, moved.chance) == pytest.approx((expected.value, expected.chance))


def test_whole_weights_count_as_repeated_events():
    scores, mass, _ = sloped(500)
    counts = np.random.default_rng(0).integers(0, 4, 500)
    assert cvm(scores, mass, counts).value == pytest.approx(cvm(scores.repeat(counts), mass.repeat(counts)).value)


def test_outliers_do_not_hide_a_slope():
    scores, mass, _ = sloped()
    clean = cvm(scores, mass).value
    mass[:3], mass[3:6] = 1e9, -999
    assert cvm(scores, mass).value == pytest.approx(clean, rel=0.05)


def test_absent_values_are_a_region_of_their_own():
    mass = np.where(np.arange(1000) < 10, np.nan, np.arange(1000.0))
    assert efficiency_spread(np.isnan(mass), mass, cut=0.5).value == pytest.approx((0.01 * 0.99) ** 0.5)


def test_neighbours_in_a_discrete_variable_are_as_noisy_as_any():
    rng = np.random.default_rng(0)
    result = cvm(rng.random(20_000), rng.integers(0, 2, 20_000), n_neighbors=100)
    assert result.value == pytest.approx(result.chance, rel=0.2)
    assert result.limit < 1.2 * result.chance


def test_a_region_whose_weights_cancel_does_not_dominate():
    scores, mass = np.random.default_rng(0).random((2, 2002))
    mass[:2] = 5
    result = cvm(scores, mass, np.concatenate([[1, -1 + 1e-12], np.ones(2000)]), n_bins=[0, 0.5, 1, 10])
    assert result.value < 1e-3


@pytest.mark.parametrize("constant", ["scores", "variable"])
def test_a_constant_is_flat(constant):
    scores, mass, _ = sloped(100)
    result = cvm(np.ones(100), mass) if constant == "scores" else cvm(scores, np.ones(100))
    assert (result.value, result.p_value) == (0, 1)


def test_assess_gives_the_auc_and_the_chosen_class():
    scores, mass, w = sloped()
    y = np.where(np.arange(3000) % 2, "signal", "background")
    scores[y == "signal"] = np.random.default_rng(5).normal(1.5, 1, 1500).round(1)
    table = pd.DataFrame({"mass": mass})
    flat, steep, both = (assess(scores, table, y, w, uniform_label=label) for label in ("signal", "background", y[:2]))
    assert flat.auc == pytest.approx(roc_auc_score(y, scores, sample_weight=w))
    assert flat.cvm.value == pytest.approx(cvm(scores[1::2], mass[1::2], w[1::2]).value)
    assert steep.cvm.p_value < 1e-3 < flat.cvm.p_value
    assert both == steep


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": [1, np.nan, 3, 4]}, "scores is NaN or infinite for 1 event"),
        ({"scores": np.ones((4, 2))}, "scores has the shape"),
        ({"sample_weight": [1, np.inf, np.nan, 1]}, "sample_weight is NaN or infinite for 2 events"),
        ({"sample_weight": [1, 1, -1, -1]}, "sum to 0"),
        ({"scores": [1], "variables": [1]}, "more than one event"),
        ({"n_bins": 1}, "n_bins must be from 2"),
        ({"n_bins": 2.5}, "whole number"),
        ({"n_bins": [3, 2, 1]}, "rising edges"),
        ({"n_neighbors": 4}, "below the 4 events"),
        ({"efficiency": 30}, "at most 1"),
        ({"cut": 0.5}, "either cut or efficiency"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        efficiency_spread(**{"scores": [1, 2, 3, 4], "variables": [1, 2, 3, 4], "efficiency": 0.5} | change)
