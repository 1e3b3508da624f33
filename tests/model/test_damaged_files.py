"""Bad files get a ValueError that names the cause. Set HEPBOOST_FUZZ to a number of rounds to fuzz for longer."""

import gzip
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hepboost
from hepboost._core import Output
from hepboost.model import Predictor, read_model

FIXTURES = Path(__file__).parent / "version_1"
JSON = (FIXTURES / "logistic.json").read_text()
XML = Predictor(read_model(FIXTURES / "logistic.json")).model_.to_tmva().decode()


def with_tree(feature, left, value):
    file = json.loads(JSON)
    file["model"]["forest"]["trees"] = [{"feature": feature, "left": left, "value": value}]
    return json.dumps(file)


def with_estimator(**changes):
    file = json.loads(JSON)
    return json.dumps(file | {"estimator": file["estimator"] | changes})


def with_model(**changes):
    empty = {"kind": "committee", "width": 0, "features": ["a"], "forests": [{"bias": 0, "trees": []}]}
    return json.dumps({"format": "hepboost", "version": 1, "model": empty | changes})


def chain(depth):
    return with_tree([0, *[-1, 0] * (depth - 1), -1, -1], [1, *range(2, 2 * depth + 2)], [0] * (2 * depth + 1))


DAMAGED = {
    "is empty": "",
    "neither a hepboost model file": "version https://git-lfs.github.com/spec/v1",
    "not a hepboost model file": '{"learner": {}}',
    "not valid JSON at byte": JSON[:-40],
    "format version 2.*upgrade": JSON.replace('"version":1', '"version":2'),
    '"kind" is "network"': JSON.replace("tree_sum", "network"),
    '"bias" is missing': JSON.replace('"bias"', '"bais"'),
    "number is too large": JSON.replace('"version":1', '"version":1e999'),
    "whole numbers": with_tree([2**32, -1, -1], [1, 0, 0], [0, 0, 0]),
    "differ in length": with_tree([0, -1, -1], [1, 0], [0, 0, 0]),
    "no nodes": with_tree([], [], []),
    "must follow it": with_tree([0, -1, -1], [0, 0, 0], [0, 0, 0]),
    "within its tree": with_tree([0, -1, -1], [2**31 - 1, 0, 0], [0, 0, 0]),
    "two parents": with_tree([0, 0, 0, -1, -1], [1, 3, 3, 0, 0], [0] * 5),
    "feature that the model lacks": with_tree([9, -1, -1], [1, 0, 0], [0, 0, 0]),
    "not finite": with_tree([-1], [0], [1e300]),
    "200 levels": chain(201),
    "100,000 features": with_model(features=["a"] * 100_001),
    "100,000 forests": with_model(forests=[{"bias": 0, "trees": []}] * 100_001),
    "1,000 folds": with_model(kind="folds", seed=0, members=[json.loads(with_model())["model"]] * 1001),
    "64 levels": '{"a":' * 100_000,
    "4 million lists": '{"a":[' + "[]," * 4_000_000,
    "'system' is not a class": with_estimator(**{"class": "system"}),
    "'load' is not a class": with_estimator(**{"class": "load"}),
    "not the name of a fitted attribute": with_estimator(fitted={"__class__": 1}),
    "does not belong": with_estimator(fitted={}),
    "cannot interpret": with_estimator(
        fitted={"a_": {"type": "array", "dtype": "U999999999", "shape": [], "items": []}}
    ),
    "damaged or cut short": XML[:-40],
    "cut short: Compressed": gzip.compress(XML.encode())[:-40],
    "unknown encoding": XML.replace('version="1.0"', 'version="1.0" encoding="none"'),
    "DOCTYPE": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>',
    "no complete <MethodSetup>": "<html/>",
    "the method MLP": XML.replace("BDT::", "MLP::"),
    "BoostType=Magic": XML.replace(">Grad<", ">Magic<"),
    "the transform Rearrange": XML.replace('ons="0"/>', 'ons="1"><Transform Name="Rearrange"/></Transformations>'),
    "100 transforms": XML.replace('ons="0"/>', 'ons="101">' + '<Transform Name="Id"/>' * 101 + "</Transformations>"),
    "VarTransform=D but no transform": XML.replace("<Options>", '<Options><Option name="VarTransform">D</Option>'),
    "the option Normalise": XML.replace("<Options>", '<Options><Option name="Normalise">True</Option>'),
    "as many trees": XML.replace('NTrees="', 'NTrees="9999'),
    "unknown variable": XML.replace('IVar="0"', 'IVar="77"'),
    "Cut of <Node> is not a number": XML.replace('Cut="', 'Cut="x'),
    "lacks a daughter": XML.replace('pos="r"', 'pos="l"'),
    "nested deeper": "<a>" * 100_000,
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_the_error_names_the_file_and_the_cause(tmp_path, cause):
    content = DAMAGED[cause]
    (tmp_path / "broken").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ValueError, match=f"broken.*{cause}"):
        hepboost.load(tmp_path / "broken")


