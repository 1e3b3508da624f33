import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from hepboost._core import Forest, Link, Model, Output, Tree, fold_of
from model.forests import KINDS, naive_sum, names, random_cuts, random_events, random_forest, random_model, random_tree

# Features, trees, depth, distinct thresholds and fullness: each reaches another path of the kernels.
SHAPES = [
    (1, 3, 1, 5, 1),
    (3, 17, 3, 40, 0.8),
    (5, 33, 4, 40, 1),
    (16, 20, 5, 40, 1),
    (30, 40, 6, 3000, 1),
    (2, 20, 7, 3000, 1),
    (33, 5, 8, 40, 1),
    (7, 3, 9, 40, 1),
    (70, 18, 10, 200, 0.95),
    (6, 2, 12, 40, 1),
    (5, 40, 90, 40, 0.5),
    (140, 3, 30, 200, 0.6),
    (4, 0, 3, 5, 1),
]


def case(shape, events=600):
    features, trees, depth, distinct, full = shape
    rng = np.random.default_rng(depth)
    cuts = random_cuts(rng, distinct)
    forest = random_forest(rng, features, trees, depth, cuts, full)
    return Model.from_forest(names(features), forest, Link.logistic), random_events(rng, events, features, cuts)


def one_by_one(model, X, output, ids=None):
    rows = [slice(row, row + 1) for row in range(len(X))]
    return np.concatenate([model.score(X[row], output, 1, None if ids is None else ids[row]) for row in rows])


def all_scores():
    parts = []
    for model, X in map(case, SHAPES):
        parts += [model.score(X, Output.raw), one_by_one(model, X[:100], Output.raw)]
    rng = np.random.default_rng(0)
    cuts = random_cuts(rng)
    committee = random_model("committee", rng, names(4), cuts)
    return np.concatenate([*parts, committee.score(random_events(rng, 300, 4, cuts))])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_arrays_and_single_events_match_a_naive_walk(shape):
    model, X = case(shape)
    scores = model.score(X, Output.raw)
    np.testing.assert_allclose(scores, naive_sum(model.forests[0], X), atol=2e-6)
    np.testing.assert_array_equal(one_by_one(model, X, Output.raw), scores)


@pytest.mark.parametrize("instructions", ["baseline", "avx2"])
def test_instruction_sets_agree_to_the_bit(instructions):
    code = "import sys; from model.test_scoring import all_scores; sys.stdout.buffer.write(all_scores().tobytes())"
    environment = os.environ | {"HEPBOOST_SIMD": instructions}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=Path(__file__).parents[1])
    np.testing.assert_array_equal(np.frombuffer(printed), all_scores())


@given(seed=st.integers(0, 2**32), features=st.integers(1, 40), events=st.integers(0, 700))
def test_layout_type_and_row_order_do_not_matter(seed, features, events):
    rng = np.random.default_rng(seed)
    cuts = random_cuts(rng)
    trees = [random_tree(rng, features, rng.integers(11), cuts) for _ in range(rng.integers(20))]
    model = Model.from_forest(names(features), Forest(trees), Link.identity)
    X = random_events(rng, events, features, cuts)
    scores = model.score(X)
    np.testing.assert_allclose(scores, naive_sum(model.forests[0], X), atol=2e-6)
    wide = X.astype(np.float64)
    for same in (wide, np.asfortranarray(X), np.asfortranarray(wide), np.repeat(X, 2, axis=1)[:, ::2]):
        np.testing.assert_array_equal(model.score(same), scores)
    np.testing.assert_array_equal(model.score(X[::-1]), scores[::-1])


@pytest.mark.parametrize("kind", KINDS)
def test_threads_and_batch_size_do_not_matter(kind):
    rng = np.random.default_rng(1)
    cuts = random_cuts(rng)
    model, X = random_model(kind, rng, names(6), cuts), random_events(rng, 20_000, 6, cuts)
    ids = rng.integers(2**64, size=len(X), dtype=np.uint64)
    with ThreadPoolExecutor(3) as pool:
        one, two, five = pool.map(lambda threads: model.score(X, Output.prediction, threads, ids), [1, 2, 5])
    np.testing.assert_array_equal(one, two)
    np.testing.assert_array_equal(one, five)
    np.testing.assert_array_equal(one_by_one(model, X[:200], Output.prediction, ids), one[:200])


def stump(threshold, values=(-1, 1)):
    return Tree(np.int32([0, -1, -1]), np.float32([threshold, 0, 0]), np.int32([1, 0, 0]), np.float32([0, *values]))


@pytest.mark.parametrize("copies", [1, 100])
def test_doubles_are_rounded_to_float_before_the_cut(copies):
    cut = np.float32(0.1)
    model = Model.from_forest(["x"], Forest([stump(cut)]), Link.identity)
    X = np.tile([float(cut), float(cut) - 1e-12, float(cut) - 1e-8, np.nan, 1e300], copies)[:, None]
    np.testing.assert_array_equal(model.score(X), np.tile([1, 1, -1, -1, 1], copies))


def test_probabilities_keep_their_precision_in_the_tails():
    model = Model.from_forest(["x"], Forest([stump(0, (-1000, 50))]), Link.logistic)
    np.testing.assert_allclose(
        model.score(np.array([[-1.0], [1]]), Output.probabilities), [[1, 0], [expit(-50), 1]], rtol=1e-12, atol=1e-300
    )


def test_each_kind_follows_its_formula():
    rng = np.random.default_rng(2)
    cuts = random_cuts(rng)
    X, ids = random_events(rng, 1000, 3, cuts), np.arange(1000, dtype=np.uint64)
    formulas = {
        "logistic": lambda sums: expit(sums[0]),
        "identity": lambda sums: sums[0],
        "exponential": lambda sums: np.exp(np.minimum(sums[0], 0.5)),
        "committee": lambda sums: expit(sums / 0.3).mean(axis=0),
        "steps": lambda sums: (sums > 0).mean(axis=0),
        "folds": lambda sums: expit(sums[fold_of(ids, 3, 7), np.arange(1000)]),
    }
    for kind, formula in formulas.items():
        model = random_model(kind, rng, names(3), cuts)
        forests = model.forests or [member.forests[0] for member in model.members]
        expected = formula(np.array([naive_sum(forest, X) for forest in forests]))
        np.testing.assert_allclose(model.score(X, event_ids=ids), expected, atol=2e-6, err_msg=kind)


def test_the_fold_hash_is_splitmix64():
    # Its first outputs for the state 0, as published with the generator.
    outputs = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    for seed, output in enumerate(outputs):
        assert fold_of(np.zeros(1, np.uint64), 999_983, seed)[0] == output % 999_983


@pytest.mark.parametrize(
    ("kind", "columns", "output", "message"),
    [
        ("logistic", 2, Output.raw, "needs 3 features, and got 2"),
        ("folds", 3, Output.raw, "needs each event's id"),
        ("identity", 3, Output.probabilities, "only a classifier"),
        ("committee", 3, Output.tmva, "uBoost"),
        ("exponential", 3, Output.tmva, "reweighter"),
    ],
)
def test_a_wrong_call_names_its_cause(kind, columns, output, message):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=message):
        random_model(kind, rng, names(3), random_cuts(rng)).score(np.zeros((5, columns)), output)
