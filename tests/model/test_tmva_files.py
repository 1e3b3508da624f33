import gzip
import subprocess
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest

import hepboost
from hepboost._core import Forest, Link, Model, Output
from hepboost.model import TMVA_ABSENT, Predictor
from model import stock
from model.forests import TMVA_KINDS, names, random_cuts, random_events, random_model

ODD_NAMES = ["a<b && c>0", 'say "hi"', "=1+x", "pT (GeV) η"]
REFUSED = {"preselection": "DoPreselection", "gauss_target": "Gauss on a target"}
REAL_FILES = [
    "plain-ada-root632",
    "cms-muon-grad-root624",
    "cms-pileupjet-spectators-ada-root624",
    "decorrelated-ada-root534",
    "bjet-regression-grad-root534",
    "vbf-multiclass-grad-root610",
]


def run_stock(action, folder):
    subprocess.run([sys.executable, stock.__file__, action, folder], check=True, stdout=subprocess.DEVNULL)


def exported(kind):
    rng = np.random.default_rng(3)
    cuts = random_cuts(rng, 12)
    if kind == "no_trees":
        model = Model.from_forest(ODD_NAMES, Forest([], 0.4), Link.logistic)
    else:
        model = random_model(kind, rng, ODD_NAMES, cuts)
    X = random_events(rng, 1500, 4, cuts)
    X[X == TMVA_ABSENT] = 0
    return Predictor(model), X


def filled(X):
    return np.where(np.isnan(X), np.float32(TMVA_ABSENT), X)


