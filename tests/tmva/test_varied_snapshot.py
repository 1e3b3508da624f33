"""A Snapshot with variations holds filler. The oracle is the same job on trees of each variation's real events."""

import shutil

import numpy as np
import pytest

from hepboost._snapshots import without_filler
from tmva import jobs

pytestmark = pytest.mark.root

SIGNAL, BACKGROUND = jobs.events(True, 600), jobs.events(False, 600)
PENALISED = "NTrees=10:LambdaCut=0.3:LambdaBoost=100"
MASK_CUT = "R_rdf_mask_events_0&1"


def selected(shift=0):
    moved = BACKGROUND.assign(a=BACKGROUND.a + shift, b=BACKGROUND.b - shift)
    return moved[moved.a > 5]


def write_snapshot(folder, spare_variations=0, name="events"):
    ROOT = jobs.root()
    frame = ROOT.RDataFrame("events", jobs.write(BACKGROUND, folder / "all.root"))
    frame = frame.Vary(["a", "b"], "ROOT::RVec<ROOT::RVecF>{{a - 1, a + 1}, {b + 1, b - 1}}", ["down", "up"], "scale")
    if spare_variations:
        frame = frame.Vary("w", f"ROOT::RVecF({spare_variations}, w)", spare_variations, "spare")
    options = ROOT.RDF.RSnapshotOptions()
    options.fIncludeVariations = True
    frame.Filter("a > 5").Snapshot(name, str(folder / "varied.root"), list(BACKGROUND), options)
    return str(folder / "varied.root")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_snapshot(tmp_path_factory.mktemp("snapshot"))


@pytest.fixture
def snapshot(path):
    with jobs.root().TFile.Open(path) as file:
        yield file["events"]


def loader(*trees, **loading):
    data = jobs.loader(SIGNAL, None, **loading)
    for tree in trees:
        data.AddTree(tree, "Background")
    return data


def model(data, options="NTrees=10"):
    return jobs.forest(jobs.train(data, options))


@pytest.mark.parametrize("plain", [False, True])
def test_only_nominal_events_train(snapshot, plain):
    loading = {"plain": plain, "cut": "c > 3"}
    assert model(loader(snapshot, **loading)) == model(jobs.loader(SIGNAL, selected(), **loading))


@pytest.mark.parametrize("first_is_plain", [False, True])
def test_a_chain_of_snapshots(path, first_is_plain):
    chain = jobs.root().TChain("events")
    chain.Add(jobs.write(selected(), "first.root") if first_is_plain else path)
    chain.Add(shutil.copy(path, "second.root"))
    assert model(loader(chain)) == model(loader(jobs.tree(selected()), jobs.tree(selected())))


@pytest.mark.parametrize("own_cut", [False, True])
def test_a_varied_branch_brings_its_events_and_the_branches_that_vary_with_it(snapshot, own_cut):
    signal = SIGNAL.assign(R_rdf_mask_events_0=1)  # TMVA wants every cut to compile on every tree.
    data, oracle = jobs.loader(signal, None, cut=MASK_CUT if own_cut else ""), jobs.loader(SIGNAL, selected())
    data.AddTree(snapshot, "Background")
    data.AddVariationColumn("scale", "a", "a__scale_up", "a__scale_down", "Background")
    oracle.AddVariationTrees("scale", "Background", jobs.tree(selected(1)), jobs.tree(selected(-1)))
    for each in (data, oracle):
        each.SetEventId("event")
    assert model(data, PENALISED) == model(oracle, PENALISED) != model(oracle, "NTrees=10:LambdaCut=0:LambdaBoost=0")


def test_other_variations_see_the_nominal_events(snapshot):
    data, oracle = loader(snapshot), jobs.loader(SIGNAL, selected())
    for each in (data, oracle):
        each.AddVariationColumn("other", "c", "c*1.2", "c*0.8")
    assert model(data, PENALISED) == model(oracle, PENALISED)


def test_a_mask_too_long_for_a_double_beside_another_tree(tmp_path):
    with jobs.root().TFile.Open(write_snapshot(tmp_path, 60, "odd-name")) as file:
        frame = without_filler(jobs.root().RDataFrame(file["odd-name"]))
        assert frame.Count().GetValue() == len(selected())
        ours = model(loader(file["odd-name"], jobs.tree(BACKGROUND)))
    assert ours == model(loader(jobs.tree(selected()), jobs.tree(BACKGROUND)))


def test_filler_that_another_method_has_read_is_refused(snapshot):
    first, second = loader(snapshot), loader(snapshot)
    assert model(first) == model(first)
    jobs.train(second, "NTrees=1", "BDT")
    with pytest.raises(Exception, match=f"(?s)read {len(selected(1)) - len(selected())} entries.*ReadEvents"):
        model(second)


def test_a_snapshot_as_a_friend(snapshot):
    scores = jobs.tree({"score": np.zeros(snapshot.GetEntries())})
    scores.AddFriend(snapshot, "snapshot")
    assert model(loader(scores)) == model(loader(jobs.tree(selected())))


def test_a_nominal_column_beside_its_varied_copy_stays_nominal(snapshot):
    data = loader(snapshot)
    data.AddVariationWeights("ratio", "w*a__scale_down/a", "", "Background")
    lowered = selected(-1)
    oracle = jobs.loader(SIGNAL, selected())
    oracle.SetEventId("event")
    reweighted = lowered.assign(w=lowered.w.astype(float) * lowered.a / BACKGROUND.a[lowered.index])
    oracle.AddVariationTrees("ratio", "Background", jobs.tree(reweighted))
    assert model(data, PENALISED) == model(oracle, PENALISED)

    data.AddVariationWeights("gains events", "w*a__scale_up/a", "", "Background")
    with pytest.raises(Exception, match="'a' is read beside its varied copy"):
        model(data, PENALISED)


def test_cross_validation_after_read_events(snapshot):
    data = loader(snapshot, split="nTest_Signal=1:nTest_Background=1")
    data.AddVariationColumn("scale", "a", "a__scale_up", "a__scale_down", "Background")
    data.ReadEvents()
    job = jobs.root().TMVA.CrossValidation("cv", data, "Silent:AnalysisType=Classification:NumFolds=2")
    job.BookMethod("SABDT", "own", PENALISED)
    job.Evaluate()
    assert data.GetDataSetInfo().GetDataSet().GetNTrainingEvents() == len(SIGNAL) + len(selected()) - 2
    assert jobs.weights_node("dataset/weights/cv_own_fold1.weights.xml").get("LambdaCut") == "0.3"


def test_a_copy_by_the_cut_of_add_tree_trains_but_has_no_variations(snapshot):
    jobs.root().gROOT.cd()
    data = jobs.loader(SIGNAL, None)
    data.AddTree(snapshot, "Background", 1.0, MASK_CUT)
    assert model(data) == model(jobs.loader(SIGNAL, selected()))
    data.AddVariationColumn("scale", "a", "a__scale_up", "", "Background")
    with pytest.raises(Exception, match="where 'a__scale_up' holds filler"):
        model(data, PENALISED)
