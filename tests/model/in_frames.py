"""The RDataFrame checks, which run as a script so that ROOT's global state stays out of the test process."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pytest
import ROOT

import hepboost
from hepboost._core import Forest, Link, Model, Output, Tree
from hepboost.io import read
from hepboost.model import define, read_model

FIXTURES = Path(__file__).parent / "version_1"
EVENTS = 500
COLUMNS = {
    "a": "3 * std::sin(1.0 * n)",
    "b": "n % 7 ? float(std::cos(3.0 * n) + 1) : NAN",
    "c": "int(n % 5) - 2",
    "event": "(ULong64_t(1) << 60) + 2 * n",
    "Jet_pt": "ROOT::RVecF pt; for (unsigned k = 0; k < n % 4; ++k) pt.push_back((n * 37 + k * 11) % 90); return pt;",
    "sum": "n % 2 == 0",
    "var1": "n % 9",
    "var2": "0.1 * (n % 4)",
    "var0": "-0.5 * (n % 3)",
}


def write_events():
    frame = ROOT.RDataFrame(EVENTS).Define("n", "rdfentry_")
    for name, code in COLUMNS.items():
        frame = frame.Define(name, code)
    frame.Snapshot("events", "events.root")
    table = read("events.root", ["a", "b", "c", "event"])
    return table[["a", "b", "c"]].to_numpy(), table["event"].to_numpy(np.uint64)


def open_frame(**options):
    return ROOT.RDataFrame("events", "events.root", **options)


def by_event(frame, names):
    values = frame.AsNumpy([*names, "n"])
    order = np.argsort(values["n"])
    return [np.array([np.asarray(value) for value in values[name]])[order] for name in names]


def every_kind(X, ids):
    """From Python and from C++, with threads."""
    ROOT.EnableImplicitMT(2)
    paths = sorted(FIXTURES.glob("*.json"))
    frame = open_frame()
    for index, path in enumerate(paths):
        frame = define(frame, f"score{index}", path, event_id="event")
    for source in ("transforms.xml", "logistic.json"):
        Path(f"{source}.gz").write_bytes(gzip.compress((FIXTURES / source).read_bytes()))
        frame = ROOT.hepboost.Define(frame, f"score{len(paths)}", f"{source}.gz")
        paths.append(FIXTURES / source)
    for path, scores in zip(paths, by_event(frame, [f"score{index}" for index in range(len(paths))]), strict=True):
        np.testing.assert_array_equal(scores, read_model(path).score(X, event_ids=ids), err_msg=path.name)
    ROOT.DisableImplicitMT()


def varied(X, **options):
    estimator = hepboost.load(FIXTURES / "logistic.json")
    frame = open_frame(**options).Vary("a", "ROOT::RVecD{a - 1, a + 1}", ["down", "up"], "shift")
    frame = estimator.define(frame, "score", output="raw").Filter("score > 0")
    variations_for = ROOT.RDF.Distributed.VariationsFor if options else ROOT.RDF.Experimental.VariationsFor
    counts = variations_for(frame.Count())
    expected = {
        key: np.sum(estimator.model_.score(X + np.array([shift, 0, 0]), Output.raw) > 0)
        for key, shift in {"nominal": 0, "shift:down": -1, "shift:up": 1}.items()
    }
    assert len(set(expected.values())) == 3
    assert {key: counts[key] for key in expected} == expected


def staircase(feature):
    """A model that tells apart NaN and many values of one feature."""
    cuts = [-np.inf, *np.arange(-10.01, 10, 0.05), *np.arange(10.5, 300)]
    nodes = np.int32([0, -1, -1]), np.int32([1, 0, 0]), np.float32([0, 0, 1])
    trees = [Tree(nodes[0], np.float32([cut, 0, 0]), *nodes[1:]) for cut in cuts]
    return Model.from_forest([feature], Forest(trees), Link.identity)


EXPRESSIONS = [
    "Jet_pt[1]",
    "Jet_pt[-1] - Jet_pt[c]",
    "Sum$(Jet_pt > 30) + Length$(Jet_pt) / 2 + Jet_pt.size()",
    "Max$(Jet_pt[(Jet_pt < 60) & (Jet_pt > 5)])",
    "-c^2 + 1/2 + c/3 + n % 3",
    "Alt$(Jet_pt[2], -1) * sum",
    "TMath::Abs(a) + sqrt(max(b, 0.5)) + DeltaPhi(a, -a)",
    "(b != 1) + 2 * (-1 < a < 1) + 4 * (!sum || not c > 0) + ((n >> 1) & 2)",
]


def expressions():
    """They agree with hepboost.io, which the command line trains with."""
    frame = open_frame()
    for index, text in enumerate(EXPRESSIONS):
        frame = define(frame, f"score{index}", staircase(text))
    frame = define(frame, "chosen", staircase("x"), columns={"x": "c > 0 ? a : 2"})
    table = read("events.root", [*EXPRESSIONS, "where(c > 0, a, 2)"])
    names = [*(f"score{index}" for index in range(len(EXPRESSIONS))), "chosen"]
    for text, scores in zip(table, by_event(frame, names), strict=True):
        np.testing.assert_array_equal(scores, staircase(text).score(table[[text]].to_numpy(float)), err_msg=text)


def odd_names():
    values = np.linspace(-1, 1, 9)
    name = '=a<b && "c"); exit(1'
    frame = define(ROOT.RDF.FromNumpy({name: values}), "score", staircase(name))
    assert sorted(map(str, frame.GetColumnNames())) == [name, "score"]
    np.testing.assert_array_equal(frame.AsNumpy(["score"])["score"], staircase(name).score(values[:, None]))


def names_of_the_tmva_tutorial(**options):
    """RDataFrame's own placeholders are named alike."""
    text = "var1 + 2 * var2 + 3 * var0 + a"
    scores = by_event(define(open_frame(**options), "score", staircase(text)), ["score"])[0]
    np.testing.assert_array_equal(scores, staircase(text).score(read("events.root", [text]).to_numpy(float)))


