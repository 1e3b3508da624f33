"""The macros, and a compiled program, run outside the checkout with the paths that users are told to set."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import uproot

import hepboost
import hepboost.tmva
from tmva import jobs

MACROS = Path(__file__).parents[2] / "macros"


def shell(commands):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("ROOT_INCLUDE_PATH", "LD_LIBRARY_PATH")
    }
    script = f'set -e; eval "$("$0" -m hepboost.tmva)"; {commands}'
    done = subprocess.run(
        ["bash", "-c", script, sys.executable],
        env=environment,
        capture_output=True,
        text=True,
        timeout=500,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.root
def test_training_and_applying():
    shutil.copytree(MACROS, ".", dirs_exist_ok=True)
    shell("root -l -b -q make_events.C train.C; root -l -b -q apply.C")

    events = uproot.open("events.root:background").arrays(["mass", "tau_pt", "jet_pt", "met"], library="pd")
    expected = hepboost.load("dataset/weights/job_stable.weights.xml").tmva_response(events)
    np.testing.assert_allclose(uproot.open("scores.root:scores")["score"].array(), expected, atol=1e-5)
    tested = uproot.open("TMVA.root:dataset/TestTree").arrays(["classID", "plain", "saBDT", "stable"], library="pd")
    means = tested.groupby("classID").mean()
    assert (means.loc[0] > means.loc[1] + 0.1).all()


@pytest.mark.root
def test_a_cmake_project_that_only_books_by_name():
    for name, signal in (("signal", True), ("background", False)):
        jobs.write(jobs.events(signal, 200), f"{name}.root")
    Path("CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(analysis CXX)
        find_package(hepboost REQUIRED)
        add_executable(analysis analysis.cpp)
        target_link_libraries(analysis hepboost::tmva)
        target_compile_options(analysis PRIVATE -O0)""")
    Path("analysis.cpp").write_text("""
        #include <hepboost/tmva.hpp>
        #include <TFile.h>
        #include <TMVA/Factory.h>
        int main() {
            TFile signal("signal.root"), background("background.root");
            TMVA::DataLoader loader("dataset");
            loader.AddVariable("a");
            loader.AddSignalTree(signal.Get<TTree>("events"));
            loader.AddBackgroundTree(background.Get<TTree>("events"));
            TMVA::Factory factory("job", "Silent:AnalysisType=Classification");
            factory.BookMethod(&loader, "SABDT", "own", "NTrees=3");
            factory.TrainAllMethods();
        }""")
    shell("cmake -S . -B build; cmake --build build; env -u LD_LIBRARY_PATH build/analysis")
    assert len(jobs.forest("dataset/weights/job_own.weights.xml")) == 3


def test_loading_without_root_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ROOT", None)
    with pytest.raises(ImportError, match=r"needs ROOT.*root_base.*pip install"):
        hepboost.tmva.load.__wrapped__()


@pytest.mark.root
def test_loading_without_the_library_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setattr(hepboost.tmva, "_PREFIX", tmp_path)
    with pytest.raises(ImportError, match=r"built without ROOT.*pip install"):
        hepboost.tmva.load.__wrapped__()
