"""Each way to declare a variation means the same, and none lets a test event into the training."""

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot

from tmva import jobs

pytestmark = pytest.mark.root

SIGNAL, BACKGROUND = jobs.events(True), jobs.events(False)
PENALISED = "NTrees=10:LambdaCut=0.3:LambdaBoost=100"


def scaled(table, factor):
    return table.assign(a=table.a.astype(float) * factor)


def shuffled(table):
    return table.sample(frac=1, random_state=1)


def model(data, options=PENALISED):
    return jobs.forest(jobs.train(data, options))


def by_column(signal=SIGNAL, background=BACKGROUND, options=PENALISED, **loading):
    data = jobs.loader(signal, background, **loading)
    data.AddVariationColumn("scale", "a", "a*1.25", "a*0.75", "Background")
    return model(data, options)


def by_trees(background, up, down, signal=SIGNAL, **loading):
    data = jobs.loader(signal, background, **loading)
    data.AddVariationTrees("scale", "Background", jobs.tree(up), jobs.tree(down))
    data.SetEventId("event")
    return model(data)


@pytest.mark.parametrize("first_id", [0, 2**24, 2**53, 2**64 - 5000])
def test_trees_are_matched_by_exact_id(first_id):
    background = BACKGROUND.assign(event=np.arange(len(BACKGROUND), dtype=np.uint64) + np.uint64(first_id))
    varied = (shuffled(scaled(background, factor)) for factor in (1.25, 0.75))
    assert by_trees(background, *varied, split="SplitMode=Random") == by_column(split="SplitMode=Random")


def test_trees_pass_through_the_cut_like_columns():
    varied = (scaled(BACKGROUND, factor) for factor in (1.25, 0.75))
    assert by_trees(BACKGROUND, *varied, cut="a > 4") == by_column(cut="a > 4") != by_column()


@pytest.mark.parametrize("integers", [False, True])
@pytest.mark.parametrize(("mode", "tested"), [("Block", slice(1000, None)), ("Alternate", slice(1, None, 2))])
def test_no_copy_of_a_test_event_trains(mode, tested, integers):
    """With integers and no weights, many events are alike in all that TMVA keeps of them."""
    background = jobs.events(False, integers=integers)
    clean = scaled(background, 1.25)
    spoilt = clean.copy()
    spoilt.iloc[tested, :3] = 9
    loading = {"signal": jobs.events(True, integers=integers), "split": f"SplitMode={mode}", "weight": ""}
    assert by_trees(background, spoilt, spoilt, **loading) == by_trees(background, clean, clean, **loading)


def test_no_copy_of_a_randomly_chosen_test_event_trains():
    background = jobs.events(False, integers=True)

    def job(varied):
        data = jobs.loader(jobs.events(True, integers=True), background, split="SplitMode=Random")
        data.SetEventId("event")
        data.AddVariationTrees("scale", "Background", jobs.tree(varied))
        data.AddSpectator("event")
        return data

    varied = scaled(background, 1.25)
    data = job(varied)
    expected = model(data)
    tested = data.GetDataSetInfo().GetDataSet().GetEventCollection(jobs.root().TMVA.Types.kTesting)
    is_tested = varied.event.isin([event.GetSpectator(0) for event in tested if event.GetClass() == 1])
    assert is_tested.sum() == 1000
    assert model(job(varied.assign(b=varied.b.mask(is_tested, 9)))) == expected
    assert model(job(varied.assign(b=varied.b.mask(~is_tested, 9)))) != expected


def test_a_test_tree_keeps_the_events_that_pass_only_when_varied():
    def job(varied):
        data = jobs.loader(SIGNAL, None, cut="a > 4")
        data.AddTree(jobs.tree(BACKGROUND[:1000]), "Background", 1, "", "Training")
        data.AddTree(jobs.tree(BACKGROUND[1000:]), "Background", 1, "", "Test")
        data.SetEventId("event")
        data.AddVariationTrees("scale", "Background", jobs.tree(varied))
        return model(data)

    assert job(scaled(BACKGROUND, 1.25)) == job(scaled(BACKGROUND, 1.25)[:1000])


def test_about_the_training_share_of_new_events_trains():
    from hepboost import _core

    new = jobs.events(False, 600, seed=1).assign(event=np.arange(5000, 5600))
    trains = _core.fold_of(new.event.to_numpy(np.uint64), 2**20, 0) < 2**19
    assert 250 < trains.sum() < 350

    def job(extra):
        varied = pd.concat([BACKGROUND, extra])
        return by_trees(BACKGROUND, varied, varied)

    assert job(new) == job(new[trains]) != job(new[~trains])


