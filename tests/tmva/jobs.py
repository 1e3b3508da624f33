"""Small Factory jobs on generated trees."""

import functools
import itertools
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pandas as pd
import uproot

import hepboost.tmva

FEATURES = ["a", "b", "c"]
FIRST_HALF = "SplitMode=Block:MixMode=Block"
_numbers = itertools.count()
_open_files = []


@functools.cache
def root():
    hepboost.tmva.load()
    import ROOT

    ROOT.gInterpreter.Declare("""
        #include <TMVA/Reader.h>
        std::vector<double> reader_scores(const char* path, std::vector<std::string> names, const float* x, int n) {
            std::vector<float> event(names.size());
            TMVA::Reader reader("Silent");
            for (std::size_t k = 0; k < names.size(); ++k) reader.AddVariable(names[k], &event[k]);
            reader.BookMVA("model", path);
            std::vector<double> scores;
            for (int row = 0; row < n; ++row) {
                std::copy_n(x + row * event.size(), event.size(), event.begin());
                scores.push_back(reader.EvaluateMVA("model"));
            }
            return scores;
        }""")
    return ROOT


def events(signal, size=2000, integers=False, seed=0):
    """Features a, b and c, a weight w and an id. As integers, the features have a dozen values each."""
    rng = np.random.default_rng([seed, int(signal)])
    x = rng.normal([5.8, 5.5, 5.2] if signal else 5.0, 1.0 if signal else 1.4, (size, 3))
    table = pd.DataFrame((x * 1.5).round().clip(2, 13) if integers else x, columns=FEATURES).astype(np.float32)
    return table.assign(w=rng.uniform(0.5, 2, size).astype(np.float32), event=np.arange(size))


def write(table, path):
    with uproot.recreate(path) as file:
        file.mktree(
            "events",
            {name: np.asarray(column) if isinstance(column, pd.Series) else column for name, column in table.items()},
        )
    return str(path)


def read(path):
    with uproot.open(path) as found:
        return pd.DataFrame(found.arrays(library="np"))


def tree(table):
    _open_files.append(root().TFile.Open(write(table, f"tree{next(_numbers)}.root")))
    return _open_files[-1].Get("events")


def close_files():
    while _open_files:
        _open_files.pop().Close()


def loader(signal, background, *, variables=FEATURES, kind="F", weight="w", cut="", split=FIRST_HALF, plain=False):
    """Each class is a table or, for trees that the caller adds, None."""
    made = (root().TMVA if plain else root().hepboost).DataLoader("dataset")
    for variable in variables:
        made.AddVariable(variable, kind)
    for name, table in (("Signal", signal), ("Background", background)):
        made.GetDataSetInfo().AddClass(name)
        if table is not None:
            made.AddTree(tree(table), name)
    made.SetWeightExpression(weight)
    made.PrepareTrainingAndTestTree(cut, split)
    return made


def factory(*output, options=""):
    return root().TMVA.Factory("job", *output, f"Silent:!DrawProgressBar:AnalysisType=Classification{options}")


def train(data, options, method="SABDT"):
    """Train one method, and return its weight file."""
    title = f"model{next(_numbers)}"
    job = factory()
    job.BookMethod(data, method, title, options)
    job.TrainAllMethods()
    return Path(f"dataset/weights/job_{title}.weights.xml")


def scores(path, table, variables=FEATURES):
    """What the stock Reader gives."""
    x = np.ascontiguousarray(table[FEATURES] if isinstance(table, pd.DataFrame) else table, np.float32)
    return np.array(root().reader_scores(str(path), variables, x.ravel(), len(x)))


def weights_node(path):
    return ET.parse(path).find("Weights")


def forest(path):
    """The trees as text, equal only for identical models."""
    return [ET.tostring(tree) for tree in weights_node(path)]


def halves(signal, background):
    """The events that FIRST_HALF trains on, and their labels."""
    parts = [table.iloc[: len(table) // 2] for table in (signal, background)]
    return pd.concat(parts, ignore_index=True), np.repeat([1, 0], [len(part) for part in parts])
