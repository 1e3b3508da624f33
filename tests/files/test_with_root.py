"""ROOT itself writes the files, and is the oracle."""

import numpy as np
import pandas as pd
import pytest

from hepboost import BDTClassifier, Sample, io

pytestmark = pytest.mark.root
FEATURES = ["x", "Jet_pt[1]", "Jet_good[0]", "late"]


@pytest.fixture(scope="module")
def ROOT():
    import ROOT

    return ROOT


@pytest.fixture(scope="module")
def frame(ROOT):
    return (
        ROOT.RDataFrame(30)
        .Define("event", "rdfentry_ + (1ULL << 60)")
        .Define("x", "float(rdfentry_)")
        .Define("w", "2.f")
        .Vary("x", "ROOT::RVecF{x - 3, x + 3}", ["down", "up"], "jet_scale")
        .Vary("w", "ROOT::RVecF{1, 4}", 2, "pileup")
        .Define("Jet_pt", "ROOT::RVecF(event % 3, 10 * x)")
        .Define("Jet_good", "ROOT::RVec<bool>(event % 3, true)")
        .Filter("x >= 10 && x < 20")
        .Define("late", "event % 100")
    )


@pytest.fixture(scope="module")
def snapshot(ROOT, frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("snapshot") / "varied.root"
    options = ROOT.RDF.RSnapshotOptions()
    options.fIncludeVariations = True
    frame.Snapshot("events", str(path), ["event", "x", "w", "Jet_pt", "Jet_good", "late"], options)
    return path


def expected(shift):
    entries = np.arange(10, 20) - shift
    event = entries.astype(np.uint64) + 2**60
    x, jets = entries + shift, event % 3
    return event, np.c_[x, np.where(jets > 1, 10 * x, np.nan), np.where(jets > 0, 1, np.nan), event % 100]


@pytest.mark.parametrize("form", ["frame", "snapshot"])
def test_vary_is_followed_and_filler_is_no_event(form, request):
    source = request.getfixturevalue(form)
    np.testing.assert_array_equal(io.read(source, ["x"]).x, range(10, 20))

    signal = io.Dataset({name: [1] for name in [*FEATURES, "event"]}, event_id="event")
    events = io.read_events(FEATURES, signal=signal, background=io.Dataset(source, weight="w", event_id="event"))
    np.testing.assert_array_equal(events.X[:10], expected(0)[1])
    variations = {variation.name: variation for variation in events.variations}
    for varied, shift in ((variations["jet_scale"].up, 3), (variations["jet_scale"].down, -3)):
        ids, values = expected(shift)
        np.testing.assert_array_equal(varied.X, values)
        assert varied.event_id.tolist() == ids.tolist()
        assert varied.nominal_rows.tolist() == [row if 0 <= row < 10 else -1 for row in range(-shift, 10 - shift)]
    up, down = variations["pileup"].apply(Sample(events.X, events.y, events.sample_weight))
    assert (up.weights[0], down.weights[0], variations["pileup"].up) == (4, 1, None)

    with pytest.raises(ValueError, match="Did you mean 'jet_scale'"):
        io.read_events(FEATURES, signal=signal.source, background=source, variations=[io.VariedFrame("jetscale")])


def test_a_frame_over_a_snapshot_has_its_nominal_events_or_those_chosen(ROOT, snapshot):
    reopened = ROOT.RDataFrame("events", str(snapshot))
    up = reopened.FilterAvailable("x__jet_scale_up")
    np.testing.assert_array_equal(io.read(up, ["x__jet_scale_up"]).iloc[:, 0], range(10, 20))
    np.testing.assert_array_equal(io.read(reopened, FEATURES), expected(0)[1])


def test_expressions_equal_ttreeformula(ROOT, data_dir):
    texts = [
        "abs(PV_z) < 2.4 && nJet > 1 || !HLT_IsoMu20",
        "nJet - 3 + nJet / 2 + nJet % 3",
        "sqrt(MET_pt^2 + 1) * TMath::Cos(MET_phi)",
        "Alt$(Jet_pt[1], -1) + Sum$(Jet_pt * (abs(Jet_eta) < 2.4)) + Length$(Muon_pt)",
        "(Alt$(Jet_jetId[0], 0) & 2) != 0",
    ]
    path = data_dir / "nanoaod_ttbar.root"
    ours = io.read(path, texts)
    with ROOT.TFile.Open(str(path)) as file:
        tree = file["Events"]
        for text in texts:
            count = tree.Draw(text, "", "goff")
            np.testing.assert_allclose(ours[text], np.frombuffer(tree.GetV1(), count=count), rtol=1e-12)


def test_leaf_lists_split_objects_and_rntuples(ROOT, tmp_path):
    ROOT.gInterpreter.Declare("""
    void write_odd_branches(const char* path) {
        TFile file(path, "recreate");
        TTree tree("t", "");
        struct { float pt, eta; } muon{1, 2};
        float fixed[2]{3, 4};
        std::vector<std::vector<double>> nested{{5}, {6, 7}};
        std::string tag = "mu";
        TVector2 met(8, 9);
        tree.Branch("muon", &muon, "pt/F:eta/F");
        tree.Branch("fixed", fixed, "fixed[2]/F");
        tree.Branch("nested", &nested);
        tree.Branch("tag", &tag);
        tree.Branch("met", &met);
        tree.Fill();
        tree.Write();
    }""")
    ROOT.write_odd_branches(str(tmp_path / "odd.root"))
    found = io.read(tmp_path / "odd.root", ["muon.eta", "fixed[1]", "nested[1][1]", "tag == 'mu'", "met.fY"])
    assert found.iloc[0].tolist() == [2, 4, 7, True, 9]

    options = ROOT.RDF.RSnapshotOptions()
    options.fOutputFormat = ROOT.RDF.ESnapshotOutputFormat.kRNTuple
    frame = ROOT.RDataFrame(3).Define("v", "ROOT::RVecI(rdfentry_, 5)").Define("p", "std::make_pair(1.f, 2.f)")
    frame.Snapshot("n", str(tmp_path / "n.root"), ["v", "p"], options)
    np.testing.assert_array_equal(io.read(tmp_path / "n.root", ["v[1]", "p.1"]), [[np.nan, 2], [np.nan, 2], [5, 2]])


def test_root_takes_the_friend_of_a_snapshot_and_filler_gets_no_score(ROOT, snapshot, hepboost):
    X = pd.DataFrame({"x": np.arange(200) % 20})
    model = BDTClassifier(n_estimators=3).fit(X, X.x > 14)
    model.save("model.json")
    hepboost("apply", "model.json", snapshot)
    with ROOT.TFile.Open(str(snapshot)) as file:
        tree = file["events"]
        tree.AddFriend("events", "friends/varied.root")
        count = tree.Draw("x:score", "", "goff")
        x, scores = (np.frombuffer(values, count=count).copy() for values in (tree.GetV1(), tree.GetV2()))
    is_event = (x >= 10) & (x < 20)
    assert (count, is_event.sum()) == (16, 10)
    np.testing.assert_array_equal(scores, np.where(is_event, model.predict_proba(pd.DataFrame({"x": x}))[:, 1], np.nan))
