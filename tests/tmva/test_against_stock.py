"""At λ = 0 on integer features, SABDT grows stock TMVA's trees."""

import math

import awkward as ak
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


@pytest.mark.parametrize(
    "variable", ["jets", "Alt$(jets[2], -1)", "Sum$(jets)", "Sum$(jets < 5 ? 0 : twin)", "Sum$(jets * Alt$(few, n))"]
)
def test_reading_only_the_branches_in_use_gives_the_events_of_stock_tmva(variable):
    ROOT, n = jobs.root(), np.arange(300)
    for seed, name in enumerate(("Signal", "Background")):
        jets = ak.unflatten(np.random.default_rng(seed).exponential(9, (n % 4).sum()), n % 4)
        jobs.write({"n": n, "jets": jets, "twin": 2 * jets, "few": jets[jets > 9]}, f"{name}.root")
        jobs.write({"far": np.cos(n + seed)}, f"{name}_friend.root")

    def events(method):
        data = jobs.loader(None, None, variables=[variable, "far"], weight="1 + n % 3", cut="Max$(jets) > 3")
        chains = {name: ROOT.TChain("events") for name in ("Signal", "Background")}
        for name, chain in chains.items():
            chain.Add(f"{name}.root")
            chain.AddFriend("friend=events", f"{name}_friend.root")
            data.AddTree(chain, name)
        jobs.factory().BookMethod(data, method, "model", "")
        read = data.GetDataSetInfo().GetDataSet().GetEventCollection(ROOT.TMVA.Types.kTraining)
        return [[*event.GetValues(), event.GetWeight()] for event in read]

    assert len(stock := events("BDT")) > 100
    assert events("SABDT") == stock
