"""SABDT goes through all that TMVA does with a method."""

import gc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import hepboost
from tmva import jobs

pytestmark = pytest.mark.root

SIGNAL, BACKGROUND = jobs.events(True), jobs.events(False)
PENALISED = "NTrees=10:LambdaCut=0.1:LambdaBoost=100"
TUTORIAL = {
    "BDTG": "!H:!V:NTrees=1000:MinNodeSize=2.5%:BoostType=Grad:Shrinkage=0.10:UseBaggedBoost:BaggedSampleFraction=0.5:"
    "nCuts=20:MaxDepth=2",
    "BDT": "!H:!V:NTrees=850:MinNodeSize=2.5%:MaxDepth=3:BoostType=AdaBoost:AdaBoostBeta=0.5:UseBaggedBoost:"
    "BaggedSampleFraction=0.5:SeparationType=GiniIndex:nCuts=20",
    "BDTB": "!H:!V:NTrees=400:BoostType=Bagging:SeparationType=GiniIndex:nCuts=20",
    "BDTD": "!H:!V:NTrees=400:MinNodeSize=5%:MaxDepth=3:BoostType=AdaBoost:SeparationType=GiniIndex:nCuts=20:"
    "VarTransform=Decorrelate",
    "BDTF": "!H:!V:NTrees=50:MinNodeSize=2.5%:UseFisherCuts:MaxDepth=3:BoostType=AdaBoost:AdaBoostBeta=0.5:"
    "SeparationType=GiniIndex:nCuts=20",
}


def varied_loader(**loading):
    data = jobs.loader(SIGNAL, BACKGROUND, **loading)
    data.AddVariationColumn("scale", "a", "a*1.1", "a*0.9")
    return data


def whole_job(data, methods, options=""):
    """Returns the Factory's training and test trees."""
    with jobs.root().TFile.Open("out.root", "RECREATE") as output:
        job = jobs.factory(output, options=options)
        for title, settings in methods.items():
            job.BookMethod(data, "SABDT", title, settings)
        job.TrainAllMethods()
        job.TestAllMethods()
        job.EvaluateAllMethods()
    return [jobs.read(f"out.root:dataset/{name}") for name in ("TrainTree", "TestTree")]


def auc(path, signal=SIGNAL, background=BACKGROUND):
    scores = [jobs.scores(path, table[1000:]) for table in (signal, background)]
    return roc_auc_score(np.repeat([1, 0], 1000), np.concatenate(scores))


