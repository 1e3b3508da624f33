import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot

from hepboost import io
from hepboost.io import _root, _table

EVENTS = {
    "event": np.array([2**53 + 1, 2**53 + 2, 2**63 + 1, 2**24 + 1], np.uint64),
    "x": np.array([1, 2, 3, 4], np.float32),
    "ok": np.array([True, True, False, True]),
    "Jet_pt": ak.Array([[50.0, 30.0], [40.0], [9.0, 8.0], []]),
}


def write_tree(path, events=EVENTS, tree="Events"):
    with uproot.recreate(path) as file:
        file.mktree(tree, events)
    return path


def as_rntuple(folder):
    with uproot.recreate(folder / "a.root") as file:
        file.mkrntuple("ntuple", EVENTS)
    return folder / "a.root"


def as_parquet(folder):
    ak.to_parquet(ak.Array(EVENTS), folder / "a.parquet")
    return folder / "a.parquet"


def as_split_files(folder):
    for name, rows in {"b": slice(1, 4), "a": slice(0, 1), "c": slice(0, 0)}.items():
        write_tree(folder / f"{name}.root", {name: column[rows] for name, column in EVENTS.items()}, "folder/tree")
    return f"{folder}/*.root:folder/tree"


SOURCES = {
    "TTree": lambda folder: write_tree(folder / "a.root"),
    "RNTuple": as_rntuple,
    "Parquet": as_parquet,
    "glob": as_split_files,
    "awkward": lambda _: ak.Array(EVENTS),
    "dictionary": lambda _: EVENTS,
    "pandas": lambda _: pd.DataFrame(EVENTS | {"Jet_pt": EVENTS["Jet_pt"].to_list()}, index=[9, 8, 7, 6]),
}


@pytest.mark.parametrize("form", SOURCES)
def test_every_source_gives_the_same_events(tmp_path, form):
    source = SOURCES[form](tmp_path)
    found = io.read(source, {"id": "event", "second": "Jet_pt[1]", "y": "2 * x"}, selection="ok")
    assert found.id.tolist() == [2**53 + 1, 2**53 + 2, 2**24 + 1]
    np.testing.assert_array_equal(found.second, [30, np.nan, np.nan])
    assert found.y.tolist() == [2, 4, 8]
    assert io.read(source, ["1"]).shape == (4, 1)
    assert io.read(source, ["x"], selection="x > 9").shape == (0, 1)
    assert io.columns(source).items() >= {"event": "number", "Jet_pt": "list"}.items()


def test_missing_values_of_a_data_frame_are_absent():
    frame = pd.DataFrame(
        {"n": pd.array([1, None], "Int64"), "s": pd.Categorical(["a", None]), "v": [None, np.ones(2)]}
    ).assign(id=pd.array([2**60 + 1, 3], "Int64"))
    found = io.read(frame, ["n", "s == 'a'", "v[1]", "id"])
    np.testing.assert_array_equal(found.iloc[:, :3].to_numpy(float), [[1, 1, np.nan], [np.nan, 0, 1]])
    assert found.id[0] == 2**60 + 1


def test_chunks_are_bounded_whatever_the_baskets(tmp_path, monkeypatch):
    monkeypatch.setattr(_root, "CHUNK_ROWS", 100)
    monkeypatch.setattr(_root, "_MOST_VALUES", 250)
    monkeypatch.setattr(_table, "CHUNK_ROWS", 100)
    with uproot.recreate(tmp_path / "a.root") as file:
        tree = file.mktree("t", {"x": np.int64})
        for part in np.split(np.arange(2000), [10, 20, 900, 1030]):
            tree.extend({"x": part})
    for source in (tmp_path / "a.root", {"x": np.arange(2000)}):
        chunks = list(io.iterate(source))
        assert max(map(len, chunks)) == 100
        assert pd.concat(chunks).x.tolist() == list(range(2000))


def test_friends_add_columns_and_must_be_aligned(tmp_path):
    main = write_tree(tmp_path / "main.root")
    friend = write_tree(tmp_path / "friend.root", {"score": np.arange(4.0)}, "scores")
    assert io.read(main, ["x * score"], friends=friend).iloc[:, 0].tolist() == [0, 2, 6, 12]
    write_tree(friend, {"score": np.arange(3.0)})
    with pytest.raises(ValueError, match=r"has 3 entries, but .* has 4"):
        io.read(main, ["score"], friends=friend)


def test_mistakes_are_named(tmp_path):
    path = write_tree(tmp_path / "signal.root")
    other = write_tree(tmp_path / "other.root", {"z": np.ones(2)})
    with pytest.raises(ValueError, match="Did you mean 'Events'"):
        io.read(path, tree="events")
    with pytest.raises(FileNotFoundError, match=r"Did you mean 'signal.root'"):
        io.read([path, tmp_path / "singal.root"])
    with pytest.raises(ValueError, match=r"column of .*other.root: 'x'"):
        io.read([path, other], ["x"])
    with pytest.raises(ValueError, match="listed 2 times"):
        io.read([path, tmp_path / "s*.root"])
    with uproot.update(other) as file:
        file.mktree("a", {"z": np.ones(1)})
        file.mktree("b", {"z": np.ones(1)})
        del file["Events"]
    with pytest.raises(ValueError, match="several trees, so name one: a, b"):
        io.read(other)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_cut_file_is_named(tmp_path, kept):
    path = write_tree(tmp_path / "cut.root", {"x": np.random.default_rng(0).normal(size=100_000)})
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"cut\.root"):
        io.read(path)


@pytest.mark.parametrize("name", ["nanoaod_ttbar.root", "nanoaod_ttbar_rntuple.root"])
def test_nanoaod(data_dir, name):
    with uproot.open(data_dir / name) as file:
        events = file["Events"].arrays(["event", "Muon_pt", "Muon_tightId", "Jet_pt", "nJet"]).to_list()
    expected = [event for event in events if event["nJet"] > 1]
    found = io.read(data_dir / name, ["event", "Muon_pt[0]", "Sum$(Muon_tightId)", "Jet_pt[1]"], selection="nJet > 1")
    assert found.event.dtype == np.uint64
    assert found.event.tolist() == [event["event"] for event in expected]
    np.testing.assert_array_equal(found["Muon_pt[0]"], [(event["Muon_pt"] or [np.nan])[0] for event in expected])
    assert found["Sum$(Muon_tightId)"].tolist() == [sum(event["Muon_tightId"]) for event in expected]
    assert found["Jet_pt[1]"].tolist() == [event["Jet_pt"][1] for event in expected]
    assert len(io.read(data_dir / name).columns) > 500


def test_a_suffix_alone_suggests_no_file(tmp_path):
    (tmp_path / "data.root").touch()
    with pytest.raises(FileNotFoundError, match=r"mc\.root$"):
        io.read(tmp_path / "mc.root")
