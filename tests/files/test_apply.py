import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot

from hepboost import BDTClassifier, io

JETS = ak.Array([[50.0, 30.0], [], [40.0], [90.0, 80.0, 20.0], [35.0, 21.0]])
SECOND = [30, np.nan, np.nan, 80, 21]


@pytest.fixture
def scores(tmp_path):
    """Writes model.json and jets.root, and returns the scores of its events."""
    X = pd.DataFrame({"Jet_pt[1]": np.tile(SECOND, 100)})
    model = BDTClassifier(n_estimators=5).fit(X, np.tile([1, 0, 0, 1, 0], 100))
    model.save(tmp_path / "model.json")
    with uproot.recreate(tmp_path / "jets.root") as file:
        file.mktree("Events", {"Jet_pt": JETS, "event": np.arange(5, dtype=np.uint64) + 2**63})
    return model.predict_proba(X[:5])[:, 1]


@pytest.mark.parametrize("suffix", [".root", ".parquet", ".csv"])
def test_every_event_gets_its_score_in_order(hepboost, scores, suffix):
    shutil.copy("jets.root", "more.root")
    hepboost("apply", "model.json", "jets.root", "more.root", "-o", f"all{suffix}", "--keep", "event", "--name", "bdt")
    written = io.read(f"all{suffix}")
    np.testing.assert_array_equal(written.bdt, np.tile(scores, 2))
    assert written.event.tolist() == [2**63 + entry for entry in range(5)] * 2


def test_files_of_one_name_get_friends_of_their_own(hepboost, scores):
    for folder in ("ttbar", "wjets"):
        Path(folder).mkdir()
        shutil.copy("jets.root", folder)
    with uproot.recreate("wjets/empty.root") as file:
        file.mktree("Events", {"Jet_pt": "var * float64"})
    hepboost("apply", "model.json", "*/*.root")
    sizes = {str(path): len(io.read(path, tree="Events")) for path in Path("friends").glob("*/*")}
    assert sizes == {"friends/ttbar/jets.root": 5, "friends/wjets/jets.root": 5, "friends/wjets/empty.root": 0}


@pytest.mark.parametrize("suffix", [".root", ".parquet", ".csv"])
def test_a_friend_is_not_replaced_by_that_of_another_input_of_its_name(hepboost, scores, suffix):
    for folder in ("ttbar", "wjets"):
        Path(folder).mkdir()
        shutil.copy("jets.root", folder)
        ak.to_parquet(ak.Array({"Jet_pt": JETS}), f"{folder}/jets.parquet")
        pd.DataFrame({"Jet_pt[1]": SECOND, "other": 1}).to_csv(f"{folder}/jets.csv", index=False)
    for path in (f"ttbar/jets{suffix}", Path(f"ttbar/jets{suffix}").resolve()):
        hepboost("apply", "model.json", path)
    with pytest.raises(SystemExit, match=r"belongs to another input \(Friend of ../ttbar/jets"):
        hepboost("apply", "model.json", f"wjets/jets{suffix}")
    hepboost("apply", "model.json", f"wjets/jets{suffix}", "--overwrite")
    with pytest.raises(SystemExit, match=r"Friend of ../wjets/jets"):
        hepboost("apply", "model.json", f"ttbar/jets{suffix}")


def test_names_and_text_are_no_formulas_in_csv(hepboost, scores):
    pd.DataFrame({"pt 2": SECOND, "note": ["=1+1", "a,b", 'say "x"', "@x", "-"]}).to_csv("in.csv", index=False)
    hepboost("apply", "model.json", "in.csv", "--feature", "Jet_pt[1]", "pt 2", "--name", "=A1", "--keep", "note")
    written = pd.read_csv("friends/in.csv")
    assert (list(written), written.note.tolist()) == (["note", "'=A1"], ["'=1+1", "a,b", 'say "x"', "'@x", "'-"])
    np.testing.assert_array_equal(io.read("friends/in.csv")["=A1"], scores)