def write_exports(folder):
    for kind in [*TMVA_KINDS, "no_trees"]:
        ours, X = exported(kind)
        ours.to_tmva(folder / f"ours_{kind}.xml")
        np.save(folder / f"ours_{kind}.npy", np.concatenate([filled(X), X]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    write_exports(folder)
    run_stock("train", folder)
    return folder


def assert_matches_reader(model, folder, name):
    X, expected = np.load(folder / f"{name}.npy"), np.load(folder / f"{name}.scores.npy")
    assert name.endswith("no_trees") or len(np.unique(expected)) > 10
    scores = model.tmva_response(X)
    np.testing.assert_allclose(scores, expected, rtol=1e-6, atol=1e-6 * max(1, np.median(np.abs(expected))))
    np.testing.assert_array_equal(model.tmva_response(X[-9:]), scores[-9:])


@pytest.mark.root
@pytest.mark.parametrize("kind", [*TMVA_KINDS, "no_trees"])
def test_stock_reader_gives_our_scores_on_thresholds_and_for_absent_values(folder, kind):
    assert_matches_reader(exported(kind)[0], folder, f"ours_{kind}")
    assert_matches_reader(hepboost.load(folder / f"ours_{kind}.xml"), folder, f"ours_{kind}")


@pytest.mark.parametrize("kind", TMVA_KINDS)
def test_an_export_keeps_names_and_scores(tmp_path, kind):
    ours, X = exported(kind)
    ours.to_tmva(tmp_path / "weights.xml.gz")
    back = hepboost.load(tmp_path / "weights.xml.gz")
    assert list(back.feature_names_in_) == ODD_NAMES
    np.testing.assert_allclose(back.decision_function(filled(X)), ours.decision_function(X), atol=2e-6)


def test_the_response_is_tmvas_function_of_the_score():
    ours, X = exported("logistic")
    absent = np.isnan(X).any(axis=1)
    np.testing.assert_allclose(ours.tmva_response(filled(X)), np.tanh(ours.decision_function(X) / 2), atol=1e-12)
    np.testing.assert_array_equal(ours.tmva_response(X) == -999, absent)


@pytest.mark.root
@pytest.mark.parametrize("name", [name for name in stock.TRAININGS if name not in REFUSED])
def test_files_that_stock_tmva_wrote(folder, tmp_path, name):
    model = hepboost.load(folder / f"{name}.xml")
    assert_matches_reader(model, folder, name)
    model.save(tmp_path / "model.json")
    assert_matches_reader(hepboost.load(tmp_path / "model.json"), folder, name)


@pytest.mark.root
def test_signal_scores_high_where_it_is_tmvas_second_class(folder):
    for name in ("norm", "pca"):
        signal = hepboost.load(folder / f"{name}.xml").predict_proba(np.load(folder / f"{name}.npy"))[:, 1]
        assert signal[500:1000].mean() > signal[:500].mean() + 0.1


@pytest.mark.root
@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_implemented_is_refused_by_name(folder, name):
    with pytest.raises(ValueError, match=REFUSED[name]):
        hepboost.load(folder / f"{name}.xml")


def events_on_cuts(file, count=400):
    """Values at the file's own cuts, and between them."""
    rng = np.random.default_rng(0)
    nodes = [(int(node.get("IVar")), float(node.get("Cut"))) for node in file.iter("Node") if len(node)]
    columns = []
    for index, variable in enumerate(file.findall("Variables/Variable")):
        cuts = [cut for feature, cut in nodes if feature == index] or [float(variable.get("Min"))]
        columns.append(rng.choice(cuts, count) * rng.choice([1, 1, 0.9, 1.1], count))
    return np.column_stack(columns).astype(np.float32)


def real_file(data_dir, name):
    return data_dir / "tmva" / f"{name}.weights.xml.gz"


@pytest.mark.root
def test_real_files(data_dir, tmp_path):
    for name in REAL_FILES:
        text = gzip.decompress(real_file(data_dir, name).read_bytes())
        (tmp_path / f"{name}.xml").write_bytes(text)
        np.save(tmp_path / f"{name}.npy", events_on_cuts(ET.fromstring(text)))
    run_stock("read", tmp_path)
    for name in REAL_FILES:
        assert_matches_reader(hepboost.load(real_file(data_dir, name)), tmp_path, name)


def test_a_file_too_old_for_stock_tmva(data_dir):
    path = real_file(data_dir, "cms-conversion-ada-root522")
    file = ET.fromstring(gzip.decompress(path.read_bytes()))
    X = events_on_cuts(file, 40)

    def vote(node, event):
        while node.get("nType") == "0":
            right = (event[int(node.get("IVar"))] >= np.float32(node.get("Cut"))) == (node.get("cType") == "1")
            node = node.find(f"Node[@pos='{'r' if right else 'l'}']")
        return int(node.get("nType"))

    trees = file.findall("Weights/BinaryTree")
    weights = [float(tree.get("boostWeight")) for tree in trees]
    expected = [np.average([vote(tree[0], event) for tree in trees], weights=weights) for event in X]
    np.testing.assert_allclose(hepboost.load(path).tmva_response(X), expected, atol=1e-6)


def test_columns_are_matched_by_name_and_spectators_are_not_needed(data_dir):
    model = hepboost.load(real_file(data_dir, "cms-pileupjet-spectators-ada-root624"))
    table = pd.DataFrame(np.random.default_rng(0).random((50, 15)), columns=model.feature_names_in_)
    np.testing.assert_array_equal(model.tmva_response(table.iloc[:, ::-1]), model.tmva_response(table.to_numpy()))
    with pytest.raises(ValueError, match="nvtx"):
        model.tmva_response(table.drop(columns="nvtx"))


def test_a_multiclass_file_predicts_its_class_names(data_dir):
    model = hepboost.load(real_file(data_dir, "vbf-multiclass-grad-root610"))
    X = np.random.default_rng(0).exponential(50, (30, 16))
    assert list(model.classes_) == ["VBF", "TT", "GG", "WW"]
    np.testing.assert_array_equal(model.predict(X), model.classes_[model.model_.score(X, Output.raw).argmax(axis=1)])


@pytest.mark.parametrize(("kind", "cause"), [("committee", "uBoost"), ("exponential", "reweighter"), ("folds", "fold")])
def test_what_tmva_cannot_hold_is_not_exported(tmp_path, kind, cause):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=cause):
        Predictor(random_model(kind, rng, names(2), random_cuts(rng))).to_tmva(tmp_path / "weights.xml")
    assert not list(tmp_path.iterdir())
