"""A Snapshot with variations holds filler. The oracle is the same job on trees of each variation's real events."""

import shutil

import pytest

from tmva import jobs

pytestmark = pytest.mark.root

SIGNAL, BACKGROUND = jobs.events(True, 600), jobs.events(False, 600)
PENALISED = "NTrees=10:LambdaCut=0.3:LambdaBoost=100"
MASK_CUT = "R_rdf_mask_events_0&1"


def selected(shift=0):
    moved = BACKGROUND.assign(a=BACKGROUND.a + shift, b=BACKGROUND.b - shift)
    return moved[moved.a > 5]


def write_snapshot(folder, spare_variations=0):
    ROOT = jobs.root()
    frame = ROOT.RDataFrame("events", jobs.write(BACKGROUND, folder / "all.root"))
    frame = frame.Vary(["a", "b"], "ROOT::RVec<ROOT::RVecF>{{a - 1, a + 1}, {b + 1, b - 1}}", ["down", "up"], "scale")
    if spare_variations:
        frame = frame.Vary("w", f"ROOT::RVecF({spare_variations}, w)", spare_variations, "spare")
    options = ROOT.RDF.RSnapshotOptions()
    options.fIncludeVariations = True
    frame.Filter("a > 5").Snapshot("events", str(folder / "varied.root"), list(BACKGROUND), options)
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


def test_a_chain_of_snapshots(path):
    chain = jobs.root().TChain("events")
    chain.Add(path)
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
    with jobs.root().TFile.Open(write_snapshot(tmp_path, 60)) as file:
        ours = model(loader(file["events"], jobs.tree(BACKGROUND)))
    assert ours == model(loader(jobs.tree(selected()), jobs.tree(BACKGROUND)))


def test_filler_that_another_method_has_read_is_refused(snapshot):
    first, second = loader(snapshot), loader(snapshot)
    assert model(first) == model(first)
    jobs.train(second, "NTrees=1", "BDT")
    with pytest.raises(Exception, match=f"(?s)read {len(selected(1)) - len(selected())} entries.*{MASK_CUT}"):
        model(second)


def test_a_copy_by_the_cut_of_add_tree_trains_but_has_no_variations(snapshot):
    jobs.root().gROOT.cd()
    data = jobs.loader(SIGNAL, None)
    data.AddTree(snapshot, "Background", 1.0, MASK_CUT)
    assert model(data) == model(jobs.loader(SIGNAL, selected()))
    data.AddVariationColumn("scale", "a", "a__scale_up", "", "Background")
    with pytest.raises(Exception, match="where 'a__scale_up' holds filler"):
        model(data, PENALISED)
