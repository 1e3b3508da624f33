"""Stock TMVA as an oracle. Run as a script, it works in a process that has never seen hepboost.

Usage: stock.py read FOLDER scores each NAME.xml there on the events NAME.npy, into NAME.scores.npy.
       stock.py train FOLDER first writes a weight file and events for each of TRAININGS.
"""

import contextlib
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np

TRAININGS = {
    "real_ada": ("Classification", "BoostType=RealAdaBoost"),
    "purity": ("Classification", "UseYesNoLeaf=False"),
    "bagging": ("Classification", "BoostType=Bagging"),
    "ada_cost": ("Classification", "BoostType=AdaCost"),
    "pruned": ("Classification", "MaxDepth=12:MinNodeSize=0.3%:PruneMethod=CostComplexity:PruneStrength=5"),
    "fisher": ("Classification", "UseFisherCuts:MinLinCorrForFisher=0.1"),
    "norm": ("Classification", "BoostType=Grad:VarTransform=N"),
    "pca": ("Classification", "VarTransform=P"),
    "gauss": ("Classification", "VarTransform=G"),
    "uniform": ("Classification", "VarTransform=U"),
    "chain": ("Classification", "VarTransform=N,G,D"),
    "subset": ("Classification", "VarTransform=D(c,a)+N(b)"),
    "of_signal": ("Classification", "VarTransform=D_Signal"),
    "preselection": ("Classification", "DoPreselection"),
    "median": ("Regression", "BoostType=AdaBoostR2:MaxDepth=6:NTrees=30"),
    "mean": ("Regression", "BoostType=Bagging"),
    "scaled_target": ("Regression", "BoostType=Grad:Shrinkage=0.3:VarTransform=N"),
    "gauss_target": ("Regression", "BoostType=Grad:VarTransform=G(_V_,_T_)"),
    "three_classes": ("Multiclass", "BoostType=Grad:VarTransform=D"),
}


def train(folder):
    import ROOT

    rng = np.random.default_rng(0)
    classes = ["Background", "Signal", "Other"]  # So TMVA's class 0 is the background.
    files, samples = [], []
    for shift, name in enumerate(classes):
        a, b = rng.normal(0.7 * shift, 1, (2, 500))
        columns = {"a": a, "b": np.exp(0.5 * (a + b)), "c": np.round(a + rng.normal(size=500)), "y": 50 + 9 * a * b}
        ROOT.RDF.FromNumpy(columns).Snapshot("events", f"{name}.root")
        files.append(ROOT.TFile.Open(f"{name}.root"))
        samples.append(np.column_stack([columns[key] for key in "abc"]))
    events = np.concatenate([*samples, 30 * samples[0][:50]]).astype(np.float32)

    for name, (analysis, options) in TRAININGS.items():
        loader = ROOT.TMVA.DataLoader(name)
        for variable in "abc":
            loader.AddVariable(variable, "I" if variable == "c" else "F")
        loader.AddSpectator("a+b")
        if analysis == "Regression":
            loader.AddTarget("y")
            loader.AddRegressionTree(files[1].Get("events"))
        else:
            for label, file in list(zip(classes, files, strict=True))[: 3 if analysis == "Multiclass" else 2]:
                loader.AddTree(file.Get("events"), label)
        loader.PrepareTrainingAndTestTree("", "!V")
        factory = ROOT.TMVA.Factory("job", f"Silent:!DrawProgressBar:Transformations=I:AnalysisType={analysis}")
        trees = "" if "NTrees" in options else "NTrees=12:"
        factory.BookMethod(loader, "BDT", "bdt", trees + options)
        factory.TrainAllMethods()
        Path(name, "weights", "job_bdt.weights.xml").rename(folder / f"{name}.xml")
        np.save(folder / f"{name}.npy", events)


def read(path, events):
    import ROOT

    file = ET.parse(path).getroot()
    reader = ROOT.TMVA.Reader("Silent")
    event, unused = np.zeros(events.shape[1], np.float32), np.zeros(1, np.float32)
    for index, variable in enumerate(file.findall("Variables/Variable")):
        reader.AddVariable(variable.get("Feature", variable.get("Expression")), event[index:])
    for spectator in file.findall("Spectators/Spectator"):
        reader.AddSpectator(spectator.get("Expression"), unused)
    reader.BookMVA("bdt", str(path))
    evaluate = {
        "Classification": lambda: reader.EvaluateMVA("bdt"),
        "Regression": lambda: reader.EvaluateRegression("bdt")[0],
        "Multiclass": lambda: list(reader.EvaluateMulticlass("bdt")),
    }[file.find("GeneralInfo/Info[@name='AnalysisType']").get("value")]
    scores = []
    for event[:] in events:
        scores.append(evaluate())
    return np.array(scores)


if __name__ == "__main__":
    folder = Path(sys.argv[2]).resolve()
    if sys.argv[1] == "train":
        with contextlib.chdir(folder):
            train(folder)
    for path in sorted(folder.glob("*.xml")):
        np.save(path.with_suffix(".scores.npy"), read(path, np.load(path.with_suffix(".npy"))))
