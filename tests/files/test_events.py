import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot

from hepboost import SABDTClassifier, Sample, fold_of
from hepboost.io import Dataset, VariedColumns, VariedFiles, VariedWeights, _events, _table, read_events


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(_table, "CHUNK_ROWS", 7)


def process(seed, size=40):
    """Every process numbers its events alike, as separate simulations do."""
    rng = np.random.default_rng(seed)
    columns = {name: rng.uniform(1, 2, size).astype(np.float32) for name in ("pt", "eta", "w", "pu")}
    return pd.DataFrame(columns | {"event": 2**53 + np.arange(size)})


SIGNAL, TTBAR, WJETS = process(1), process(2), process(3)


def read(variations, selection="pt > 1.5", event_id="event", **ttbar):
    shared = {"selection": selection, "weight": "w", "event_id": event_id}
    background = [Dataset(TTBAR, name="ttbar", **shared | ttbar), Dataset(WJETS, name="wjets", scale=3, **shared)]
    return read_events(
        ["2 * pt", "eta"], signal=Dataset(SIGNAL, **shared), background=background, variations=variations
    )


def varied_samples(events):
    return events.variations[0].apply(Sample(events.X, events.y, events.sample_weight, events.event_id))


def as_set(X, is_signal, weights):
    return set(zip(X["2 * pt"].round(4), X["eta"], is_signal, weights.round(4), strict=True))


def naive(ttbar=TTBAR, wjets=WJETS, signal=SIGNAL):
    parts = [ttbar.assign(y=False), wjets.assign(y=False, w=3 * wjets.w.astype(float)), signal.assign(y=True)]
    frame = pd.concat(parts).query("pt > 1.5")
    return as_set(pd.DataFrame({"2 * pt": 2 * frame.pt, "eta": frame.eta}, dtype="f4"), frame.y, frame.w.to_numpy())


def check_pairs(events, varied):
    """`eta` never varies, and tells the events apart."""
    nominal_row = {eta: row for row, eta in enumerate(events.X.eta)}
    assert varied.nominal_rows.tolist() == [nominal_row.get(eta, -1) for eta in varied.X.eta]


def test_nominal_events():
    events = read(None)
    assert as_set(events.X, events.y == 1, events.sample_weight) == naive()
    assert events.event_id[: events.datasets.events["ttbar"]].tolist() == TTBAR.query("pt > 1.5").event.tolist()
    assert events.datasets["yield"]["wjets"] == pytest.approx(3 * WJETS.query("pt > 1.5").w.sum())


@pytest.mark.parametrize("event_id", ["event", None])
def test_varied_columns_move_events_across_the_selection(event_id):
    jes = VariedColumns("JES", up={"pt": "1.125 * pt"}, down={"pt": "0.875 * pt"}, applies_to=["ttbar", "signal"])
    events = read([jes], event_id=event_id)
    for varied, factor in zip(varied_samples(events), (1.125, 0.875), strict=True):
        ttbar, signal = (frame.assign(pt=factor * frame.pt) for frame in (TTBAR, SIGNAL))
        assert as_set(varied.X, varied.is_signal, varied.weights) == naive(ttbar=ttbar, signal=signal)
        assert len(varied.X) != len(events.X)
        check_pairs(events, varied)


def test_only_what_changes_is_kept_where_no_event_moves():
    variations = [
        VariedColumns("JES", up={"pt": "pt + 1"}, applies_to="background"),
        VariedWeights("pileup", down="w * pu", evaluation_only=True),
        VariedColumns("unused", up={"pu": "2"}),
    ]
    events = read(variations, selection="eta > 1.5")
    jes, pileup, unused = events.variations
    assert (list(jes.up), jes.up_weight, jes.down, jes.applies_to) == (["2 * pt"], None, None, "background")
    np.testing.assert_allclose(jes.up["2 * pt"], events.X["2 * pt"] + 2 * (events.y == 0), rtol=1e-6)
    assert (pileup.down, pileup.evaluation_only) == (None, True)
    factors = pd.concat([TTBAR, WJETS, SIGNAL]).query("eta > 1.5").pu
    np.testing.assert_allclose(pileup.down_weight, events.sample_weight * factors)
    np.testing.assert_array_equal(unused.up_weight, events.sample_weight)


def test_a_whole_collection_varies():
    jets = [ak.Array({"Jet_pt": [[40.0, 29.0], [29.0], [35.0]]}) for _ in range(2)]
    signal, background = (Dataset(each, selection="Sum$(Jet_pt > 30) > 0") for each in jets)
    jes = VariedColumns("JES", up={"Jet_pt": "Jet_pt + 2"}, applies_to="signal")
    up = read_events(["Jet_pt[1]"], signal=signal, background=background, variations=[jes]).variations[0].up
    np.testing.assert_array_equal(up.X["Jet_pt[1]"], [31, np.nan, np.nan])
    assert up.nominal_rows.tolist() == [2, -1, 3]