def test_a_variation_of_one_tree_takes_its_weight_and_its_own_ids():
    other = jobs.events(False, seed=1)

    def job(declare):
        data = jobs.loader(SIGNAL.assign(k=1.0), None, split="SplitMode=Random")
        first = jobs.tree(BACKGROUND.assign(k=1.25))
        data.AddBackgroundTree(first, 0.3)
        data.AddBackgroundTree(jobs.tree(other.assign(k=1.0)), 2)
        data.SetEventId("event")
        declare(data, first)
        return model(data)

    by_tree = job(lambda data, first: data.AddVariationTrees("scale", first, jobs.tree(scaled(BACKGROUND, 1.25))))
    assert by_tree == job(lambda data, _: data.AddVariationColumn("scale", "a", "a*k"))


def test_a_varied_tree_may_hold_both_classes():
    signal = SIGNAL.assign(event=SIGNAL.event + 10_000)
    varied = (scaled(pd.concat([signal, BACKGROUND]), factor) for factor in (1.25, 0.75))
    assert by_trees(BACKGROUND, *varied, signal=signal) == by_column()


def test_chains_of_several_files():
    def chain(table, name):
        made = jobs.root().TChain("events")
        for part, rows in enumerate((slice(700), slice(700, None))):
            made.Add(jobs.write(table[rows], f"{name}{part}.root"))
        return made

    nominal, up, down = (chain(scaled(BACKGROUND, factor), f"x{factor}_") for factor in (1, 1.25, 0.75))
    data = jobs.loader(SIGNAL, None)
    data.AddBackgroundTree(nominal)
    data.SetEventId("event")
    data.AddVariationTrees("scale", "Background", up, down)
    assert model(data) == by_column()


@pytest.mark.parametrize("transform", ["None", "Decorrelate", "N,G"])
def test_a_branch_varies_in_every_expression_and_transform(transform):
    loading = {"variables": ["log(a+5)", "ratio := a/(b+20)", "abs(c)"], "weight": "w*(1+a*a/50)"}
    options = f"{PENALISED}:VarTransform={transform}"
    data = jobs.loader(SIGNAL, BACKGROUND, **loading)
    data.SetEventId("event")
    data.AddVariationTrees("scale", "Background", *(jobs.tree(scaled(BACKGROUND, factor)) for factor in (1.25, 0.75)))
    assert model(data, options) == by_column(options=options, **loading)


def test_varied_events_are_transformed_like_nominal_ones():
    """Normalising is monotonic in each variable, so it changes no split."""
    data = jobs.loader(SIGNAL, BACKGROUND)
    data.AddVariationColumn("scale", "a", "a*1.25", "a*0.75")
    plain, normalised = (jobs.train(data, f"{PENALISED}:VarTransform={kind}") for kind in ("None", "N"))
    assert np.mean(np.isclose(jobs.scores(plain, SIGNAL), jobs.scores(normalised, SIGNAL), atol=2e-3)) > 0.99


def test_a_whole_variable_varies_by_its_label_or_expression():
    def job(column, up):
        data = jobs.loader(SIGNAL, BACKGROUND, variables=["total := a + b", "c"])
        data.AddVariationColumn("shift", column, up)
        return model(data)

    assert job("total", "a+b+1") == job("a+b", "a+b+1") == job("a", "a+1")


def test_an_alias_follows_its_branch():
    data = jobs.loader(None, None, variables=["x", "b", "c"])
    for name, table in (("Signal", SIGNAL), ("Background", BACKGROUND)):
        tree = jobs.tree(table)
        tree.SetAlias("x", "a")
        data.AddTree(tree, name)
    data.AddVariationColumn("scale", "a", "a*1.25", "a*0.75", "Background")
    assert model(data) == by_column()


def as_jets(table, lengths):
    jets = ak.Array(table[jobs.FEATURES].to_numpy())
    return {"jet": ak.from_regular(jets)[ak.local_index(ak.from_regular(jets)) < lengths], "w": table.w}


