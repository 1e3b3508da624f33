"""At λ = 0 on integer features, SABDT grows stock TMVA's trees."""

import math

import numpy as np
import pytest

from tmva import jobs

pytestmark = pytest.mark.root


def splits(node):
    """A tree as nested (variable, first integer above the cut, below, above)."""
    children = {child.get("pos"): child for child in node}
    if not children:
        return None
    below, above = (children[side] for side in ("lr" if node.get("cType") == "1" else "rl"))
    return int(node.get("IVar")), math.ceil(float(node.get("Cut"))), splits(below), splits(above)


def compare(options, *, signal=None, background=None, **loading):
    signal = jobs.events(True, 3000, integers=True) if signal is None else signal
    background = jobs.events(False, 4000, integers=True) if background is None else background
    data = jobs.loader(signal, background, kind="I", plain=True, **loading)
    stock, own = (jobs.train(data, f"NTrees=12:{options}", method) for method in ("BDT", "SABDT"))
    stock_trees, own_trees = jobs.weights_node(stock), jobs.weights_node(own)

    assert [splits(tree[0]) for tree in own_trees] == [splits(tree[0]) for tree in stock_trees]
    boost_weights = [[float(tree.get("boostWeight")) for tree in trees] for trees in (own_trees, stock_trees)]
    np.testing.assert_allclose(*boost_weights, atol=1e-4)
    np.testing.assert_allclose(jobs.scores(own, background), jobs.scores(stock, background), atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        "BoostType=AdaBoost",
        "AdaBoostBeta=0.2:MaxDepth=5:MinNodeSize=2.5%",
        "MaxDepth=1",
        "MinNodeSize=20",
        "NodePurityLimit=0.55",
        "BoostType=RealAdaBoost",
        "!UseYesNoLeaf:AdaBoostBeta=0.3",
        "SeparationType=CrossEntropy",
        "SeparationType=GiniIndexWithLaplace",
        "SeparationType=MisClassificationError:MaxDepth=1",
        "SeparationType=SDivSqrtSPlusB",
        "BoostType=Grad",
        "BoostType=Grad:Shrinkage=0.1:MaxDepth=4:MinNodeSize=2%",
        "BoostType=Grad:Shrinkage=0.3:SigToBkgFraction=0.5",
    ],
)
def test_options_keep_their_meaning(options):
    compare(options)


@pytest.mark.parametrize("boost", ["AdaBoost", "Grad"])
def test_without_weights(boost):
    compare(f"BoostType={boost}", weight="")


@pytest.mark.parametrize("boost", ["AdaBoost", "Grad"])
def test_skip_normalization(boost):
    compare(f"BoostType={boost}:SkipNormalization", split="NormMode=NumEvents")


@pytest.mark.parametrize(
    "options",
    [
        "NegWeightTreatment=InverseBoostNegWeights",
        "NegWeightTreatment=Pray",
        "NegWeightTreatment=IgnoreNegWeightsInTraining",
        "BoostType=RealAdaBoost",
        "BoostType=Grad:Shrinkage=0.2",
    ],
)
def test_negative_weights(options):
    compare(options, weight="w * (event % 5 == 0 ? -0.5 : 1)")