def smeared():
    """Fewer, more and reordered events."""
    others = process(4, 5).assign(event=np.arange(5))
    return pd.concat([WJETS[10:].assign(pt=WJETS.pt + 0.125), others]).sample(frac=1, random_state=0)


def test_other_files_are_matched_by_event_id_within_their_dataset(tmp_path):
    with uproot.recreate(tmp_path / "jer.root") as file:
        file.mktree("up", {name: column.to_numpy() for name, column in smeared().items()})
    events = read([VariedFiles("JER", up={"wjets": f"{tmp_path}/jer.root:up"})])
    (varied,) = varied_samples(events)
    assert as_set(varied.X, varied.is_signal, varied.weights) == naive(wjets=smeared())
    check_pairs(events, varied)


def test_other_files_without_ids_are_never_paired_by_position():
    events = read([VariedFiles("JER", up={"signal": SIGNAL.copy()})], event_id=None)
    assert set(events.variations[0].up.nominal_rows) == {-1}


def test_a_variation_keeps_its_change_in_rate_under_an_expected_yield():
    events = read([VariedWeights("rate", up="1.5 * w", applies_to="ttbar")], expected_yield=1000)
    ttbar = slice(events.datasets.events["ttbar"])
    assert events.sample_weight[ttbar].sum() == pytest.approx(1000)
    assert events.variations[0].up_weight[ttbar].sum() == pytest.approx(1500)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variations": [VariedColumns("JES", up={"Pt": "pt"})]}, "Did you mean 'pt'"),
        ({"variations": [VariedColumns("JES")]}, "needs up or down"),
        ({"variations": [VariedWeights("x", up="w", applies_to="tbar")]}, "Did you mean 'ttbar'"),
        ({"variations": [VariedFiles("x", up={"wjet": WJETS})]}, "Did you mean 'wjets'"),
        ({"variations": [VariedFiles("x", up={"wjets": pd.concat([WJETS, WJETS])})]}, "is repeated"),
        ({"variations": [VariedColumns("x", down={"pt": "0"})]}, r"'x' \(down\) leaves no background"),
        ({"selection": "pt > 9"}, "background has no events that pass 'pt > 9'"),
        (
            {"weight": "1 / (event % 4)", "selection": None},
            r"'1 / \(event % 4\)' of ttbar is NaN or .* for 10 of 40 events",
        ),
        ({"weight": "-100"}, "weights of the background"),
        ({"event_id": "event * 1.0"}, "event id"),
        ({"scale": 2, "expected_yield": 1}, "both scale and expected_yield"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        read(**{"variations": None} | arguments)


def test_the_same_events_cannot_be_both_classes():
    with pytest.raises(ValueError, match="hold the same events"):
        read_events(["pt"], signal=SIGNAL, background=SIGNAL)


def test_binned_events_train_the_same_model(monkeypatch):
    monkeypatch.setattr(_table, "CHUNK_ROWS", 150)
    signal, background = (Dataset(process(seed, 1000), selection="pt > 1.2", weight="w") for seed in (1, 2))
    variations = [VariedColumns("JES", up={"pt": "1.1 * pt"}), VariedColumns("tilt", down={"eta": "eta - 0.1"})]

    def fit(**options):
        events = read_events(["pt", "eta"], signal=signal, background=background, variations=variations, **options)
        model = SABDTClassifier(n_estimators=10, lambda_cut=0.01, lambda_boost=0)
        return model.fit(events.X, events.y, events.sample_weight, events.variations).decision_function(SIGNAL)

    scores = fit(max_bins=64)
    assert scores.std() > 0
    np.testing.assert_array_equal(scores, fit())


def test_bin_edges_come_from_the_whole_of_a_sorted_sample(monkeypatch):
    monkeypatch.setattr(_events, "_EDGE_ROWS", 2000)
    monkeypatch.setattr(_table, "CHUNK_ROWS", 1000)
    x = np.linspace(0, 1, 50_000)
    events = read_events(["x"], signal={"x": x[40_000:]}, background={"x": x[:40_000]}, max_bins=11)
    np.testing.assert_allclose(events.X.table.binning.thresholds[0][1:], np.arange(1, 10) / 10, atol=0.03)


def test_an_event_keeps_its_fold_however_the_files_are_split(tmp_path):
    events = process(1, 200).assign(event=2**60 + 2 * np.arange(200))

    def folds(name, parts):
        for number, part in enumerate(parts):
            part.to_csv(tmp_path / f"{name}{number}.csv", index=False)
        signal = Dataset(tmp_path / f"{name}*.csv", event_id="event")
        found = read_events(["pt"], signal=signal, background=Dataset(TTBAR, event_id="event"))
        ids = found.event_id[found.y == 1]
        return dict(zip(ids.tolist(), fold_of(ids, 4).tolist(), strict=True))

    whole, shuffled = folds("whole", [events]), events.sample(frac=1, random_state=0)
    assert whole == folds("split", [shuffled[:50], shuffled[50:]])
    assert (set(whole), set(whole.values())) == (set(events.event), {0, 1, 2, 3})
