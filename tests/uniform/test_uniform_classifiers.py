"""What all three classifiers promise about their input and their files."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

import hepboost
from hepboost.uniform import FlatnessClassifier, make_flight_time_events, uBoostBDT, uBoostClassifier

X, Y = make_flight_time_events(3000)
X_TEST, Y_TEST = make_flight_time_events(6000, seed=1)
W = np.random.default_rng(0).lognormal(0, 0.5, len(Y))
CLASSIFIERS = {
    "flatness": FlatnessClassifier(["flight_time"], 1, strength=5, n_estimators=40),
    "uBoostBDT": uBoostBDT(["flight_time"], 1, n_estimators=20),
    "uBoost": uBoostClassifier(["flight_time"], 1, n_estimators=15, efficiency_steps=5),
}


@pytest.fixture(params=CLASSIFIERS)
def model(request):
    return clone(CLASSIFIERS[request.param])


def scores(model, X=X, y=Y, w=W, test=X_TEST):
    return clone(model).fit(X, y, w).decision_function(test)


def auc(*arguments, **options):
    return roc_auc_score(Y_TEST, scores(*arguments, **options))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_the_weights_does_not_matter(model, scale):
    np.testing.assert_allclose(scores(model, w=W * scale), scores(model), atol=1e-5)


def test_classes_are_balanced(model):
    # Rounding in the weights may change a split. Without balancing, the scores would fall by 8.
    assert np.abs(scores(model, w=W * np.where(Y, 2.0**-12, 1)) - scores(model)).mean() < 0.05


@pytest.mark.parametrize("regions", [{}, {"n_neighbors": 50}])
def test_threads_do_not_change_the_model(model, regions):
    many, labels = make_flight_time_events(40_000)
    model.set_params(uniform_label=[0, 1], n_estimators=6, subsample=0.7, **regions)
    one, two = (scores(model.set_params(n_jobs=threads), many, labels, None) for threads in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_negative_weights_subtract(model):
    # As with sWeights: the signal holds a fake component, which only negative events take out again.
    true, y = make_flight_time_events(12_000, seed=2)
    fake = true[y == 0].iloc[:4000]
    table = true.iloc[np.concatenate([np.arange(len(y)), fake.index])]
    w = np.concatenate([np.ones(len(y)), np.tile([1, -1], 2000)])
    labels = np.concatenate([y, np.ones(4000, int)])
    clean, subtracted = scores(model, true, y, None), scores(model, table, labels, w)
    added = scores(model, table, labels, np.abs(w))
    assert roc_auc_score(Y_TEST, subtracted) > roc_auc_score(Y_TEST, clean) - 0.025
    assert np.std(subtracted - clean) < np.std(added - clean)


def test_a_long_fit_with_negative_weights_stays_sane(model):
    w = np.random.default_rng(0).choice([1, -1], len(Y), p=[0.8, 0.2])
    assert auc(model.set_params(n_estimators=300), w=w) > 0.78
    assert all(len(forest) == 300 for forest in model.fit(X, Y, w).model_.forests)


@pytest.mark.parametrize("absent", [-999, np.nan])
def test_absent_values_and_outliers_cost_nothing(model, absent):
    def spoilt(table, value):
        table = table.copy()
        table.loc[table.index[:3], ["flight_time", "pt"]] = 1e9 if value != -1 else 100
        table.loc[table.index[3::10], ["flight_time", "vertex_chi2"]] = value
        return table

    tame = auc(model, spoilt(X, -1), test=spoilt(X_TEST, -1))
    assert auc(model, spoilt(X, absent), test=spoilt(X_TEST, absent)) > tame - 0.01


def test_columns_are_matched_by_name_and_the_uniform_ones_are_not_needed(model):
    expected = model.fit(X, Y).decision_function(X_TEST)
    np.testing.assert_array_equal(model.decision_function(X_TEST.iloc[:, :0:-1]), expected)
    with pytest.raises(ValueError, match="'isolation'"):
        model.decision_function(X_TEST.drop(columns="isolation"))
    model.set_params(train_features=["pt", "flight_time"]).fit(X, Y)
    with pytest.raises(ValueError, match="'flight_time'"):
        model.decision_function(X_TEST.drop(columns="flight_time"))


def test_arrays_score_with_all_columns_or_the_trained_ones(model):
    expected = scores(model)
    model.set_params(uniform_features=[0]).fit(np.asfortranarray(X), Y, W)
    for table in (X_TEST.to_numpy(), X_TEST.to_numpy()[:, 1:]):
        np.testing.assert_array_equal(model.decision_function(table), expected)


def test_labels_may_be_words(model):
    expected = scores(model)
    model.set_params(uniform_label="signal").fit(X, np.where(Y, "signal", "background"), W)
    np.testing.assert_array_equal(model.predict(X_TEST), np.where(expected > 0, "signal", "background"))
    np.testing.assert_array_equal(model.predict_proba(X_TEST)[:, 1] > 0.5, expected > 0)


def test_a_constant_feature_is_never_used(model):
    model.fit(X.assign(constant=1.0), Y)
    assert model.feature_importances_[-1] == 0
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_a_constant_uniform_variable_changes_nothing(model):
    plain = {"strength": 0} if isinstance(model, FlatnessClassifier) else {"uniforming_rate": 0}
    np.testing.assert_allclose(auc(model, X.assign(flight_time=1)), auc(model.set_params(**plain)), atol=0.003)


def test_saved_and_pickled_models_score_the_same(model, tmp_path):
    model.set_params(n_bins=np.array([0, 0.5, 1, 2, 20])).fit(X, Y).save(tmp_path / "model.json")
    for copy in (hepboost.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model)
        for table in (X_TEST, X_TEST.to_numpy()):
            np.testing.assert_array_equal(copy.predict_proba(table), model.predict_proba(X_TEST))


def test_sums_of_trees_export_to_tmva(model, tmp_path):
    model.fit(X, Y)
    if isinstance(model, uBoostClassifier):
        with pytest.raises(ValueError, match="uBoost"):
            model.to_tmva(tmp_path / "model.xml")
        assert not list(tmp_path.iterdir())
    else:
        model.to_tmva(tmp_path / "model.xml")
        response = hepboost.load(tmp_path / "model.xml").tmva_response(X_TEST.drop(columns="flight_time"))
        np.testing.assert_allclose(response, 2 * model.predict_proba(X_TEST)[:, 1] - 1, atol=1e-5)


def test_each_event_is_scored_by_its_own_fold(model):
    ids = 2 * np.arange(len(Y)) + 2**55
    folded = hepboost.Folded(model, 2).fit(X, Y, W, event_id=ids)
    first = hepboost.fold_of(ids, 2) == 0
    expected = scores(model, X[~first], Y[~first], W[~first], X[first])
    np.testing.assert_array_equal(folded.decision_function(X.iloc[:, 1:], event_id=ids)[first], expected)


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"uniform_features": ["flight_tmie"]}, {}, "Did you mean 'flight_time'"),
        ({"uniform_features": []}, {}, "at least one column"),
        ({"uniform_features": list(X)}, {}, "no feature to train on"),
        ({"train_features": ["pt", "pt"]}, {}, "only once"),
        ({"train_features": ["isolaton"]}, {}, "Did you mean 'isolation'"),
        ({"uniform_label": 2}, {}, "unknown uniform_label: 2"),
        ({"uniform_label": []}, {}, "one or both"),
        ({"n_bins": 0}, {}, "n_bins"),
        ({"n_neighbors": 10**6}, {}, "below the 1500 events"),
        ({"n_estimators": 0}, {}, "n_estimators"),
        ({}, {"y": np.ones_like(Y)}, "one class only"),
        ({}, {"X": X[:1], "y": Y[:1]}, "1 event"),
        ({}, {"sample_weight": np.where(np.arange(len(Y)) < 3, np.nan, 1)}, "NaN or infinite for 3 events"),
        ({}, {"sample_weight": 1 - 2 * Y}, r"class 1 \(1500 events\) sum to -1500"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_unfitted(model, settings, data, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(**{"X": X, "y": Y} | data)
    with pytest.raises(NotFittedError):
        model.predict(X)
