import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import hepboost
from hepboost import BDTClassifier, BDTRegressor, BinnedFeatures, Folded, SABDTClassifier, Sample, Variation, fold_of
from hepboost.reweight import FoldingReweighter, GBReweighter


class Witness(BaseEstimator):
    """Remembers what it was trained on."""

    def fit(self, X, y, sample_weight=None, variations=None, event_id=None):
        self.nominal_, self.variations_ = Sample(X, y, sample_weight, event_id), variations
        return self


@pytest.fixture(scope="module")
def folded(events):
    return Folded(BDTClassifier(n_estimators=10), 3).fit(events.X, events.y, events.w, event_id=events.event_id)


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (BDTClassifier(n_estimators=5), "decision_function"),
        (BDTClassifier(n_estimators=5), "predict_proba"),
        (BDTClassifier(n_estimators=5), "predict"),
        (BDTRegressor(n_estimators=5), "predict"),
        (RidgeClassifier(solver="svd"), "decision_function"),
    ],
)
def test_each_event_is_scored_by_the_model_that_never_saw_it(events, estimator, method):
    folded = Folded(estimator, 3, seed=5).fit(events.X, events.y, event_id=events.event_id)
    scores = getattr(folded, method)(events.X, event_id=events.event_id)
    for fold in range(3):
        held_out = fold_of(events.event_id, 3, 5) == fold
        member = clone(estimator).fit(events.X[~held_out], events.y[~held_out])
        np.testing.assert_allclose(scores[held_out], getattr(member, method)(events.X[held_out]), atol=1e-5)


def test_the_last_step_of_a_pipeline_gets_the_weights(events, folded):
    pipeline = make_pipeline(FunctionTransformer(), make_pipeline(BDTClassifier(n_estimators=10)))
    piped = Folded(pipeline, 3).fit(events.X, events.y, events.w, event_id=events.event_id)
    scores = [model.decision_function(events.X, event_id=events.event_id) for model in (piped, folded)]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("folds_target", [False, True])
def test_each_event_is_reweighted_by_the_model_that_never_saw_it(events, test_events, folds_target):
    reweighter, target = GBReweighter(n_estimators=5), test_events.shifted("JES", 0.1)
    ids = {"event_id": events.event_id, "target_event_id": target.event_id if folds_target else None}
    folded = Folded(reweighter, 2).fit(events.X, target.X, original_weight=events.w, target_weight=target.w, **ids)
    held_out = fold_of(events.event_id, 2) == 1
    seen = (fold_of(target.event_id, 2) != 1) | (not folds_target)
    member = clone(reweighter).fit(events.X[~held_out], target.X[seen], events.w[~held_out], target.w[seen])
    np.testing.assert_allclose(
        folded.predict_weights(events.X, events.w, event_id=events.event_id)[held_out],
        member.predict_weights(events.X[held_out], events.w[held_out]),
    )


def test_events_keep_their_folds_when_shuffled_or_split(events, folded):
    scores = folded.decision_function(events.X, event_id=events.event_id)
    reversed_fit = clone(folded).fit(events.X[::-1], events.y[::-1], events.w[::-1], event_id=events.event_id[::-1])
    np.testing.assert_allclose(reversed_fit.decision_function(events.X, event_id=events.event_id), scores, atol=1e-4)
    np.testing.assert_array_equal(folded.decision_function(events.X[7:8], event_id=events.event_id[7:8]), scores[7:8])


@pytest.mark.parametrize(("start", "step"), [(0, 2), (0, 1 << 32), (2**24, 1), (2**53, 1), (2**63 + 1, 4)])
def test_patterns_of_ids_fill_the_folds_evenly(start, step):
    ids = np.uint64(start) + np.uint64(step) * np.arange(4000, dtype=np.uint64)
    assert np.abs(np.bincount(fold_of(ids, 4), minlength=4) - 1000).max() < 120


