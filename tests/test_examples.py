"""The example scripts run as users call them, and show what they are meant to show."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(script, *arguments, folder):
    done = subprocess.run([sys.executable, EXAMPLES / script, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize("case", ["mass", "flight-time", "dalitz"])
def test_uniform_classifiers_are_flatter_than_adaboost(case, tmp_path):
    printed = run("flat_selections.py", case, "--events", "8000", folder=tmp_path)
    cvm = {name: float(value) for name, value in re.findall(r"^(.+?) +AUC \S+ CvM (\S+)", printed, re.MULTILINE)}
    assert cvm["Flatness loss"] < cvm["AdaBoost"] / 2
    assert cvm["uBoost"] < cvm["AdaBoost"]
    assert {"efficiency.png", "tradeoff.png"} <= {path.name for path in (tmp_path / "uniformity").iterdir()}


def test_reweighters_close_the_opal_files(data_dir, tmp_path):
    files = data_dir / "opal_mc_hadrons.root", data_dir / "opal_data.root"
    options = "--features", "Ncharged", "E_ecal", "E_hcal", "--selection", "Ncharged >= 8 && 45.4 < E_lep < 45.8"
    printed = run("compare_reweighters.py", *files, *options, folder=tmp_path)
    before, after = map(float, re.search(r"Classifier AUC +(\S+) before, (\S+)", printed).groups())
    assert after - 0.5 < (before - 0.5) / 3
    assert (tmp_path / "reweighting" / "closure.png").exists()