def without_hepboost(script):
    """Runs PyROOT in a process that does not load the library."""
    lines = f"import ROOT, numpy as np\n{script}\nassert 'libhepboost' not in ROOT.gSystem.GetLibraries()"
    done = subprocess.run([sys.executable, "-c", lines], capture_output=True, text=True, timeout=200, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "WARNING" not in done.stdout


@pytest.mark.filterwarnings("ignore:.*UseFisherCuts")
@pytest.mark.parametrize("options", TUTORIAL.values(), ids=TUTORIAL)
def test_the_tutorials_options_separate_as_well_as_in_stock(options):
    data = jobs.loader(SIGNAL, BACKGROUND, plain=True)
    assert auc(jobs.train(data, options)) > auc(jobs.train(data, options, "BDT")) - 0.015


def test_stock_readers_give_our_scores_without_our_library():
    methods = {
        "ada": PENALISED + ":CreateMVAPdfs:NbinsMVAPdf=20",
        "real": PENALISED + ":BoostType=RealAdaBoost:VarTransform=D",
        "grad": "NTrees=10:BoostType=Grad:LambdaCut=0:LambdaBoost=0",
        "bagging": "NTrees=10:BoostType=Bagging:LambdaCut=0:LambdaBoost=0",
        "stable": "NTrees=10:BoostType=Stable:SigToBkgFraction=0.3",
    }
    trained, _ = whole_job(varied_loader(), methods)  # The scores of the training events are the engine's.
    np.save("x.npy", trained[jobs.FEATURES][::20].to_numpy(np.float32))
    without_hepboost(f"""
for title in {list(methods)}:
    path = f"dataset/weights/job_{{title}}.weights.xml"
    reader, values = ROOT.TMVA.Reader("!Color"), [np.zeros(1, np.float32) for _ in range(3)]
    for name, value in zip("abc", values):
        reader.AddVariable(name, value)
    reader.BookMVA("model", path)
    modern = ROOT.TMVA.Experimental.RReader(path)
    events = [ROOT.std.vector["float"](row.tolist()) for row in np.load("x.npy")]
    np.save(title, [[reader.EvaluateMVA(event, "model"), modern.Compute(event)[0]] for event in events])""")
    for title in methods:
        for scores in np.load(f"{title}.npy").T:
            np.testing.assert_allclose(scores, trained[title][::20], atol=1e-5, err_msg=title)
        loaded = hepboost.load(f"dataset/weights/job_{title}.weights.xml")
        np.testing.assert_allclose(loaded.tmva_response(trained[jobs.FEATURES]), trained[title], atol=1e-5)
    assert sorted(path.suffix for path in Path("dataset/weights").iterdir()) == [".C"] * 5 + [".xml"] * 5


def test_without_weight_files():
    kept, dropped = (whole_job(varied_loader(), {"own": PENALISED}, option)[1] for option in ("", ":!ModelPersistence"))
    np.testing.assert_allclose(kept.own, dropped.own, atol=1e-5)


def test_a_trained_method_is_a_bdt_that_scores_like_its_file_and_never_trains_again():
    data, job, path = varied_loader(), jobs.factory(), "dataset/weights/job_own.weights.xml"
    job.BookMethod(data, "SABDT", "own", PENALISED + ":VarTransform=D")
    job.BookMethod(data, "BDT", "stock", "NTrees=3")
    job.TrainAllMethods()
    for title, trees in {"own": 10, "stock": 3}.items():
        method = job.GetMethod("dataset", title)
        events = [method.Data().GetEvent(row, jobs.root().TMVA.Types.kTesting) for row in range(0, 2000, 100)]
        scores = [jobs.root().TMVA.MethodBase.GetMvaValue(method, event) for event in events]
        expected = jobs.scores(path.replace("own", title), [list(event.GetValues()) for event in events])
        np.testing.assert_allclose(scores, expected, atol=1e-6)
        assert len(method.GetForest()) == trees

    before = Path(path).read_bytes()
    with pytest.raises(Exception, match="own is trained already"):
        job.TrainAllMethods()
    assert Path(path).read_bytes() == before


@pytest.mark.parametrize("workers", [1, 2])
def test_cross_validation(workers):
    ROOT = jobs.root()
    data = varied_loader(split="nTest_Signal=1:nTest_Background=1")
    data.AddSpectator("event")
    with ROOT.TFile.Open("out.root", "RECREATE") as output:
        options = f"Silent:AnalysisType=Classification:NumFolds=2:NumWorkerProcs={workers}"
        options += ":SplitType=Deterministic:SplitExpr=int([event])%int([NumFolds])"
        job = ROOT.TMVA.CrossValidation("cv", data, output, options)
        job.BookMethod("SABDT", "own", PENALISED)
        job.Evaluate()
        assert 0.7 < job.GetResults()[0].GetROCAverage() < 0.9
    del job, data
    gc.collect()

    assert float(jobs.weights_node("dataset/weights/cv_own_fold1.weights.xml").get("LambdaCut")) == 0.1
    if workers == 1:
        tested = jobs.read("out.root:dataset/TestTree")[[*jobs.FEATURES, "event", "own"]][::100]
        np.save("x.npy", tested.to_numpy(np.float32))
        without_hepboost("""
reader, values = ROOT.TMVA.Reader("!Color"), [np.zeros(1, np.float32) for _ in range(4)]
for name, value in zip("abc", values):
    reader.AddVariable(name, value)
reader.AddSpectator("event", values[3])
reader.BookMVA("model", "dataset/weights/cv_own.weights.xml")
for *row, score in np.load("x.npy"):
    for value, number in zip(values, row):
        value[0] = number
    assert abs(reader.EvaluateMVA("model") - score) < 1e-5""")


def test_python_may_drop_the_loader_after_booking():
    job = jobs.factory()
    job.BookMethod(varied_loader(), "SABDT", "own", PENALISED)
    gc.collect()
    job.TrainAllMethods()
    assert jobs.forest("dataset/weights/job_own.weights.xml") == jobs.forest(jobs.train(varied_loader(), PENALISED))


def test_the_log_has_the_ranking_and_the_choice(capfd):
    ROOT = jobs.root()
    ROOT.TMVA.MsgLogger.EnableOutput()
    job = ROOT.TMVA.Factory("job", "!Color:AnalysisType=Classification")
    job.BookMethod(varied_loader(variables=["c", "a", "0*b"]), "SABDT", "own", "NTrees=10")
    job.TrainAllMethods()
    log = capfd.readouterr().out
    assert f"yields of {SIGNAL.w.astype(float).sum():g} signal and {BACKGROUND.w.astype(float).sum():g} back" in log
    assert "Trained with LambdaCut=" in log
    ranking = [
        [cell.strip() for cell in line.split(":")[2:]]
        for line in log.split("Variable Importance")[-1].splitlines()[2:5]
    ]
    assert ranking[2] == ["0*b", "0.000e+00"]
    assert sum(float(importance) for _, importance in ranking) == pytest.approx(1, abs=0.01)


def test_tuned_parameters_are_used():
    job, data = jobs.factory(), jobs.loader(SIGNAL, BACKGROUND)
    parameters = jobs.root().std.map["TString", "double"]()
    parameters["NTrees"], parameters["MinNodeSize"] = 7.5, 12
    job.BookMethod(data, "SABDT", "own", "NTrees=3").SetTuneParameters(parameters)
    job.TrainAllMethods()
    assert jobs.forest("dataset/weights/job_own.weights.xml") == jobs.forest(
        jobs.train(data, "NTrees=7:MinNodeSize=12")
    )


def test_options_as_people_type_them():
    data = jobs.loader(SIGNAL, BACKGROUND)
    typed = " ntrees = 1e1 ::boosttype=grad: MinNodeSize=2.5 %:usebaggedboost=T:"
    assert jobs.forest(jobs.train(data, typed)) == jobs.forest(
        jobs.train(data, "NTrees=10:BoostType=Grad:MinNodeSize=2.5:UseBaggedBoost")
    )


@pytest.mark.parametrize("options", [PENALISED, "BoostType=Stable:NTrees=10"])
def test_signal_scores_high_when_the_background_is_class_0(options):
    data = jobs.root().hepboost.DataLoader("dataset")
    for variable in jobs.FEATURES:
        data.AddVariable(variable)
    data.AddBackgroundTree(jobs.tree(BACKGROUND))
    data.AddSignalTree(jobs.tree(SIGNAL))
    data.AddVariationColumn("scale", "a", "a*1.01", "", "Background")
    data.PrepareTrainingAndTestTree("", jobs.FIRST_HALF)
    assert auc(jobs.train(data, options)) > 0.7


@pytest.mark.parametrize("factor", [2**-20, 2**20])
def test_the_scale_of_the_weights_does_not_matter(factor):
    scaled, plain = (varied_loader(weight=weight, split="NormMode=None") for weight in (f"w*{factor}", "w"))
    assert jobs.forest(jobs.train(scaled, PENALISED)) == jobs.forest(jobs.train(plain, PENALISED))


def test_outliers_and_stand_ins_for_absent_values_cost_nothing():
    def spoilt(table):
        return table.assign(a=table.a.mask(table.event % 200 == 0, 1e9), b=table.b.mask(table.event % 200 == 1, -999))

    samples = spoilt(SIGNAL), spoilt(BACKGROUND)
    clean = auc(jobs.train(jobs.loader(SIGNAL, BACKGROUND), "NTrees=30"))
    assert auc(jobs.train(jobs.loader(*samples), "NTrees=30"), *samples) > clean - 0.01


def test_the_thread_count_does_not_matter():
    data = jobs.loader(jobs.events(True, 20_000), jobs.events(False, 20_000))
    data.AddVariationColumn("scale", "a", "a*1.1")
    one, two = (jobs.train(data, f"{PENALISED}:UseBaggedBoost:NThreads={threads}") for threads in (1, 2))
    assert jobs.forest(one) == jobs.forest(two)