def thresholds():
    """A double on a cut, or one that rounds onto it, takes the same branch as in an array."""
    model = staircase("x")
    cuts = np.float32(np.arange(-10.01, 10, 0.05)).astype(float)
    values = np.concatenate([cuts, cuts * (1 - 1e-9), cuts * (1 + 1e-9), cuts * (1 - 2e-7)])
    frame = define(ROOT.RDF.FromNumpy({"x": values}), "score", model)
    np.testing.assert_array_equal(frame.AsNumpy(["score"])["score"], model.score(values[:, None]))


def one_copy():
    text = (FIXTURES / "logistic.json").read_text()
    first, second = (ROOT.hepboost.rdf.kept(ROOT.hepboost.rdf.keep(text)) for _ in range(2))
    assert ROOT.addressof(first) == ROOT.addressof(second)


def errors():
    for model, options, cause in [
        (staircase("Jet_tp[0]"), {}, "Jet_pt"),
        (staircase("a; exit(1)"), {}, "cannot have ';'"),
        (staircase("exit(1)"), {}, "no known function"),
        (staircase("(" * 5000), {}, "nested"),
        (staircase("mass"), {"columns": {"mas": "a"}}, "mass"),
        (staircase("a"), {"output": "row"}, "raw"),
        (FIXTURES / "folds.json", {}, "event_id"),
    ]:
        with pytest.raises(ValueError, match=cause):
            define(open_frame(), "score", model, **options)
    text = (FIXTURES / "transforms.xml").read_bytes()
    for content, cause in [
        (text[:-50], "cut short"),
        (gzip.compress(text)[:-50], "cut short"),
        (gzip.compress(b" " * 2**20) * 300, "256 MiB"),
        (b"<a>" * 100_000, "nested deeper"),
        (text.replace(b"BDT::", b"MLP::"), "the method MLP"),
    ]:
        Path("broken").write_bytes(content)
        with pytest.raises(ROOT.std.invalid_argument, match=cause):
            ROOT.hepboost.load("broken")
    name = 'a<b && "η" &#38; &amp;'
    Path("odd.xml").write_bytes(staircase(name).to_tmva())
    model = ROOT.hepboost.load("odd.xml")
    assert model.features()[0] == name


def on_a_cluster(X, ids):
    from distributed import Client, LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster) as client:
        varied(X, executor=client, npartitions=2)
        names_of_the_tmva_tutorial(executor=client, npartitions=2)
        frame = define(open_frame(executor=client, npartitions=2), "score", FIXTURES / "folds.json", event_id="event")
        np.testing.assert_array_equal(
            by_event(frame, ["score"])[0], read_model(FIXTURES / "folds.json").score(X, event_ids=ids)
        )


if __name__ == "__main__":
    X, ids = write_events()
    if sys.argv[1] == "cluster":
        on_a_cluster(X, ids)
    else:
        every_kind(X, ids)
        varied(X)
        expressions()
        odd_names()
        names_of_the_tmva_tutorial()
        thresholds()
        one_copy()
        errors()
