import numpy as np
import pytest
import uproot

from hepboost.significance import evaluate_rdataframe, evaluate_scores
from hepboost.variation import Variation
from study.toy import Toy

pytestmark = pytest.mark.root

STEP = 1 / 16
CUTS = np.arange(-6, 8, STEP)
COLUMNS = {"weight": "w", "event_id": "event", "cuts": CUTS}


@pytest.fixture(scope="module")
def events():
    """Scores lie on the grid of cuts, so arrays and histograms see the same selections."""
    scores, y, w, up, down = Toy().draw(8000, seed=2)
    on_grid = {name: np.floor(values / STEP) * STEP for name, values in {"x": scores, "up": up, "down": down}.items()}
    return on_grid | {"y": y, "w": w, "event": 2**60 + 2 * np.arange(len(y))}


@pytest.fixture(scope="module")
def path(events, tmp_path_factory):
    path = tmp_path_factory.mktemp("rdataframe") / "events.root"
    with uproot.recreate(path) as file:
        tree = file.mktree("events", {name: values.dtype for name, values in events.items()})
        for part in np.split(np.arange(8000), 4):
            tree.extend({name: values[part] for name, values in events.items()})
    return str(path)


@pytest.fixture
def frame(path):
    import ROOT

    return ROOT.RDataFrame("events", path)


@pytest.fixture(scope="module")
def expected(events):
    sources = [Variation("rate", down_weight=0.9 * events["w"]), Variation("scale", events["up"], events["down"])]
    return evaluate_scores(events["x"], events["y"], events["w"], sources, event_id=events["event"])


def varied_classes(frame):
    frame = frame.Vary("x", "ROOT::RVecD{up, down}", ["up", "down"], "scale")
    frame = frame.Vary("w", "ROOT::RVecD{0.9 * w}", ["down"], "rate")
    return frame.Filter("y == 1"), frame.Filter("y == 0")


def assert_same(result, expected):
    assert result.sources == expected.sources
    assert result.curve["cut"].tolist() == expected.curve["cut"].tolist()
    np.testing.assert_allclose(result.yields.passing, expected.yields.passing, atol=1e-9)
    assert result.aams == pytest.approx(expected.aams)


def test_vary_equals_arrays_in_one_event_loop(frame, expected):
    signal, background = (each.Define("minus", "-x") for each in varied_classes(frame))
    results = evaluate_rdataframe(signal, background, ["x", "minus"], **COLUMNS)
    assert_same(results["x"], expected)
    assert results["minus"].aams < 1.1
    assert frame.GetNRuns() == 1


@pytest.fixture
def threads():
    import ROOT

    ROOT.EnableImplicitMT(2)
    yield
    ROOT.DisableImplicitMT()


def test_separate_frames_on_two_threads_equal_arrays(threads, frame, expected):
    signal, background = frame.Filter("y == 1"), frame.Filter("y == 0")

    def varied(nominal):
        return {"scale": (nominal.Redefine("x", "up"), nominal.Redefine("x", "down"))}

    result = evaluate_rdataframe(
        signal, background, "x", varied_background=varied(background), varied_signal=varied(signal), **COLUMNS
    )
    assert_same(result, expected.with_sources(["scale"]))
    assert frame.GetNRuns() == 1


def test_defaults_and_a_varied_filter(frame, events):
    frame = (
        frame.Vary("x", "ROOT::RVecD{down, up}", 2, "scale")
        .Filter("x > 0")
        .Define("score", "y + 0.1f * int(event % 29)")
    )
    result = evaluate_rdataframe(frame.Filter("y == 1"), frame.Filter("y == 0"), "score")
    counts = [np.count_nonzero(events[name][events["y"] == 0] > 0) for name in ("x", "up", "down")]
    assert result.yields.passing[0, :, :, 0].sum(axis=1).tolist() == counts
    assert result.curve["effective_events"][0] == counts[0]


@pytest.mark.parametrize(
    ("score", "options", "message"),
    [
        ("dwon", {}, "Did you mean 'down'"),
        ("x", {"weight": "bad"}, "'bad' is NaN or infinite for 1 of the events of the background"),
        ("bad", {}, "'bad' is NaN for 1 of the events of the background"),
        ("huge", {}, "does not resolve 'huge'"),
        ("list", {}, "one number per event"),
        ("up", {}, "'pdf' has 3 tags"),
        ("up", {"sources": ["pfd"]}, "Did you mean 'pdf'"),
    ],
)
def test_bad_input_names_the_cause(frame, score, options, message):
    frame = frame.Define("bad", "rdfentry_ ? w : NAN").Define("huge", "1000 * x").Define("list", "ROOT::RVecD{x}")
    frame = frame.Vary("up", "ROOT::RVecD{x, x, x}", 3, "pdf")
    with pytest.raises(ValueError, match=message):
        evaluate_rdataframe(frame.Filter("y == 1"), frame.Filter("y == 0"), score, **options)


def test_distributed_equals_local(cluster, path, expected):
    import ROOT

    frame = ROOT.RDataFrame("events", path, executor=cluster, npartitions=2)
    assert_same(evaluate_rdataframe(*varied_classes(frame), "x", **COLUMNS), expected)


def test_the_filler_of_a_varied_snapshot_is_not_counted(frame, events, tmp_path):
    import ROOT

    options = ROOT.RDF.RSnapshotOptions()
    options.fIncludeVariations = True
    varied = frame.Vary("x", "ROOT::RVecD{down, up}", ["down", "up"], "scale").Filter("x > 0")
    varied.Snapshot("events", str(tmp_path / "varied.root"), ["x", "y", "w", "event"], options)
    reopened = ROOT.RDataFrame("events", str(tmp_path / "varied.root"))
    nominal = reopened.FilterAvailable("x").Define("sign", "2 * y - 1")
    passing = events["x"] > 0
    found = evaluate_rdataframe(nominal.Filter("sign > 0"), reopened, "x", **COLUMNS)
    assert found.yields.passing[0, 0, :, 0].sum() == pytest.approx(events["w"][passing].sum())
    assert found.yields.passing[1, 0, :, 0].sum() == pytest.approx(events["w"][passing & (events["y"] == 1)].sum())
