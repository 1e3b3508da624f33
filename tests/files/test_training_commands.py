import html
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import hepboost as library
from hepboost import io
from hepboost.cli import _classifying, _judging
from hepboost.cli._analysis import read_analysis
from hepboost.cli._report import Section
from hepboost.io import _pieces
from reweight.reweight_samples import with_fitted_mass

FEATURES = ["jet1_pt", "lep1_pt", "met", "dijet_mass"]
TOP = f'features = {FEATURES}\nweight = "weight"\n'
SAMPLES = '[signal]\nfiles = "signal.root"\n[background]\nfiles = "background.root"\n'
QUICK = "[model]\nn_estimators = 10\n"
JES = '[variations.JES]\nup = { jet1_pt = "1.1 * jet1_pt" }\ndown = { jet1_pt = "0.9 * jet1_pt" }\n'


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of a small run."""
    import matplotlib.pyplot as plt

    monkeypatch.setattr(Section, "add_figure", lambda *_, **__: plt.close("all"))


def write(*parts):
    Path("analysis.toml").write_text("".join(parts))


def figures(printed):
    return dict(re.split(r"\s\s+", line, maxsplit=1) for line in printed.splitlines())


def titles(path="analysis.report.html"):
    return re.findall("<h2>(.*)</h2>", Path(path).read_text())


def test_the_figures_are_those_of_the_library_on_the_friend_trees(hepboost, samples, undrawn):
    write(TOP, 'event_id = "event"\nfolds = 2\nselection = "jet1_pt > 40"\n', SAMPLES, JES, QUICK, 'method = "bdt"')
    printed = figures(hepboost("train"))
    hepboost("apply", "analysis.model.json", "*.root")

    columns = [*FEATURES, "weight", "event", "score"]
    parts = [io.read(f"{name}.root", columns, friends=f"friends/{name}.root") for name in ("background", "signal")]
    every = pd.concat(parts, keys=[0, 1], names=["y"]).reset_index()
    model = library.load("analysis.model.json")
    np.testing.assert_array_equal(every.score, model.predict_proba(every, event_id=every.event)[:, 1])

    def selected(factor):
        events = every.assign(jet1_pt=factor * every.jet1_pt.astype(float)).query("jet1_pt > 40")
        return library.Sample(events[FEATURES], events.y, events.weight, events.event)

    nominal, jes = selected(1), library.Variation("JES", selected(1.1), selected(0.9))
    expected = library.significance.evaluate(model, nominal.X, nominal.y, nominal.weights, [jes], event_id=nominal.ids)
    folded = library.Folded(library.BDTClassifier(n_estimators=10, signal_to_background=1), 2)
    folded.fit(nominal.X, nominal.y, nominal.weights, event_id=nominal.ids)
    np.testing.assert_allclose(every.score, folded.predict_proba(every, event_id=every.event)[:, 1], rtol=1e-5)
    auc = roc_auc_score(nominal.y, every.score[nominal.X.index], sample_weight=nominal.weights)
    assert (printed["AUC"], printed["AAMS"].split()[0]) == (f"{auc:.4f}", f"{expected.aams:.2f}")
    assert printed["Without systematics"] == f"{expected.ams:.2f}" != f"{expected.aams:.2f}"
    assert figures(hepboost("evaluate")) == printed


def test_test_events_stay_out_of_training_and_of_no_evaluation(hepboost, samples, undrawn):
    noise = np.random.default_rng(0).normal(size=(3000, 3))
    pd.DataFrame(noise, columns=list("abc")).assign(label=np.arange(3000) % 2).to_csv("noise.csv", index=False)
    hepboost("init", "noise.csv")
    write(
        Path("analysis.toml").read_text(), "n_estimators = 40\nmax_depth = 8\nmin_samples_leaf = 1\nlearning_rate = 0.5"
    )
    printed = figures(hepboost("train"))
    assert float(printed["AUC"]) == pytest.approx(0.5, abs=0.06)
    assert figures(hepboost("evaluate")) == printed
    assert float(figures(hepboost("evaluate", "--all-events"))["AUC"]) > 0.8


def test_a_sample_too_large_for_memory_gives_the_same_result(hepboost, samples, undrawn, monkeypatch):
    write(TOP, 'event_id = "event"\nfolds = 2\n', SAMPLES, JES, QUICK, "yield_strength = 0.3\npair_strength = 10")
    in_memory = hepboost("train")
    assert isinstance(library.load("analysis.model.json").estimator, library.StableBDTClassifier)
    monkeypatch.setattr(_pieces, "MOST_KEPT_BYTES", 0)
    assert hepboost("train") == in_memory


def test_the_report_is_whole_and_names_stay_text(hepboost, samples):
    odd = ['<script>alert("x")</script>', "a & b $_^$", "=1+1"]
    for name, frame in samples.items():
        frame.rename(columns=dict(zip(FEATURES, odd, strict=False))).to_csv(f"{name}.csv", index=False)
    variation = '[variations."<i>JES</i>"]\nup = { "=1+1" = "1.1 * `=1+1`" }\n'
    tables = SAMPLES.replace(".root", ".csv") + 'name = "<b>t&t</b>"\n'
    write(f'features = {odd}\nflat_in = ["mass"]\n', tables, variation, QUICK, 'method = "bdt"')
    hepboost("train")
    page = Path("analysis.report.html").read_text()
    assert titles() == [
        *("Separation and overtraining", "Significance", "Impacts", "Flatness of the background"),
        *("Importances", "Events", "Configuration"),
    ]
    assert not re.search("<(script|i|b)>", page)
    assert f"<td>{html.escape('<b>t&t</b>')}</td>" in page
    assert re.findall(r'(?:src|href)="(?!#)(\w+)', page) == ["data"] * 8
    assert library.load("analysis.model.json").model_.features == odd


def test_flat_in_mass(hepboost, samples, undrawn):
    top = 'features = ["lep1_pt", "lep2_pt", "met", "dijet_mass"]\nflat_in = "mass"\n'
    write(top, SAMPLES, '[model]\nn_estimators = 40\nmethod = "bdt"')
    assert figures(hepboost("train"))["CvM of the background"].endswith("(p < 0.001)")
    write(top, SAMPLES, "[model]\nn_estimators = 40\nstrength = 30")
    assert float(re.search(r"CvM.*\(p = (.*)\)", hepboost("train"))[1]) > 0.01
    assert "mass" not in library.load("analysis.model.json").model_.features


@pytest.mark.parametrize(
    "method", ["n_estimators = 10\nstrength = 3", 'method = "uboost"\nn_estimators = 5\nefficiency_steps = 3']
)
def test_uniform_models_with_folds_and_signed_weights_are_applied_without_the_mass(hepboost, samples, undrawn, method):
    signed = TOP.replace('"weight"', '"weight * where(event % 5 == 0, -1e-6, 1e-6)"')
    write(signed, 'event_id = "event"\nfolds = 2\nflat_in = "mass"\n', SAMPLES, "[model]\n", method)
    printed = figures(hepboost("train"))
    every = pd.concat(samples.values(), keys=[1, 0], names=["y"]).reset_index().sample(frac=1, random_state=0)
    every[["event", *FEATURES[::-1]]].to_parquet("shuffled.parquet")
    hepboost("apply", "analysis.model.json", "shuffled.parquet")
    weights = every.weight * np.where(every.event % 5, 1, -1)
    scores = io.read("friends/shuffled.parquet").score
    auc = library.uniform.assess(scores, every.mass, every.y, weights, uniform_label=0).auc
    assert printed["AUC"] == f"{auc:.4f}"
    assert auc > 0.6


@pytest.mark.parametrize(("least", "searches"), [(0, [True, False]), (10**6, [True, True])])
def test_the_folds_of_a_large_sample_share_one_search(hepboost, samples, undrawn, monkeypatch, least, searches):
    monkeypatch.setattr(_classifying, "SHARED_TUNING_EVENTS", least)
    write(TOP, 'event_id = "event"\nfolds = 2\nflat_in = "mass"\n', SAMPLES, QUICK, "tolerance = 1")
    hepboost("train")
    first, second = members = library.load("analysis.model.json").estimators_
    assert [bool(member.tradeoff_) for member in members] == searches
    assert searches[1] or first.strength_ == second.strength_
    assert ("took those of the first" in Path("analysis.report.html").read_text()) != searches[1]


def test_a_plain_bdt_does_not_depend_on_the_expected_yields(hepboost, samples, undrawn):
    scores = []
    for scale in (1, 2**12):
        write(TOP, SAMPLES, f"scale = {scale}\n", QUICK)
        hepboost("train")
        scores.append(library.load("analysis.model.json").predict_proba(samples["signal"]))
    np.testing.assert_allclose(*scores, atol=1e-4)


def test_a_dataset_of_one_event_keeps_its_expected_yield(hepboost, samples, undrawn):
    samples["background"][:1].to_parquet("rare.parquet")
    rare = '[background.rare]\nfiles = "rare.parquet"\nexpected_yield = 7.5\n'
    write(TOP, 'event_id = "event"\nfolds = 2\n', SAMPLES.replace("[background]", "[background.usual]"), rare, QUICK)
    hepboost("train")
    assert re.search(r"<td>rare</td>[^.]*<td>1</td>\s*<td>7.5</td>", Path("analysis.report.html").read_text())


def test_the_shape_is_also_drawn_at_a_tight_cut(monkeypatch):
    legends = {}
    monkeypatch.setattr(Section, "add_figure", lambda _, ax, name: legends.update({name: ax.get_legend().get_texts()}))
    X = pd.DataFrame({_judging.SCORE: np.arange(1000), "mass": np.arange(1000) % 50})
    _judging._draw_flatness(Section("", ""), _judging._Class(X, np.ones(1000)), ["mass"], cut=990)
    assert legends["Shape of mass after cuts"][-1].get_text() == "1% pass"


@pytest.mark.parametrize(
    ("is_peaked", "expected"), [(True, r"1[45]\d% of it \(p < 0.001"), (False, r"\d% of it \(p = ")]
)
def test_the_flatness_at_the_chosen_cut_is_a_headline(undrawn, is_peaked, expected):
    scores, mass = np.random.default_rng(0).random((2, 20_000))
    mass[scores > 0.99] *= 0.3 if is_peaked else 1
    headlines = {}
    report = SimpleNamespace(headline=headlines.__setitem__, section=Section)
    events = _judging._Class(pd.DataFrame({_judging.SCORE: scores, "mass": mass}), np.ones(len(mass)))
    _judging._add_flatness(report, {"background": events}, ["mass"], cut=0.99)
    assert re.search(expected, headlines["Efficiency of the background"])


def test_a_constant_variable_still_gets_its_report(hepboost, samples, undrawn):
    write(TOP, 'flat_in = "0 * mass"\n', SAMPLES, QUICK, "strength = 1")
    hepboost("train")
    assert "Not drawn: 0 * mass has too few distinct values" in Path("analysis.report.html").read_text()


def test_a_sample_too_small_for_a_cut_still_gets_its_report(hepboost, samples, undrawn):
    write(TOP, 'selection = "event % 50 == 0"\n', SAMPLES, QUICK)
    assert list(figures(hepboost("train"))) == ["AUC"]
    assert "Not computed: no cut leaves" in Path("analysis.report.html").read_text()


def test_a_large_sample_is_thinned_for_the_auc(hepboost, samples, undrawn, monkeypatch):
    write(TOP, SAMPLES, QUICK)
    whole = figures(hepboost("train"))
    monkeypatch.setattr(_judging, "MOST_EVENTS", 400)
    thinned = figures(hepboost("evaluate"))
    assert thinned["AAMS"] == whole["AAMS"]
    assert float(thinned["AUC"]) == pytest.approx(float(whole["AUC"]), abs=0.03)


@pytest.mark.parametrize("top", ["", 'event_id = "event"\nfolds = 2\n'])
def test_reweighting_moves_the_original_to_the_target(hepboost, undrawn, top):
    rng = np.random.default_rng(0)
    for name, power in (("mc", 1), ("data", 2)):
        weights = rng.choice([1.0, 0, -1], 4000, p=[0.8, 0.1, 0.1])
        frame = pd.DataFrame({"x": rng.power(power, 4000), "event": np.arange(4000), "w": weights})
        frame.to_parquet(f"{name}.parquet")
    samples = 'original = "mc.parquet"\ntarget = "data.parquet"\n'
    write(top, 'features = ["x"]\nweight = "w"\n', samples, '[model]\nmethod = "gb"')
    assert "Classifier AUC after" in hepboost("reweight")
    assert titles()[:3] == ["Closure", "Features", "Importances"]
    hepboost("apply", "analysis.model.json", "mc.parquet", "--keep", "x", "--keep", "w")
    weighted = pd.read_parquet("friends/mc.parquet")
    assert np.average(weighted.x, weights=weighted.multiplier * weighted.w) == pytest.approx(2 / 3, abs=0.02)
    assert weighted.multiplier @ weighted.w == pytest.approx(weighted.w.sum())


def outputs():
    return {path.name: path.read_bytes() for path in Path().iterdir() if re.search("model|report", path.name)}


def second_run(command):
    """Sets up a run whose outputs exist already, and returns those."""
    if command == "train":
        write(TOP, SAMPLES, "[model]\nn_estimators = 1")
    else:
        halves = [
            f'[{name}]\nfiles = "background.root"\nselection = "event % 2 == {half}"\n'
            for half, name in enumerate(("original", "target"))
        ]
        write('features = ["met"]\n', *halves, '[model]\nmethod = "gb"\nn_estimators = 1')
    for name in ("analysis.model.json", "analysis.report.html"):
        Path(name).write_text("earlier")
    return outputs()


@pytest.mark.parametrize("command", ["train", "reweight"])
def test_a_full_disk_leaves_the_earlier_model_and_report(hepboost, samples, undrawn, full_disk, command):
    before = second_run(command)
    with full_disk(50), pytest.raises(SystemExit, match=r"too large.*model\.json"):
        hepboost(command)
    assert outputs() == before

    write(Path("analysis.toml").read_text(), "\n#", "The report quotes this. " * 1000)
    with full_disk(20_000), pytest.raises(SystemExit, match=r"too large.*report\.html"):
        hepboost(command)
    left = outputs()
    pending = left.pop("pending.analysis.model.json")
    assert left == before

    hepboost(command)
    assert outputs().keys() == before.keys()
    assert outputs()["analysis.model.json"] == pending
    assert "Events" in titles()


@pytest.mark.parametrize(("command", "ending"), [("train", signal.SIGKILL), ("reweight", signal.SIGTERM)])
def test_a_killed_run_leaves_the_earlier_model_and_report(hepboost, samples, command, ending):
    before = second_run(command)
    with subprocess.Popen([sys.executable, "-m", "hepboost", command], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Wrote"))  # Drawing the report is still to come.
        process.send_signal(ending)
        assert process.wait() != 0
    assert before.items() < outputs().items()
    assert library.load("pending.analysis.model.json").n_features_in_


def test_the_draft_of_a_reweighting_finds_the_s_weights(hepboost):
    pd.DataFrame(dict.fromkeys(["pt", "PIDweight"], (1, 2))).to_csv("mc.csv", index=False)
    pd.DataFrame(dict.fromkeys(["pt", "nbkg_sw", "nsig_sw"], (1, 2))).to_csv("data.csv", index=False)
    hepboost("init", "mc.csv", "data.csv", "--reweight")
    text = Path("analysis.toml").read_text()
    assert tomllib.loads(text)["target"]["weight"] == "nsig_sw"
    assert '# Not in the weight: "PIDweight"' in text


def test_the_draft_of_a_reweighting_leaves_out_the_fitted_mass(hepboost):
    X, Y, weights = with_fitted_mass(2000, background=1000)
    X.to_csv("mc.csv", index=False)
    Y.assign(nsig_sw=weights).to_csv("data.csv", index=False)
    hepboost("init", "mc.csv", "data.csv", "--reweight")
    assert tomllib.loads(Path("analysis.toml").read_text())["features"] == ["pt", "eta"]


def test_the_draft_finds_bookkeeping_and_variations(hepboost):
    columns = [
        "EventId",
        "run",
        "Weight",
        "KaggleWeight",
        "gen_pt",
        "pt",
        "pt_jesUp",
        "pt_jesDown",
        'm "ll"',
        "WeightUp",
    ]
    pd.DataFrame(dict.fromkeys(columns, (1, 2)) | {"Label": ["s", "b"]}).to_csv("both.csv", index=False)
    hepboost("init", "both.csv", "-o", "study/first.toml")
    draft = tomllib.loads(Path("study/first.toml").read_text())
    assert (draft["features"], draft["event_id"]) == (["pt", 'm "ll"'], "EventId")
    assert draft["signal"] == {"files": "../both.csv", "selection": "Label == 's'", "weight": "Weight"}
    assert draft["variations"] == {
        "jes": {"up": {"pt": "pt_jesUp"}, "down": {"pt": "pt_jesDown"}},
        "Weight": {"up": {"Weight": "WeightUp"}},
    }
    with pytest.raises(SystemExit, match="exists already"):
        hepboost("init", "both.csv", "-o", "study/first.toml")


def test_the_draft_of_nanoaod_is_short_and_readable(hepboost, data_dir):
    hepboost("init", data_dir / "nanoaod_ttbar.root")
    features = tomllib.loads(Path("analysis.toml").read_text())["features"]
    assert {"Jet_pt[0]", "MET_pt"} < set(features)
    assert io.read(data_dir / "nanoaod_ttbar.root", features).shape[1] < 20


def described(path):
    analysis = read_analysis(path, ("background", "signal"))
    datasets = [vars(dataset) for group in analysis.groups.values() for dataset in group]
    return analysis.features, datasets, [vars(varied) for varied in analysis.variations]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("features", "Features").replace("[signal]", "[SIGNAL]").replace("files", "Files"),
        lambda text: text.replace("event_id", "event-id").replace("= 2", '= "2"'),
        lambda text: text.replace("[background]", "[[background]]"),
    ],
    ids=["windows", "letter case", "hyphens and quoted numbers", "array of tables"],
)
def test_forms_of_one_toml_file_mean_the_same(tmp_path, change):
    path, text = tmp_path / "a.toml", f'event_id = "event"\n{TOP}{SAMPLES}scale = 2\n{JES}'
    path.write_text(text)
    expected = described(path)
    path.write_bytes(change(text).encode())
    assert described(path) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOP + 'selction = "1"\n' + SAMPLES, "Did you mean 'selection'"),
        (TOP + SAMPLES + 'wieght = "1"', r"key in \[background\]: 'wieght'. Did you mean 'weight'"),
        (TOP + SAMPLES + "scale = 0,5", "line 7.*\n +scale = 0,5\nWrite numbers with a decimal point"),
        (TOP + SAMPLES + 'scale = "high"', r"\[background\]: Expected `float`.*`scale`"),
        (TOP + SAMPLES + "[model]\nn_estimator = 3", "Did you mean 'n_estimators'"),
        (TOP + SAMPLES + '[model]\nmethod = "stabel"', "Did you mean 'stable'"),
        (TOP + SAMPLES + '[model]\nmethod = "uboost"', "needs flat_in"),
        (TOP + SAMPLES + 'tree = "Events"', "Did you mean 'events'"),
        (TOP.replace("met", "MET") + SAMPLES, "Did you mean 'met'"),
        (TOP + SAMPLES + "[variations.JES]", "unknown variation: 'JES'"),
        (TOP + SAMPLES + JES + 'up_weight = "1"', "mixes forms"),
        (TOP + "folds = 3\n" + SAMPLES, "folds need an event_id"),
        (TOP + SAMPLES + '[output]\nmodel = "signal.root"', "must end in .json"),
        (TOP + 'signal = "signal.root"', r"no \[background\]"),
        (TOP + 'event_id = "1"\n' + SAMPLES, "too few distinct values"),
        (TOP + SAMPLES + 'weight = "sqrt(-1)"', r"of background is NaN or infinite for (\d+) of \1 events"),
        (TOP + SAMPLES + 'weight = "-1"', r"background \((\d+) events\) sum to -\1,"),
        (SAMPLES, "features must be a list"),
        ("a = " + "[" * 5000, "nested|not valid TOML"),
    ],
    ids=range(19),
)
def test_mistakes_are_named_and_nothing_is_written(hepboost, samples, text, message):
    write(text)
    with pytest.raises(SystemExit, match=message):
        hepboost("train")
    assert sorted(path.name for path in Path().iterdir()) == ["analysis.toml", "background.root", "signal.root"]
