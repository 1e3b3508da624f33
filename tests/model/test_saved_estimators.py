"""Every public estimator comes back whole from a file, a pickle and a clone."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

import hepboost
from hepboost import Folded, Variation, reweight, uniform
from hepboost._core import Model

FIXTURES = Path(__file__).parent / "version_1"

rng = np.random.default_rng(0)
X, TARGET = (pd.DataFrame(rng.normal(mean, size=(600, 3)), columns=list("abc")) for mean in (0, 0.3))
Y, W, IDS = np.where(X.a + rng.normal(size=600) > 0, "s", "b"), rng.uniform(0.5, 2, 600), np.arange(600) + 2**60

SMALL = {"n_estimators": np.int64(3), "max_depth": 2}
FLAT = {"uniform_features": ["c"], "uniform_label": "b", "train_features": ("a", "b", "c"), "n_bins": 3, **SMALL}
GRADIENT = reweight.GBReweighter(min_samples_leaf=50, gb_args={"subsample": 0.5}, **SMALL)
SINGLE = [
    hepboost.BDTClassifier(early_stopping_rounds=2, **SMALL),
    hepboost.BDTRegressor(**SMALL),
    hepboost.SABDTClassifier(expected_yields={"signal": 20.0}, **SMALL),
    hepboost.StableBDTClassifier(**SMALL),
    uniform.FlatnessClassifier(tolerance=1.0, yield_strength=0.3, pair_strength=1, **FLAT),
    uniform.uBoostBDT(**FLAT),
    uniform.uBoostClassifier(efficiency_steps=2, **FLAT),
    reweight.BinsReweighter(n_bins=2, n_neighs=0),
    reweight.BootstrapReweighter(GRADIENT, 2, random_state=2**64 - 1),
    reweight.ClassifierReweighter(hepboost.BDTClassifier(**SMALL)),
    reweight.Reweighter(),
    GRADIENT,
]
FOLDED = [*(Folded(estimator, 2, seed=2**64 - 1) for estimator in SINGLE), reweight.FoldingReweighter(GRADIENT)]


def label(estimator):
    return type(estimator).__name__ + (f"-{label(estimator.estimator)}" if isinstance(estimator, Folded) else "")


def fit(estimator):
    inner = getattr(estimator, "estimator", estimator)
    keywords = {"event_id": IDS} if has_fit_parameter(estimator, "event_id") else {}
    if hasattr(inner, "predict_multipliers"):
        return estimator.fit(X, TARGET, original_weight=W, **keywords)
    if has_fit_parameter(inner, "variations"):
        keywords["variations"] = Variation("shift", {"a": X.a + 0.1})
    return estimator.fit(X, X.a if isinstance(inner, hepboost.BDTRegressor) else Y, W, **keywords)


def outputs(estimator):
    keywords = {"event_id": IDS} if estimator.model_.needs_event_id else {}
    methods = ("predict", "predict_proba", "decision_function", "predict_weights", "predict_replicas")
    return {name: getattr(estimator, name)(X.iloc[:, ::-1], **keywords) for name in methods if hasattr(estimator, name)}


def state(value):
    """Everything in a value, with its types, in a form that == compares."""
    match value:
        case Model():
            return value.to_json("{}")
        case BaseEstimator():
            return type(value), state(value.get_params(deep=False) | vars(value))
        case dict():
            return {key: state(item) for key, item in value.items()}
        case list() | tuple():
            return type(value), [state(item) for item in value]
        case np.ndarray():
            return value.dtype, value.shape, value.tolist()
    return value


def reloaded(estimator, tmp_path):
    estimator.save(tmp_path / "model.json")
    return hepboost.load(tmp_path / "model.json")


@pytest.mark.parametrize("estimator", [*SINGLE, *FOLDED], ids=label)
def test_an_estimator_comes_back_whole(estimator, tmp_path):
    fitted = fit(clone(estimator))
    loaded = reloaded(fitted, tmp_path)
    for copy in (loaded, reloaded(loaded, tmp_path), pickle.loads(pickle.dumps(fitted)), fit(clone(loaded))):
        assert state(copy) == state(fitted)
        np.testing.assert_equal(outputs(copy), outputs(fitted))


def test_each_public_estimator_is_tested_here_and_has_a_file_of_version_1():
    public = [getattr(module, name) for module in (hepboost, reweight, uniform) for name in module.__all__]
    estimators = {cls for cls in public if isinstance(cls, type) and issubclass(cls, BaseEstimator)}
    assert estimators == set(map(type, [*SINGLE, *FOLDED]))
    assert estimators <= {type(hepboost.load(path)) for path in FIXTURES.glob("*.json")}


@pytest.mark.parametrize("dtype", [bytes, object])
def test_labels_may_be_bytes(tmp_path, dtype):
    fitted = hepboost.BDTClassifier(**SMALL).fit(X, np.where(Y == "s", b"\xff", b"b").astype(dtype))
    np.testing.assert_array_equal(reloaded(fitted, tmp_path).predict(X), fitted.predict(X), strict=True)


@pytest.mark.parametrize("columns", [X.columns[:2], range(2)])
def test_any_sequence_of_columns_is_kept(tmp_path, columns):
    fitted = uniform.uBoostBDT(["c"], "b", columns, **SMALL).fit(X, Y)
    assert reloaded(fitted, tmp_path).train_features == list(columns)


@pytest.mark.parametrize("folded", [False, True])
def test_the_tmva_response_takes_the_columns_that_scoring_takes(folded):
    estimator, keywords = uniform.uBoostBDT([2], "b", [1, 2, 0], **SMALL), {"event_id": IDS} if folded else {}
    fitted = (Folded(estimator, 2) if folded else estimator).fit(X.to_numpy(), Y, **keywords)
    expected = np.tanh(fitted.decision_function(X.to_numpy(), **keywords) / 2)
    np.testing.assert_allclose(fitted.tmva_response(X.to_numpy(), **keywords), expected, atol=1e-6)


def test_a_model_that_could_not_be_loaded_is_not_saved(tmp_path):
    fitted = hepboost.BDTClassifier(**SMALL).fit(X, Y)
    fitted.notes_ = json.loads("[" * 62 + "]" * 62)  # One level too deep, once it is inside the file.
    with pytest.raises(ValueError, match="64 levels"):
        fitted.save(tmp_path / "model.json")