def test_the_deepest_allowed_tree_loads(tmp_path):
    (tmp_path / "deep.json").write_text(chain(200))
    assert hepboost.load(tmp_path / "deep.json").decision_function(np.ones((40, 3))).shape == (40,)


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="sanitisers reserve more address space than the cap")
@pytest.mark.parametrize(("unit", "megabytes", "cause"), [(b" ", 4000, "256 MiB"), (b"<b/>", 200, "2 million XML")])
def test_huge_files_are_refused_under_a_cap(tmp_path, unit, megabytes, cause):
    (tmp_path / "huge.gz").write_bytes(gzip.compress(b"<a>") + gzip.compress(unit * (2**20 // len(unit))) * megabytes)
    code = """
import resource, sys
from hepboost.model import read_model
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
read_model(sys.argv[1])"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run([sys.executable, "-c", code, tmp_path / "huge.gz"], capture_output=True, env=environment)
    assert cause in run.stderr.decode().splitlines()[-1]


ODD_NUMBERS = "0 -1 1 2 3 255 256 1e9 2147483647 4294967295 -0.0 1e-45 3.4e38 -3.4e38 1e39 1e308 0.5 nan inf null [] {}"
PARTS = [
    r"-?\d+(\.\d+)?(e[-+]?\d+)?",
    r'"[^"]*"',
    r"\[[^][]*\]|<[^<>]*/>",
    r'\{[^{}]*\},?| \w+="[^"]*"',
    r"(?s)<(\w+)[^<>]*[^/]>((?!<\1\b).)*?</\1>",
]


def mutate(text, rng):
    """Mostly keeps the syntax valid, so that the damage reaches our own checks."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        parts = list(re.finditer(rng.choice([PARTS[0], *PARTS]), text))
        if parts:
            part = rng.choice(parts)
            new = rng.choice([*rng.choices(ODD_NUMBERS.split(), k=2), rng.choice(parts)[0], part[0] * 2, ""])
            text = text[: part.start()] + new + text[part.end() :]
    return text


@pytest.mark.parametrize(
    "path", sorted([*FIXTURES.glob("*.json"), *FIXTURES.glob("*.xml")]), ids=lambda path: path.name
)
def test_a_mutated_file_is_refused_or_scores_alike_in_both_kernels(tmp_path, path):
    rng, original, refused = random.Random(0), path.read_text(), 0
    for _ in range(int(os.environ.get("HEPBOOST_FUZZ", "60"))):
        (tmp_path / "mutant").write_text(mutate(original, rng))
        try:
            model = hepboost.load(tmp_path / "mutant").model_
        except ValueError:
            refused += 1
            continue
        X = np.random.default_rng(0).choice([-1e38, -1, 0, 0.3, 2, np.nan, np.inf], (40, len(model.features)))
        ids = np.arange(40, dtype=np.uint64)
        scores = model.score(X, Output.prediction, 1, ids)
        np.testing.assert_array_equal(model.score(X[:9], Output.prediction, 1, ids[:9]), scores[:9])
        np.testing.assert_array_equal(type(model).from_json(model.to_json()).score(X, event_ids=ids), scores)
    assert refused > 0
