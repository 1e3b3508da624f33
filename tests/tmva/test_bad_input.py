"""Bad input gets an error that names the cause, and leaves no weight file."""

from pathlib import Path

import numpy as np
import pytest

from tmva import jobs

pytestmark = pytest.mark.root

SIGNAL, BACKGROUND = jobs.events(True, 300), jobs.events(False, 300)


def assert_refused(data, message, options="NTrees=3"):
    with pytest.raises(Exception, match=f"(?s){message}"):
        jobs.train(data, options)
    assert not list(Path().glob("dataset/weights/*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("LambdaCutt=1", "unknown option: 'LambdaCutt'. The nearest valid name is 'LambdaCut'"),
        ("NTree=5", "'NTrees'"),
        ("BoostType=Stabel", "value of BoostType: 'Stabel'.*'Stable'"),
        ("LambdaCut=-1", "LambdaCut must be at least 0, not -1"),
        ("LambdaBoost=nan", "LambdaBoost must be a number"),
        ("LambdaCut=0,3", "LambdaCut must be a number, not '0,3'"),
        ("BoostType=Stable:PairStrength=-2", "PairStrength must be at least 0"),
        ("NTrees=many", "NTrees must be a whole number"),
        ("NTrees=0", "NTrees must be at least 1"),
        ("MaxDepth=40", "MaxDepth must be at most 15"),
        ("MinNodeSize=0%", "MinNodeSize must be positive"),
        ("MinNodeSize=50%", "MinNodeSize must be"),
        ("UseBaggedBoost=perhaps", "value of UseBaggedBoost"),
        ("BoostType=Grad:LambdaCut=0.1", "LambdaCut does not work with BoostType=Grad. Use BoostType=Stable"),
        ("BoostType=Stable:LambdaCut=0.1", "LambdaCut does not work.*YieldStrength"),
        ("PairStrength=1", "PairStrength does not work with BoostType=AdaBoost"),
        ("BoostType=Grad", "would not use the loader's variations.*BoostType=Stable"),
        ("UseFisherCuts", "UseFisherCuts would not use the loader's variations"),
        ("BoostType=AdaCost", "does not implement BoostType=AdaCost"),
        ("PruneMethod=CostComplexity", "does not implement PruneMethod=CostComplexity"),
        ("DoPreselection", "does not implement DoPreselection"),
        ("NegWeightTreatment=PairNegWeightsGlobal", "does not implement NegWeightTreatment=PairNegWeightsGlobal"),
        ("nEventsMin=20", "nEventsMin. Use MinNodeSize"),
        ("Boost_Num=3", "does not implement Boost_Num"),
    ],
)
def test_options(options, message):
    data = jobs.loader(SIGNAL, BACKGROUND)
    data.AddVariationColumn("scale", "a", "a*1.1")
    assert_refused(data, message, options)


@pytest.mark.parametrize("option", ["NbinsMVAPdf=20", "VarTransform=Decorelate"])
def test_options_that_tmva_refuses_itself(option, capfd):
    assert_refused(jobs.loader(SIGNAL, BACKGROUND), "FATAL", option)
    assert option.partition("=")[2] in capfd.readouterr().out


@pytest.mark.parametrize("option", ["Shrinkage=0.1", "UseNvars=2", "LambdaCut=1", "nCuts=2000"])
def test_an_option_without_effect_gets_a_warning(option):
    with pytest.warns(RuntimeWarning, match=option.partition("=")[0]):
        jobs.train(jobs.loader(SIGNAL, BACKGROUND), f"NTrees=3:{option}")


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize(
    ("background", "loading", "message"),
    [
        (BACKGROUND.drop(columns="b"), {}, "(Expression b could not|branch in the variable 'b' of Background tree 1)"),
        (
            BACKGROUND.assign(w=BACKGROUND.w.mask(BACKGROUND.event < 7)),
            {},
            r"(NaN\): w \(7 times|'w' is NaN.* 7 events)",
        ),
        (BACKGROUND.assign(w=np.inf), {}, "infinite"),
        (BACKGROUND.assign(w=-1.0), {}, "weights of the 150 .* of class 'Background' sum to zero or less"),
        (BACKGROUND.assign(w=0.0), {}, "class 'Background' sum to zero or less"),
        (BACKGROUND.assign(a=-5.0), {"cut": "a > 0"}, "class 'Background' has no training events"),
        (BACKGROUND[:1], {}, "class 'Background' has no training events"),
        (None, {}, "class 'Background' has no training events"),
    ],
)
def test_nominal_samples(background, loading, message, plain):
    data = jobs.loader(SIGNAL, background, plain=plain, **loading)
    if not plain:
        data.AddVariationColumn("scale", "c", "c*1.1")
    assert_refused(data, message)


