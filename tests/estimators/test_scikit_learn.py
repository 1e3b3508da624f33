import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from hepboost import BDTClassifier, BDTRegressor, SABDTClassifier, Sample, StableBDTClassifier, VariationSet

ESTIMATORS = [
    BDTClassifier(n_estimators=30),
    BDTClassifier(n_estimators=30, loss="exponential"),
    BDTClassifier(n_estimators=30, loss="adaboost"),
    BDTRegressor(n_estimators=50),
    SABDTClassifier(n_estimators=30),
    StableBDTClassifier(n_estimators=30),
]


def expected_failures(estimator):
    if getattr(estimator, "loss", None) != "exponential":
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": "It asks for 1e-7, and the gradients are float32."}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures, xfail_strict=True)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline(events):
    pipeline = make_pipeline(StandardScaler(), BDTClassifier())
    search = GridSearchCV(pipeline, {"bdtclassifier__n_estimators": [1, 40]}, scoring="roc_auc", cv=2)
    search.fit(events.X, events.y)
    assert search.best_params_ == {"bdtclassifier__n_estimators": 40}


def test_cross_validation_splits_a_variation_set(events):
    model = SABDTClassifier(n_estimators=10, lambda_cut=0.1, lambda_boost=0)
    variations = VariationSet([events.variation("JES", 0.2)], Sample(events.X, events.y))
    folds = KFold(2, shuffle=True, random_state=0)
    result = cross_validate(
        model, events.X, events.y, cv=folds, params={"variations": variations}, return_estimator=True
    )

    rows, _ = next(folds.split(events.X))
    part = events.take(rows)
    expected = clone(model).fit(part.X, part.y, variations=[part.variation("JES", 0.2)])
    np.testing.assert_array_equal(result["estimator"][0].predict_proba(events.X), expected.predict_proba(events.X))


def test_grid_search_refits_with_a_variation_set(events):
    jes = events.variation("JES", 0.2)
    search = GridSearchCV(SABDTClassifier(n_estimators=10, lambda_boost=0), {"lambda_cut": [0.1, 1]}, cv=2)
    search.fit(events.X, events.y, variations=VariationSet([jes], Sample(events.X, events.y)))
    expected = clone(search.best_estimator_).fit(events.X, events.y, variations=[jes])
    np.testing.assert_array_equal(search.predict_proba(events.X), expected.predict_proba(events.X))


def test_a_list_of_variations_in_a_cross_validation_points_to_the_remedy(events):
    params = {"variations": [events.variation("JES", 0.2)]}
    with pytest.raises(ValueError, match="VariationSet"):
        cross_validate(SABDTClassifier(), events.X, events.y, params=params, error_score="raise")


def test_a_refit_forgets_the_names(events):
    model = BDTClassifier(n_estimators=2).fit(events.X, events.y)
    assert list(model.feature_names_in_) == list(events.X)
    assert not hasattr(model.fit(events.X.to_numpy(), events.y), "feature_names_in_")