def test_elements_of_a_jagged_branch_vary():
    lengths = np.resize([2, 3, 3], len(SIGNAL))
    data = jobs.loader(
        as_jets(SIGNAL, lengths), as_jets(BACKGROUND, lengths), variables=["jet[0]", "jet[1]", "Alt$(jet[2], -9)"]
    )
    data.AddVariationColumn("scale", "jet", "jet*1.25")
    flat = jobs.loader(*(table.assign(c=table.c.where(lengths == 3, -9)) for table in (SIGNAL, BACKGROUND)))
    for column, varied in (("a", "a*1.25"), ("b", "b*1.25"), ("c", "c == -9 ? c : c*1.25")):
        flat.AddVariationColumn("scale", column, varied)
    assert model(data) == model(flat)


def test_flattened_arrays_and_declared_arrays():
    lengths = np.full(len(SIGNAL), 3)
    declared = jobs.loader(as_jets(SIGNAL, lengths), as_jets(BACKGROUND, lengths), variables=[])
    declared.AddVariablesArray("jet", 3)
    flattened = jobs.loader(as_jets(SIGNAL, lengths), as_jets(BACKGROUND, lengths), variables=["jet"])
    for data in (declared, flattened):
        data.AddVariationColumn("scale", "jet", "jet*1.25")

    wide = jobs.loader(SIGNAL, BACKGROUND)
    for column in jobs.FEATURES:
        wide.AddVariationColumn("scale", column, f"{column}*1.25")
    assert model(declared) == model(wide)

    tables = ({"a": table[jobs.FEATURES].to_numpy().ravel(), "w": table.w.repeat(3)} for table in (SIGNAL, BACKGROUND))
    long = jobs.loader(*tables, variables=["a"])
    long.AddVariationColumn("scale", "a", "a*1.25")
    assert model(flattened) == model(long)


@pytest.mark.parametrize("strengths", [PENALISED, "NTrees=10"])
def test_a_variation_that_changes_nothing_gives_the_plain_model(strengths):
    data = jobs.loader(SIGNAL, BACKGROUND)
    data.AddVariationColumn("none", "a", "a", "a*1")
    data.AddVariationWeights("none", "w")
    assert model(data, strengths) == model(jobs.loader(SIGNAL, BACKGROUND, plain=True), "NTrees=10")


def test_variations_may_be_added_after_booking():
    data, job = jobs.loader(SIGNAL, BACKGROUND), jobs.factory()
    job.BookMethod(data, "SABDT", "late", "NTrees=10")
    data.AddVariationColumn("scale", "a", "a*1.25", "a*0.75", "Background")
    job.TrainAllMethods()
    assert jobs.forest("dataset/weights/job_late.weights.xml") == by_column(options="NTrees=10")


def test_the_output_file_has_only_the_users_columns():
    data = jobs.loader(SIGNAL, BACKGROUND)
    data.AddVariationColumn("scale", "a", "a*1.25")
    data.AddSpectator("event")
    with jobs.root().TFile.Open("out.root", "RECREATE") as output:
        job = jobs.factory(output)
        job.BookMethod(data, "BDT", "stock", "NTrees=5")
        job.BookMethod(data, "SABDT", "own", PENALISED)
        job.TrainAllMethods()
        job.TestAllMethods()
        job.EvaluateAllMethods()
    with uproot.open("out.root") as file:
        assert set(file["dataset/TestTree"].keys()) == {
            "classID",
            "className",
            *"abc",
            "event",
            "weight",
            "stock",
            "own",
        }
        assert file["dataset/Method_BDT/own/BoostWeightVsTree"].values().min() > 0


def test_branches_that_are_switched_off_vary_and_stay_off():
    data, background = jobs.loader(SIGNAL, None), jobs.tree(BACKGROUND.assign(up=1.25, down=0.75))
    for name in ("up", "down", "event"):
        background.SetBranchStatus(name, False)
    data.AddBackgroundTree(background)
    data.AddVariationColumn("scale", "a", "a*up", "a*down", "Background")
    assert model(data) == by_column()
    assert [background.GetBranchStatus(name) for name in ("a", "up", "event")] == [True, False, False]


def test_an_earlier_job_does_not_change_how_negative_weights_are_read():
    background = BACKGROUND.assign(w=BACKGROUND.w.where(BACKGROUND.event % 5 > 0, -0.3))
    options = f"{PENALISED}:IgnoreNegWeightsInTraining"
    assert by_column(background=background, options=options) == by_column(background=background, options=options)


def test_a_column_varies_in_both_arms_of_a_choice():
    assert by_column(variables=["b>5?a:1*a", "b", "c"]) == by_column()
