"""Work that joblib sends to a Dask cluster gives the local results."""

import os

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream

from hepboost import Folded, SABDTClassifier, StableBDTClassifier, study
from hepboost.datasets import make_events
from hepboost.reweight import BootstrapReweighter, GBReweighter

EVENTS = make_events(3000)
TRAINING = EVENTS.X, EVENTS.y, EVENTS.w, [EVENTS.variation("JES", 0.1)]


@pytest.fixture(scope="module")
def client():
    settings = {"processes": True, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
        yield client


def folds():
    model = Folded(StableBDTClassifier(n_estimators=10, yield_strength=0.3, pair_strength=1), 3, n_jobs=-1)
    return model.fit(*TRAINING, event_id=EVENTS.event_id).decision_function(EVENTS.X, event_id=EVENTS.event_id)


def scan():
    estimator = SABDTClassifier(n_estimators=10, lambda_boost=0)
    return study.scan(estimator, {"lambda_cut": [0, 0.3]}, *TRAINING, n_folds=2, n_draws=4, n_jobs=-1).table


def bootstrap():
    from hepboost.significance import evaluate

    results = {name: evaluate(lambda X, name=name: X[name], *TRAINING) for name in ("met", "lep1_pt")}
    return study.bootstrap(results, n_draws=10, n_jobs=-1).draws


def replicas():
    X = EVENTS.X[["met", "lep1_pt"]].clip(20, 60)
    reweighter = BootstrapReweighter(GBReweighter(n_estimators=5), 3, n_jobs=-1).fit(X[EVENTS.y == 0], X[EVENTS.y == 1])
    return np.transpose([replica.predict_multipliers(X) for replica in reweighter.replicas_])


@pytest.mark.parametrize("job", [folds, scan, bootstrap, replicas])
def test_a_cluster_gives_the_local_result(client, job):
    with joblib.parallel_config(backend="sequential"):
        local = job()
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as tasks:
        remote = job()
    assert tasks.data
    pd.testing.assert_frame_equal(pd.DataFrame(remote), pd.DataFrame(local), check_exact=True)