def test_no_input_and_no_other_column_is_replaced(hepboost, scores):
    shutil.copy("jets.root", "other.root")
    Path("link.root").symlink_to("jets.root")
    before = Path("jets.root").read_bytes()
    for output in ("jets.root", "link.root", "."):
        with pytest.raises(SystemExit, match="is also an input"):
            hepboost("apply", "model.json", "jets.root", "-o", output, "--overwrite")
    with pytest.raises(SystemExit, match="has other columns"):
        hepboost("apply", "model.json", "jets.root", "-o", "other.root")
    assert Path("jets.root").read_bytes() == Path("other.root").read_bytes() == before

    for _ in range(2):
        hepboost("apply", "model.json", "jets.root")
    with pytest.raises(SystemExit, match="has other columns"):
        hepboost("apply", "model.json", "jets.root", "--name", "second")


def test_a_bad_second_file_leaves_no_output(hepboost, scores):
    Path("cut.root").write_bytes(Path("jets.root").read_bytes()[:900])
    with pytest.raises(SystemExit, match=r"cut\.root"):
        hepboost("apply", "model.json", "jets.root", "cut.root", "-o", "out/all.root")
    assert not any(Path("out").iterdir())


@pytest.mark.parametrize("suffix", [".root", ".parquet", ".csv"])
def test_a_full_disk_leaves_the_old_output(hepboost, scores, full_disk, suffix):
    hepboost("apply", "model.json", "jets.root", "-o", f"out/scores{suffix}")
    before = Path(f"out/scores{suffix}").read_bytes()
    with full_disk(50), pytest.raises(SystemExit, match=rf"too large.*scores\{suffix}"):
        hepboost("apply", "model.json", "jets.root", "-o", f"out/scores{suffix}")
    assert [path.read_bytes() for path in Path("out").iterdir()] == [before]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_run_leaves_the_old_output(hepboost, scores, ending):
    pd.DataFrame({"Jet_pt[1]": SECOND, "other": 1}).to_csv("first.csv", index=False)
    hepboost("apply", "model.json", "first.csv", "-o", "out/scores.root")
    before = Path("out/scores.root").read_bytes()
    os.mkfifo("endless.csv")
    command = [sys.executable, "-m", "hepboost", "apply", "model.json", "first.csv", "endless.csv", "-o"]
    # The run writes the first file's scores, and then waits for the pipe.
    with subprocess.Popen([*command, "out/scores.root"]) as process:
        while process.poll() is None and not any(path.stat().st_size for path in Path("out").glob("*.partial")):
            time.sleep(0.02)
        process.send_signal(ending)
        assert process.wait() != 0
    assert Path("out/scores.root").read_bytes() == before
    assert len(list(Path("out").iterdir())) == (1 if ending == signal.SIGTERM else 2)
    assert list(Path("out").glob("*.root")) == [Path("out/scores.root")]


def test_applying_needs_neither_root_nor_the_training_libraries(hepboost, scores):
    script = "import sys; from hepboost import cli; cli.run(['apply', 'model.json', 'jets.root']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert not {"ROOT", "sklearn", "scipy", "matplotlib", "pandas"} & set(loaded)


def test_a_tmva_file_of_several_classes(hepboost, data_dir):
    import hepboost as library

    path = data_dir / "tmva" / "vbf-multiclass-grad-root610.weights.xml.gz"
    model = library.load(path)
    X = pd.DataFrame(np.random.default_rng(0).uniform(0, 100, (9, model.n_features_in_)), columns=model.model_.features)
    X.to_parquet("events.parquet")
    hepboost("apply", path, "events.parquet")
    written = pd.read_parquet("friends/events.parquet")
    assert list(written) == [f"score_{name}" for name in model.classes_]
    np.testing.assert_allclose(written, model.tmva_response(X))
