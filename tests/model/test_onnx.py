import json
from pathlib import Path

import numpy as np
import pytest

import hepboost
from hepboost._core import Forest, Link, Model
from hepboost.model import Predictor
from model.forests import KINDS, random_cuts, random_events, random_model

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

FIXTURES = Path(__file__).parent / "version_1"
FEATURES = ["a<b", 'say "hi"', "η"]


def assert_runtime_agrees(predictor, X, path):
    predictor.to_onnx(path)
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    assert json.loads(session.get_modelmeta().custom_metadata_map["features"]) == predictor.model_.features
    (scores,) = session.run(["prediction"], {"features": X})
    np.testing.assert_allclose(scores, predictor.model_.score(X), rtol=1e-5, atol=2e-6)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "folds"])
def test_onnxruntime_gives_our_predictions(tmp_path, kind):
    rng = np.random.default_rng(0)
    cuts = random_cuts(rng)
    model = random_model(kind, rng, FEATURES, cuts)
    assert_runtime_agrees(Predictor(model), random_events(rng, 2000, 3, cuts), tmp_path / "model.onnx")


def test_the_reference_runtime_takes_absent_values(tmp_path):
    predictor, X = hepboost.load(FIXTURES / "logistic.json"), np.float32([[np.nan, 1, 0], [1, np.nan, 0]])
    predictor.to_onnx(tmp_path / "model.onnx")
    evaluator = pytest.importorskip("onnx.reference").ReferenceEvaluator(str(tmp_path / "model.onnx"))
    np.testing.assert_allclose(evaluator.run(None, {"features": X})[0], predictor.model_.score(X), rtol=1e-5)


def test_a_forest_without_trees(tmp_path):
    model = Model.from_forest(["x"], Forest([], 0.5), Link.exponential)
    assert_runtime_agrees(Predictor(model), np.zeros((3, 1), np.float32), tmp_path / "model.onnx")


@pytest.mark.parametrize(
    "name", ["cms-pileupjet-spectators-ada-root624", "cms-muon-grad-root624", "vbf-multiclass-grad-root610"]
)
def test_tmva_files(data_dir, tmp_path, name):
    predictor = hepboost.load(data_dir / "tmva" / f"{name}.weights.xml.gz")
    X = np.random.default_rng(0).lognormal(0, 2, (200, predictor.n_features_in_)).astype(np.float32)
    assert_runtime_agrees(predictor, X, tmp_path / "model.onnx")


@pytest.mark.parametrize(("name", "cause"), [("folds", "fold"), ("median", "AdaBoostR2"), ("transforms", "transforms")])
def test_what_cannot_be_exported_is_named(tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        hepboost.load(FIXTURES / f"{name}.json").to_onnx(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
