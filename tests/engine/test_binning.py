import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hepboost import _core


def binned(values, max_bins=64):
    table = _core.BinnedTable.from_table(np.asarray(values)[:, None], max_bins, _core.ThreadPool(2))
    return np.array(table.column(0)), np.float32(table.binning.thresholds[0])


@given(arrays(np.float32, st.integers(1, 400), elements=st.floats(width=32)), st.integers(3, 256))
def test_a_bin_counts_the_thresholds_that_its_values_reach(values, max_bins):
    bins, thresholds = binned(values, max_bins)
    assert len(thresholds) < max_bins
    assert (thresholds[1:] > thresholds[:-1]).all()
    np.testing.assert_array_equal(bins, (values[:, None] >= thresholds).sum(axis=1))
    present = ~np.isnan(values)
    np.testing.assert_array_equal(bins > 0, present)
    if (distinct := len(np.unique(values[present]))) < max_bins:
        assert len(np.unique(bins[present])) == distinct


@pytest.mark.parametrize("marker", [-999, 0, 1e9])
def test_a_frequent_value_has_its_own_bin_and_leaves_the_others_theirs(marker):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(50_000) < 0.7, marker, rng.normal(size=50_000))
    bins, _ = binned(values)
    assert not set(bins[values == marker]) & set(bins[values != marker])
    assert len(set(bins)) >= 60


def test_bins_are_even_with_finer_tails():
    bins, _ = binned(np.random.default_rng(0).exponential(size=200_000))
    shares = np.bincount(bins)[1:] / len(bins)
    assert shares.max() < 0.021
    assert max(shares[0], shares[-1]) < 0.004
