"""What must not change a model: threads, the instruction set, the order of rows and the scale of weights."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest

from hepboost import BDTClassifier, SABDTClassifier, StableBDTClassifier
from hepboost.datasets import make_events

MODELS = {
    "gradient": lambda: BDTClassifier(max_depth=6, max_bins=256),
    "deep": lambda: BDTClassifier(max_depth=11, min_samples_leaf=2),
    "sampled": lambda: BDTClassifier(split_sample=4000, subsample=0.7, max_features=0.5),
    "sabdt": lambda: SABDTClassifier(lambda_cut=0.1, lambda_boost=100),
    "bagged sabdt": lambda: SABDTClassifier(subsample=0.5, bootstrap=True),
    "stable": lambda: StableBDTClassifier(yield_strength=0.3, pair_strength=10, split_sample=0, max_features=1.0),
    "tuned stable": StableBDTClassifier,
}


def scores(name, threads=2, rows=slice(None), scale=1.0):
    events = make_events(30_000)
    part = events.take(np.arange(30_000)[rows])
    variations = [part.variation("JES", 0.05)]
    model = MODELS[name]().set_params(n_estimators=8, n_jobs=threads)
    extra = {} if isinstance(model, BDTClassifier) else {"variations": variations}
    return model.fit(part.X, part.y, part.w * scale, **extra).decision_function(events.X)


def digest():
    return hashlib.sha256(np.concatenate([scores(name) for name in MODELS])).hexdigest()


@pytest.mark.parametrize("name", MODELS)
def test_threads_change_no_bit(name):
    alone = scores(name, 1)
    for threads in (2, 5):
        np.testing.assert_array_equal(scores(name, threads), alone)


def test_instruction_sets_change_no_bit():
    script = "from engine.test_reproducibility import digest; print(digest())"
    expected = digest()
    for name in ("baseline", "avx2"):
        environment = os.environ | {"HEPBOOST_SIMD": name, "PYTHONPATH": os.pathsep.join(sys.path)}
        assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == expected


@pytest.mark.parametrize("name", ["gradient", "sabdt", "stable"])
def test_row_order_and_the_scale_of_weights_do_not_matter(name):
    expected = scores(name)
    np.testing.assert_allclose(scores(name, rows=np.random.default_rng(0).permutation(30_000)), expected, atol=1e-5)
    for scale in (1e-6, 1e6):
        np.testing.assert_allclose(scores(name, scale=scale), expected, atol=1e-5)
