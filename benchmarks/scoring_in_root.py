"""Time one event from C++ against TMVA::Reader, and an RDataFrame column against RReader."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
import ROOT

import hepboost
import hepboost.tmva

LOOPS = """
#include <TMVA/RInferenceUtils.hxx>
#include <TMVA/RReader.hxx>
#include <hepboost/scorer.hpp>
#pragma cling optimize(2)

struct Loops {
    hepboost::Model model;
    std::vector<float> event;
    TMVA::Reader reader{"Silent"};
    TMVA::Experimental::RReader frame_reader;

    Loops(const std::string& path) : model(hepboost::load(path)), event(model.features().size()), frame_reader(path) {
        for (std::size_t k = 0; k < event.size(); ++k) reader.AddVariable(model.features()[k], &event[k]);
        reader.BookMVA("bdt", path);
    }
    double ours(const float* table, std::size_t rows) {
        double sum = 0;
        for (std::size_t row = 0; row < rows; ++row) sum += model.score({table + row * event.size(), event.size()});
        return sum / rows;
    }
    double stock(const float* table, std::size_t rows) {
        const TString name = "bdt";
        double sum = 0;
        for (std::size_t row = 0; row < rows; ++row) {
            std::copy_n(table + row * event.size(), event.size(), event.begin());
            sum += reader.EvaluateMVA(name);
        }
        return sum / rows;
    }
    template <std::size_t N>
    ROOT::RDF::RNode stock_column(ROOT::RDF::RNode frame) {
        return frame.Define("scores", TMVA::Experimental::Compute<N, float>(frame_reader), model.features())
            .Define("score", [](const std::vector<float>& scores) { return double{scores[0]}; }, {"scores"});
    }
};
"""
STOCK_EVENTS = 50_000


def write_tree(X: Any, path: Path) -> str:
    """With small clusters, so that threads can share the events."""
    options = ROOT.RDF.RSnapshotOptions()
    options.fAutoFlush = len(X) // 10
    columns = {f"x{k}": np.ascontiguousarray(X[:, k]) for k in range(X.shape[1])}
    ROOT.RDF.FromNumpy(columns).Snapshot("events", str(path), "", options)
    return str(path)


def frame_of(path: str) -> Any:
    return ROOT.RDF.AsRNode(ROOT.RDataFrame("events", path))


def time_column(frame: Any) -> float:
    """The first loop compiles the column, so the shortest time leaves that out."""
    return harness.timed(lambda: frame.Sum["double"]("score").GetValue())[0]


def rows(X: Any, y: Any, threads: int, folder: Path) -> Iterator[list[object]]:
    few = X[:STOCK_EVENTS]
    all_file, few_file = write_tree(X, folder / "all.root"), write_tree(few, folder / "few.root")

    def row(name: str, ours: float, stock: float, reading: float = 0) -> list[object]:
        ours, stock, reading = 1e9 * ours / len(X), 1e9 * stock / len(few), 1e9 * reading / len(X)
        return [name, ours, stock, stock / ours, reading]

    for depth in (3, 6):
        path = str(folder / f"{depth}.weights.xml")
        hepboost.BDTClassifier(n_estimators=200, max_depth=depth).fit(X[:100_000], y[:100_000]).to_tmva(path)
        loops = ROOT.Loops(path)
        stock, mean = harness.timed(partial(loops.stock, few, len(few)))
        np.testing.assert_allclose(loops.ours(few, len(few)), mean, atol=1e-6)
        yield row(f"One event, depth {depth}", harness.timed(partial(loops.ours, X, len(X)))[0], stock)
        for count in (1, threads):
            if count > 1:
                ROOT.EnableImplicitMT(count)
            ours = time_column(ROOT.hepboost.Define(frame_of(all_file), "score", path))
            stock = time_column(loops.stock_column[X.shape[1]](frame_of(few_file)))
            reading = time_column(
                frame_of(all_file).Define("score", "+".join(["0.0", *map(str, loops.model.features())]))
            )
            yield row(f"RDataFrame, depth {depth}, {count} thread(s)", ours, stock, reading)
            if count > 1:
                ROOT.DisableImplicitMT()


if __name__ == "__main__":
    options = harness.parser(__doc__, events=500_000).parse_args()
    hepboost.tmva.load()
    ROOT.gInterpreter.Declare(LOOPS)
    with tempfile.TemporaryDirectory() as scratch:
        results = rows(*harness.events(options), options.threads, Path(scratch))
        harness.print_table(
            ["Case", "hepboost, ns per event", "TMVA, ns per event", "Ratio", "Reading alone, ns"], results
        )
