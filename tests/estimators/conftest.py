import numpy as np
import pytest

import hepboost
from hepboost.datasets import make_events


@pytest.fixture(scope="session")
def events():
    return make_events(4000, seed=1)


@pytest.fixture(scope="session")
def test_events():
    return make_events(6000, seed=2)


@pytest.fixture(
    params=["log_loss", "exponential", "tmva_grad", "adaboost", "real_adaboost", "regression", "saBDT", "StableBDT"]
)
def fit(request):
    """Fits one method, and returns its scoring function. The penalised methods get a variation of the first column."""

    def fit(X, y, weights=None, **settings):
        settings = {"n_estimators": 25, **settings}
        if request.param == "regression":
            return hepboost.BDTRegressor(**settings).fit(X, y, weights).predict
        if request.param == "saBDT":
            model = hepboost.SABDTClassifier(lambda_cut=0.02, lambda_boost=100, **settings)
        elif request.param == "StableBDT":
            model = hepboost.StableBDTClassifier(yield_strength=0.3, pair_strength=1, **settings)
        else:
            return hepboost.BDTClassifier(loss=request.param, **settings).fit(X, y, weights).decision_function
        first = np.asarray(X, np.float32)[:, 0]
        scale = hepboost.Variation("scale", {0: first * np.float32(1.02)}, {0: first * np.float32(0.98)})
        return model.fit(X, y, weights, [scale]).decision_function

    return fit
