"""The Factory and the estimators train the same model from the same settings."""

import numpy as np
import pandas as pd
import pytest

from hepboost import BDTClassifier, SABDTClassifier, StableBDTClassifier, Variation
from hepboost.variation import Sample
from tmva import jobs

pytestmark = pytest.mark.root

SIGNAL, BACKGROUND = jobs.events(True), jobs.events(False, 3000)
TRAINING, LABELS = jobs.halves(SIGNAL, BACKGROUND)
YIELDS = {"signal": SIGNAL.w.sum(), "background": BACKGROUND.w.sum()}
RAW_WEIGHTS = jobs.FIRST_HALF + ":NormMode=None"
TMVA_BETA = {"learning_rate": 0.5}
PENALISED = "NTrees=15:LambdaCut=0.3:LambdaBoost=100"


def scaled(table, factor):
    return table.assign(a=(table.a.astype(float) * factor).astype(np.float32))


def sabdt():
    return SABDTClassifier(n_estimators=15, **TMVA_BETA, lambda_cut=0.3, lambda_boost=100)


def assert_same(path, model, *variations, training=TRAINING, labels=LABELS):
    given = {"variations": variations} if variations else {}
    model.fit(training[jobs.FEATURES], labels, training.w, **given)
    np.testing.assert_allclose(jobs.scores(path, BACKGROUND), model.tmva_response(BACKGROUND[jobs.FEATURES]), atol=2e-5)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("", {"loss": "adaboost"}),
        ("BoostType=RealAdaBoost:nCuts=100", {"loss": "real_adaboost", "max_bins": 102}),
        ("BoostType=Grad:Shrinkage=0.2", {"loss": "tmva_grad", "learning_rate": 0.2}),
        (
            "UseBaggedBoost:BaggedSampleFraction=0.5:UseRandomisedTrees:UseNvars=2:!UsePoissonNvars:Seed=7",
            {"loss": "adaboost", "subsample": 0.5, "bootstrap": True, "max_features": 2, "random_state": 7},
        ),
        ("SplitSample=500:NThreads=2", {"loss": "adaboost", "split_sample": 500}),
    ],
)
def test_plain_methods(options, settings):
    path = jobs.train(jobs.loader(SIGNAL, BACKGROUND, split=RAW_WEIGHTS, plain=True), f"NTrees=15:{options}")
    assert_same(path, BDTClassifier(n_estimators=15, max_depth=3, **TMVA_BETA | settings))


@pytest.mark.parametrize(
    ("options", "model"),
    [
        (PENALISED, sabdt()),
        ("NTrees=15", SABDTClassifier(n_estimators=15, **TMVA_BETA, expected_yields=YIELDS)),
        (
            "BoostType=Stable:NTrees=15:YieldStrength=0.3:PairStrength=10",
            StableBDTClassifier(n_estimators=15, yield_strength=0.3, pair_strength=10),
        ),
        ("BoostType=Stable:NTrees=15", StableBDTClassifier(n_estimators=15, expected_yields=YIELDS)),
    ],
)
def test_varied_columns(options, model):
    data = jobs.loader(SIGNAL, BACKGROUND, split=RAW_WEIGHTS)
    data.AddVariationColumn("scale", "a", "a*1.1", "a*0.9")
    path = jobs.train(data, options)
    assert_same(path, model, Variation("scale", *(scaled(TRAINING, factor)[["a"]] for factor in (1.1, 0.9))))

    report = jobs.weights_node(path).attrib
    for name, value in model.tuning_.chosen.items():
        assert float(report[name.title().replace("_", "")]) == pytest.approx(value)
    aams = [float(candidate.rpartition("=")[2]) for candidate in report.get("Candidates", "").split()]
    assert aams == pytest.approx([candidate["aams"] for candidate in model.tuning_.candidates], rel=1e-3)


def test_a_penalty_changes_the_model():
    data = jobs.loader(SIGNAL, BACKGROUND)
    data.AddVariationColumn("scale", "a", "a*1.1", "a*0.9")
    assert jobs.forest(jobs.train(data, PENALISED)) != jobs.forest(
        jobs.train(data, "NTrees=15:LambdaCut=0:LambdaBoost=0")
    )


@pytest.mark.parametrize("norm_mode", ["None", "NumEvents", "EqualNumEvents"])
def test_varied_weights_keep_their_rate_under_any_normalisation(norm_mode):
    data = jobs.loader(SIGNAL, BACKGROUND, split=f"{jobs.FIRST_HALF}:NormMode={norm_mode}")
    data.AddVariationWeights("rate", "w*b/4", "", "Background")
    varied = Variation("rate", up_weight=TRAINING.w * TRAINING.b / 4, applies_to="background")
    assert_same(jobs.train(data, PENALISED), sabdt(), varied)


def test_an_independent_sample_is_scaled_to_the_training_share():
    other = scaled(jobs.events(False, 2500, seed=1), 1.1)
    data = jobs.loader(SIGNAL, BACKGROUND)
    data.AddIndependentVariationTrees("generator", "Background", (jobs.tree(other), 1.2))
    share = TRAINING.w[LABELS == 0].sum() / BACKGROUND.w.sum()
    sample = Sample(other[jobs.FEATURES], np.zeros(len(other), int), other.w * 1.2 * share)
    assert_same(jobs.train(data, PENALISED), sabdt(), Variation("generator", sample, applies_to="background"))


def test_events_are_gained_and_lost_at_the_cut():
    data = jobs.loader(None, None, cut="a > 4", split="MixMode=Block:SplitMode=Block")
    for name, table in (("Signal", SIGNAL), ("Background", BACKGROUND)):
        data.AddTree(jobs.tree(table[:1000]), name, 1, "", "Training")
        data.AddTree(jobs.tree(table[1000:]), name, 1, "", "Test")
    data.AddVariationColumn("scale", "a", "a*1.1", "a*0.9")

    offered = pd.concat([SIGNAL[:1000].assign(y=1), BACKGROUND[:1000].assign(y=0)], ignore_index=True)
    nominal = offered.query("a > 4")
    varied = (scaled(offered, factor).query("a > 4") for factor in (1.1, 0.9))
    samples = (Sample(v[jobs.FEATURES], v.y, v.w, nominal_rows=nominal.index.get_indexer(v.index)) for v in varied)
    assert_same(jobs.train(data, PENALISED), sabdt(), Variation("scale", *samples), training=nominal, labels=nominal.y)


def test_negative_weights_keep_their_sign_in_variations():
    background = BACKGROUND.assign(w=BACKGROUND.w.where(BACKGROUND.event % 5 > 0, -0.3))
    data = jobs.loader(SIGNAL, background)
    data.AddVariationWeights("rate", "w*b/4", "", "Background")
    training, _ = jobs.halves(SIGNAL, background)
    varied = Variation("rate", up_weight=training.w * training.b / 4, applies_to="background")
    assert_same(jobs.train(data, PENALISED), sabdt(), varied, training=training)
