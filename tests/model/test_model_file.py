import gzip
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import hepboost
from hepboost._core import Model
from hepboost.model import NotSaved, Predictor, read_model
from model.forests import KINDS, random_cuts, random_events, random_model

FIXTURES = Path(__file__).parent / "version_1"
EXPECTED = json.loads((FIXTURES / "expected.txt").read_text())


def sample(events=600):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(events, 3)), columns=["pt", 'a<b "c"', "η"])
    return X, np.where(X.pt + rng.normal(size=events) > 0, "signal", "background")


@given(
    kind=st.sampled_from(KINDS),
    seed=st.integers(0, 2**32),
    features=st.lists(st.text(), min_size=1, max_size=4, unique=True),
)
def test_text_and_pickle_keep_every_bit(kind, seed, features):
    rng = np.random.default_rng(seed)
    cuts = np.concatenate([random_cuts(rng, 5), rng.integers(0x7F800000, size=9, dtype=np.uint32).view(np.float32)])
    model, X = random_model(kind, rng, features, cuts), random_events(rng, 200, len(features), cuts)
    ids = np.arange(200, dtype=np.uint64)
    for copy in (Model.from_json(model.to_json()), pickle.loads(pickle.dumps(model))):
        assert copy.features == features
        np.testing.assert_array_equal(copy.score(X, event_ids=ids), model.score(X, event_ids=ids))


@pytest.mark.parametrize("name", EXPECTED["predictions"])
def test_files_of_version_1_keep_their_scores(name):
    X, ids = np.array(EXPECTED["events"], np.float32), np.array(EXPECTED["event_ids"], np.uint64)
    loaded = hepboost.load(FIXTURES / name)
    scores = loaded.model_.score(X, event_ids=ids)
    np.testing.assert_allclose(scores, EXPECTED["predictions"][name], rtol=1e-6, atol=1e-6)
    if isinstance(loaded, Predictor):
        return
    table, keywords = pd.DataFrame(X, columns=list("abc")), {"event_id": ids} if loaded.model_.needs_event_id else {}
    method = {"score": "predict_proba", "value": "predict", "multiplier": "predict_multipliers"}[loaded.model_.quantity]
    predictions = getattr(loaded, method)(table, **keywords)
    np.testing.assert_array_equal(predictions.reshape(len(X), -1)[:, -1], scores)


def test_a_name_in_gz_gives_a_gzipped_file(tmp_path):
    X, y = sample()
    saved = hepboost.BDTClassifier(n_estimators=3).fit(X, y)
    saved.save(tmp_path / "model.json.gz")
    assert json.loads(gzip.decompress((tmp_path / "model.json.gz").read_bytes()))["model"]["features"] == list(X)
    np.testing.assert_array_equal(hepboost.load(tmp_path / "model.json.gz").predict(X), saved.predict(X))


def test_a_folded_estimator_holds_its_trees_once(tmp_path):
    X, y = sample()
    ids = np.arange(len(y)) + 2**60
    saved = hepboost.Folded(hepboost.BDTClassifier(n_estimators=5), 3).fit(X, y, event_id=ids)
    saved.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").read_text().count('"trees"') == 3
    loaded = hepboost.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_proba(X, event_id=ids), saved.predict_proba(X, event_id=ids))
    np.testing.assert_array_equal(loaded.estimators_[2].predict_proba(X), saved.estimators_[2].predict_proba(X))


def test_a_users_class_and_objects_are_not_in_the_file(tmp_path):
    class Mine(hepboost.BDTRegressor):
        pass

    X, _ = sample()
    saved = Mine(n_estimators=3).fit(X, X.pt)
    saved.loss, saved.notes_ = Ridge(), {"scan": pd.DataFrame({"a": [1.5, np.nan]}), 3: (np.inf, None)}
    saved.save(tmp_path / "model.json")
    loaded = hepboost.load(tmp_path / "model.json")
    assert type(loaded) is hepboost.BDTRegressor
    assert loaded.loss == NotSaved("Ridge")
    assert loaded.notes_[3] == (np.inf, None)
    pd.testing.assert_frame_equal(loaded.notes_["scan"], saved.notes_["scan"])
    np.testing.assert_array_equal(loaded.predict(X), saved.predict(X))


def test_editors_do_not_change_the_model(tmp_path):
    original = FIXTURES / "logistic.json"
    text = json.dumps(json.loads(original.read_text()), indent=2, sort_keys=True)
    (tmp_path / "model.json").write_text(f"\n{text}\n", encoding="utf-8-sig", newline="\r\n")
    assert read_model(tmp_path / "model.json").to_json() == read_model(original).to_json()


def test_an_unfitted_estimator_is_not_saved(tmp_path):
    with pytest.raises(NotFittedError):
        hepboost.BDTClassifier().save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["save", "to_tmva", "to_onnx"])
def test_a_failed_write_leaves_the_old_file(tmp_path, method):
    path = tmp_path / "model"
    path.write_text("old")
    code = f"""
import resource, sys, onnx
from hepboost.model import Predictor, read_model
model = Predictor(read_model(sys.argv[1]))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
model.{method}(sys.argv[2])"""
    run = subprocess.run([sys.executable, "-c", code, FIXTURES / "logistic.json", path], capture_output=True, text=True)
    assert "File too large" in run.stderr
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_model_without_an_estimator_loads_as_a_predictor(tmp_path):
    model = read_model(FIXTURES / "logistic.json")
    (tmp_path / "bare.gz").write_bytes(gzip.compress(Model.from_folds([model, model]).to_json()))
    loaded = hepboost.load(tmp_path / "bare.gz")
    X = np.array(EXPECTED["events"])
    assert isinstance(loaded, Predictor)
    np.testing.assert_array_equal(loaded.predict_proba(X, event_id=range(len(X)))[:, 1], model.score(X))