def test_one_negative_test_event_is_no_fault():
    background = BACKGROUND.assign(w=BACKGROUND.w.mask(BACKGROUND.event == 299, -1))
    data = jobs.loader(SIGNAL, background, split="SplitMode=Block:nTest_Background=1")
    assert len(jobs.forest(jobs.train(data, "NTrees=3"))) == 3


def test_constant_variables():
    assert_refused(jobs.loader(SIGNAL.assign(a=1.0), BACKGROUND.assign(a=1.0), variables=["a"]), "constant")


def with_trees(varied, nominal="Background", event_id="event"):
    def declare(data):
        data.SetEventId(event_id)
        data.AddVariationTrees("JES", nominal, jobs.tree(varied))

    return declare


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda data: data.AddVariationColumn("JES", "aa", "a*2"), "column of variation 'JES'.*'aa'.*name is 'a'"),
        (lambda data: data.AddVariationColumn("JES", "a", "a*evnt"), "'JES'.*'evnt'.*name is 'event'"),
        (lambda data: data.AddVariationColumn("JES", "a", "a*"), "no valid expression"),
        (lambda data: data.AddVariationColumn("JES", "a", "a*2", "", "Bakground"), "name is 'Background'"),
        (lambda data: [data.AddVariationColumn("JES", "a", "a*2") for _ in range(2)], "replaces a twice"),
        (lambda data: data.AddVariationWeights("pileup", "w*exp(700)"), "NaN or infinite for 300 events.*pileup"),
        (with_trees(BACKGROUND, event_id=""), "needs SetEventId"),
        (with_trees(BACKGROUND, event_id="evnt"), "event id 'evnt'.*name is 'event'"),
        (with_trees(BACKGROUND, event_id="event%7"), "not unique in the nominal trees"),
        (with_trees(BACKGROUND, nominal="background"), "name is 'Background'"),
        (with_trees(BACKGROUND.assign(event=BACKGROUND.event // 2)), "not unique in variation 'JES'"),
        (with_trees(BACKGROUND.assign(event=BACKGROUND.event + 1000)), "no event id of variation 'JES'"),
        (with_trees(BACKGROUND.drop(columns="c")), "branch in the variable 'c' of variation 'JES'"),
        (with_trees(BACKGROUND.assign(a=np.nan)), "'a' is NaN or infinite for 300 events"),
        (with_trees(BACKGROUND[:0]), "has no entries"),
    ],
)
def test_variations(declare, message):
    data = jobs.loader(SIGNAL, BACKGROUND)
    declare(data)
    assert_refused(data, message)


@pytest.mark.parametrize(("weight", "message"), [(1, "has no event of Background tree 2"), (2, "different weights")])
def test_a_class_that_is_varied_only_in_part(weight, message):
    data = jobs.loader(SIGNAL, BACKGROUND)
    data.AddBackgroundTree(jobs.tree(BACKGROUND.assign(event=BACKGROUND.event + 1000)), weight)
    with_trees(BACKGROUND)(data)
    assert_refused(data, message)


def test_a_missing_varied_tree():
    data, up = jobs.loader(SIGNAL, BACKGROUND), jobs.tree(BACKGROUND)
    data.AddVariationTrees("JES", "Background", up, up.GetCurrentFile().Get("evnts"))
    assert_refused(data, "down tree of variation 'JES' is missing")


def test_more_than_two_classes():
    data = jobs.loader(SIGNAL, BACKGROUND)
    data.AddTree(jobs.tree(BACKGROUND), "Other")
    assert_refused(data, "two classes")


def test_setters_are_not_ignored():
    job = jobs.factory()
    job.BookMethod(jobs.loader(SIGNAL, BACKGROUND), "SABDT", "model", "NTrees=3").SetNTrees(5)
    with pytest.raises(Exception, match="SetNTrees"):
        job.TrainAllMethods()


def test_a_failed_write_leaves_the_older_weight_file():
    job = jobs.factory()
    job.BookMethod(jobs.loader(SIGNAL, BACKGROUND), "SABDT", "model", "NTrees=3")
    older = Path("dataset/weights/job_model.weights.xml")
    older.write_text("older")
    Path(f"{older}.part").mkdir()
    with pytest.raises(Exception, match="cannot write"):
        job.TrainAllMethods()
    assert older.read_text() == "older"
