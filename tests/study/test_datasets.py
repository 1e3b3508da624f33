import gzip

import numpy as np
import pandas as pd
import pytest

from hepboost.datasets import make_events, read_higgsml
from hepboost.datasets._higgsml import missing_momentum_features

EXCERPT = "higgsml_first_22889.csv.gz"


@pytest.fixture(scope="module")
def higgsml(data_dir):
    return read_higgsml(data_dir / EXCERPT)


@pytest.fixture(scope="module")
def head(data_dir):
    with gzip.open(data_dir / EXCERPT, "rt") as file:
        return "".join(next(file) for _ in range(60))


def moved(events, source):
    shifted = events.shifted(source, 0.1)
    return {name for name in events.X if not shifted.X[name].equals(events.X[name])}


def momentum(X, size, phi):
    return X[size].to_numpy(float).clip(0) * np.array([np.cos(X[phi]), np.sin(X[phi])])


def test_generated_events_are_seeded_and_weighted_to_their_yields():
    events = make_events(5000, seed=3)
    assert events.X.equals(make_events(5000, seed=3).X)
    assert not events.X.equals(make_events(5000).X)
    train, test = events.split(0.25)
    assert (len(train), len(test)) == (3750, 1250)
    assert not set(train.event_id) & set(test.event_id)
    for each in (events, train, test):
        assert np.bincount(each.y, each.w) == pytest.approx([4000, 100])


def test_generated_sources_move_what_they_name():
    events = make_events(5000)
    assert moved(events, "JES") == {"jet1_pt", "jet2_pt", "dijet_pt", "dijet_mass", "met", "met_dphi"}
    assert moved(events, "LES") == {"mass", "lep1_pt", "lep2_pt"}
    weights = events.variation("pileup", 0.1).up_weight
    assert np.average(events.X["n_vertices"], weights=weights) == pytest.approx(33, abs=0.4)
    with pytest.raises(ValueError, match="Did you mean 'JES'"):
        events.shifted("jes", 0.1)
    with pytest.raises(ValueError, match="relative"):
        events.variation("JES", 20)


def test_excerpt_has_the_full_yields(higgsml):
    assert higgsml.X.shape == (22_889, 30)
    assert np.bincount(higgsml.y, higgsml.w) == pytest.approx([410_999.847, 691.989])


@pytest.mark.parametrize("size", [0, 0.2])
def test_derived_features_agree_with_the_primary_ones(higgsml, size):
    X = higgsml.shifted("JES", size).X
    met = momentum(X, "PRI_met", "PRI_met_phi")
    lepton, tau, *jets = (
        momentum(X, f"PRI_{name}_pt", f"PRI_{name}_phi") for name in ("lep", "tau", "jet_leading", "jet_subleading")
    )
    derived = missing_momentum_features(met, lepton, tau)
    derived["DER_pt_tot"] = np.hypot(*(met + lepton + tau + sum(jets)))
    derived["DER_sum_pt"] = X["PRI_lep_pt"] + X["PRI_tau_pt"] + X["PRI_jet_all_pt"]
    for name, values in derived.items():  # The file rounds angles to three decimals.
        assert np.quantile(abs(values - X[name]), 0.99) < 0.01 * X[name].std(), name


def test_jet_energy_scale_spares_what_has_no_jets(higgsml):
    X, varied = higgsml.X, higgsml.shifted("JES", -0.2).X
    has_jets = X["PRI_jet_num"] > 0
    assert varied[~has_jets].equals(X[~has_jets])
    assert (varied == -999).equals(X == -999)
    assert varied["PRI_jet_leading_pt"][has_jets].to_numpy() == pytest.approx(0.8 * X["PRI_jet_leading_pt"][has_jets])
    assert len(moved(higgsml, "JES")) == 11
    assert "DER_mass_MMC" not in moved(higgsml, "JES")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Higgs challenge\n\n" + text + "\n\n",
        str.upper,
        lambda text: text.replace("-999.0", ""),
    ],
    ids=["decimal commas", "Windows", "title", "upper case", "empty cells"],
)
def test_csv_as_people_save_it(head, tmp_path, saved):
    (tmp_path / "clean.csv").write_text(head)
    (tmp_path / "saved.csv").write_text(saved(head), newline="")
    clean, other = read_higgsml(tmp_path / "clean.csv"), read_higgsml(tmp_path / "saved.csv")
    pd.testing.assert_frame_equal(other.X, clean.X)
    assert other.w == pytest.approx(clean.w)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",Weight,", ",Weigth,", "Weigth"),
        (",s,", ",x,", "Label"),
        (",s,", ",b,", "'s' has no events"),
        ("0.00081448039868", "", "Weight.* 3 events"),
        (",16.824,", ",,", "PRI_met.* 1 event"),
    ],
)
def test_damaged_csv_names_the_cause(head, tmp_path, old, new, message):
    (tmp_path / "bad.csv").write_text(head.replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_higgsml(tmp_path / "bad.csv")