def test_varied_copies_stay_in_their_events_fold(events):
    ids = events.event_id
    gained = Sample(events.X, events.y, events.w, ids + 1000)
    variations = [Variation("weight", up_weight=ids.astype(float)), Variation("sample", gained)]
    folded = Folded(Witness(), 3).fit(events.X, events.y, events.w, variations, event_id=ids)
    for fold, witness in enumerate(folded.estimators_):
        by_weight, by_sample = (variation.apply(witness.nominal_)[0] for variation in witness.variations_)
        np.testing.assert_array_equal(by_weight.weights, ids[fold_of(ids, 3) != fold])
        np.testing.assert_array_equal(by_sample.event_id, gained.ids[fold_of(gained.ids, 3) != fold])
        matched = by_sample.nominal_rows >= 0
        np.testing.assert_array_equal(
            witness.nominal_.ids[by_sample.nominal_rows[matched]], by_sample.event_id[matched]
        )


def test_folds_are_tuned_for_the_yields_of_the_whole_sample(events):
    folded = Folded(SABDTClassifier(n_estimators=2), 2).fit(events.X, events.y, events.w, event_id=events.event_id)
    assert folded.estimators_[0].expected_yields == pytest.approx({"signal": 100, "background": 4000})
    assert folded.estimator.expected_yields is None


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_parallel_folds_give_the_same_model(events, folded, backend):
    with joblib.parallel_config(backend, n_jobs=2):
        parallel = clone(folded).fit(events.X, events.y, events.w, event_id=events.event_id)
    assert parallel.model_.to_json() == folded.model_.to_json()


def test_pickle_and_file_keep_the_folds(events, folded, tmp_path):
    folded.save(tmp_path / "folded.json")
    expected = folded.predict_proba(events.X, event_id=events.event_id)
    for copy in (pickle.loads(pickle.dumps(folded)), hepboost.load(tmp_path / "folded.json")):
        np.testing.assert_array_equal(copy.predict_proba(events.X.iloc[:, ::-1], event_id=events.event_id), expected)


def test_binned_features_are_folded(events):
    binned = BinnedFeatures.reserve(events.X, len(events))
    binned.append(events.X)
    estimator = SABDTClassifier(n_estimators=10, lambda_cut=0.05, lambda_boost=0)
    folded = Folded(estimator, 2).fit(
        binned, events.y, events.w, [events.variation("JES", 0.1)], event_id=events.event_id
    )
    assert np.mean(folded.predict(events.X, event_id=events.event_id) == events.y) > 0.75


@pytest.mark.parametrize("inner", [Folded(BDTClassifier()), FoldingReweighter(GBReweighter())])
def test_folds_of_folds_are_refused(events, inner):
    with pytest.raises(TypeError, match="folds of its own"):
        Folded(inner).fit(events.X, events.y, event_id=events.event_id)


def test_a_foreign_estimator_cannot_be_saved(events, tmp_path):
    folded = Folded(RidgeClassifier(solver="svd"), 2).fit(events.X, events.y, event_id=events.event_id)
    assert not hasattr(folded, "predict_proba")
    with pytest.raises(TypeError, match="RidgeClassifier has no hepboost model"):
        folded.save(tmp_path / "folded.json")


@pytest.mark.parametrize(
    ("n_folds", "arguments", "message"),
    [
        (1, lambda e: {"event_id": e.event_id}, "n_folds"),
        (2, lambda e: {"event_id": e.event_id * 0}, "one fold"),
        (2, lambda e: {"event_id": e.event_id[1:]}, "each of 4000 events"),
        (2, lambda e: {"event_id": e.event_id, "variations": [Variation("v", e.X)]}, "takes no variations"),
    ],
)
def test_bad_input(events, n_folds, arguments, message):
    with pytest.raises(ValueError, match=message):
        Folded(BDTClassifier(), n_folds).fit(events.X, events.y, **arguments(events))
