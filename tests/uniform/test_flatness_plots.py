import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from hepboost.uniform import (
    assess,
    make_dalitz_events,
    plot_efficiency,
    plot_efficiency_map,
    plot_shapes,
    plot_tradeoff,
)

RNG = np.random.default_rng(0)
MASS, OTHER, NOISE = RNG.random((3, 4000))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_efficiency_is_the_weighted_share_that_passes_with_its_error():
    w = np.where(NOISE > 0.5, 3.0, 1.0)
    ax = plot_efficiency(NOISE, MASS, w, efficiencies=[0.3], n_bins=[0, 0.5, 1])
    points, _, (_, bars) = ax.containers[0]
    passes, low_mass = np.quantile(NOISE, 0.7, weights=w, method="inverted_cdf") < NOISE, MASS < 0.5
    assert points.get_ydata()[0] == pytest.approx(np.average(passes[low_mass], weights=w[low_mass]), abs=1e-3)
    draws = RNG.poisson(1, (400, low_mass.sum())) * w[low_mass]
    bootstrap_error = np.std(draws @ passes[low_mass] / draws.sum(axis=1))
    assert np.ptp(bars.get_segments()[0][:, 1]) / 2 == pytest.approx(bootstrap_error, rel=0.1)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["30%"]


def test_the_map_has_the_first_variable_across_and_empty_cells_blank():
    kept = (MASS < 0.5) | (OTHER < 0.5)
    table = pd.DataFrame({"across": MASS, "up": OTHER})[kept]
    ax = plot_efficiency_map(MASS[kept], table, efficiency=np.mean(MASS[kept] > 0.5), n_bins=[[0, 0.5, 1]] * 2)
    assert ax.collections[0].get_array().tolist() == [[0, 1], [0, None]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("across", "up")


def test_shapes_show_the_peak_that_a_cut_carves():
    ax = plot_shapes(-np.abs(MASS - 0.5), MASS, efficiencies=[0.2], n_bins=np.linspace(0, 1, 6))
    before, after = (patch.get_data().values for patch in ax.patches)
    assert before == pytest.approx(np.ones(5), abs=0.1)
    assert after == pytest.approx([0, 0, 5, 0, 0], abs=0.2)


@pytest.mark.parametrize("plot", [plot_efficiency, plot_shapes])
def test_outliers_absent_values_negative_weights_and_odd_names_draw(plot):
    mass = pd.Series(np.concatenate([[1e9, -999, np.nan, np.inf], MASS[4:]]), name=r"$\m_{ <&")
    ax = plot(NOISE, mass, np.where(OTHER < 0.2, -1, 1))
    ax.figure.savefig(io.BytesIO(), format="svg")
    assert ax.get_xlim() == pytest.approx((0, 1), abs=0.02)


def test_tradeoff_has_a_line_for_each_curve():
    X, y = make_dalitz_events(2000)
    points = [assess(X[name], X[["m2_ab", "m2_ac"]], y, uniform_label=1) for name in ("min_pt", "sum_pt")]
    line = plot_tradeoff({"one feature": points}).lines[0]
    assert line.get_xydata().tolist() == [[point.auc, point.cvm.value] for point in points]


def test_the_wrong_number_of_variables_is_refused():
    with pytest.raises(ValueError, match="takes 2 variable"):
        plot_efficiency_map(NOISE, MASS)
