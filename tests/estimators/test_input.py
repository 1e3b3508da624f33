import subprocess
import sys

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepboost import BDTClassifier, BinnedFeatures
from hepboost._validation import as_event_ids, as_features, take_rows


def unaligned(matrix):
    buffer = np.zeros(matrix.nbytes + 1, np.uint8)[1:]
    result = buffer.view(matrix.dtype).reshape(matrix.shape)
    result[:] = matrix
    return result


FORMS = {
    "rows": lambda X: np.ascontiguousarray(X),
    "columns": lambda X: np.asfortranarray(X),
    "float64": lambda X: X.to_numpy(np.float64),
    "strided": lambda X: np.repeat(np.repeat(X.to_numpy(), 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X.to_numpy()[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": lambda X: X.to_numpy().astype(">f4"),
    "unaligned": lambda X: unaligned(X.to_numpy()),
    "masked": lambda X: np.ma.array(X.fillna(7).to_numpy(), mask=X.isna()),
    "lists": lambda X: X.to_numpy().tolist(),
    "numbered frame": lambda X: pd.DataFrame(X.to_numpy()),
    "mixed frame": lambda X: X.astype({"n_vertices": int, "mass": float}),
    "nullable frame": lambda X: X.astype("Float32"),
    "dictionary": lambda X: {name: X[name].to_numpy() for name in X},
    "numbered dictionary": lambda X: dict(reversed(list(enumerate(X.to_numpy().T)))),
    "records": lambda X: X.to_records(index=False),
    "arrow": lambda X: pa.Table.from_pandas(X),
    "awkward": lambda X: ak.from_arrow(pa.Table.from_pandas(X)),
}


@pytest.fixture(scope="module")
def table(events):
    return events.X.assign(met=events.X.met.where(events.X.met > 15))


@pytest.fixture(scope="module")
def model(table, events):
    return BDTClassifier(n_estimators=10).fit(table, events.y)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_same_model_and_scores(form, table, events, model):
    X, expected = FORMS[form](table), model.decision_function(table)
    np.testing.assert_array_equal(model.decision_function(X), expected)
    np.testing.assert_array_equal(BDTClassifier(n_estimators=10).fit(X, events.y).decision_function(X), expected)
    for rows in (np.array([7]), np.array([9, 2, 300])):
        np.testing.assert_array_equal(model.decision_function(take_rows(X, rows)), expected[rows])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_arrays_and_frames_are_not_copied(dtype):
    matrix = np.ones((1000, 4), dtype)
    for X in (matrix, matrix.T, matrix[::2, 1:], pd.DataFrame(matrix, columns=list("abcd"), copy=False)):
        assert np.shares_memory(as_features(X), matrix)


def test_no_events_give_no_scores(model, table):
    assert model.predict_proba(table[:0]).shape == (0, 2)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "name": ["x", "y"]}), "column 'name' of X must hold one number"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), "more than one column called 'a'"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "column 'b' of X has 3 events"),
        (ak.Array({"jets": [[1.0], [2.0, 3.0]]}), "column 'jets' of X must hold one number"),
    ],
)
def test_a_bad_column_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        BDTClassifier().fit(X, [0, 1])


def test_features_binned_in_chunks_give_the_same_model(model, table, events):
    binned = BinnedFeatures.reserve(table, len(table))
    for start in range(0, len(table), 1500):
        binned.append(table.iloc[start : start + 1500, ::-1])
    chunked = BDTClassifier(n_estimators=10).fit(binned, events.y)
    np.testing.assert_array_equal(chunked.predict_proba(table.iloc[:, ::-1]), model.predict_proba(table))
    with pytest.raises(TypeError, match="binned"):
        chunked.predict(binned)


@pytest.mark.parametrize("labels", [(False, True), (-1, 1), (0.0, 1.0), ("b", "s"), ("background", "signal")])
def test_the_greater_label_is_the_signal(labels, model, table, events):
    y = pd.Series(np.array(labels)[events.y])
    relabelled = BDTClassifier(n_estimators=10).fit(table, y)
    np.testing.assert_array_equal(relabelled.predict(table), np.array(labels)[model.predict(table)])


@pytest.mark.parametrize(
    "y", [[0, 1, np.nan], ["b", "s", None], pd.array(["b", "s", None], "string"), pd.array([0, 1, None], "Int64")]
)
def test_a_missing_label_is_refused(y):
    with pytest.raises(ValueError, match=r"NaN|lacks the label"):
        BDTClassifier().fit(np.zeros((3, 1)), y)


@pytest.mark.parametrize("name", ["y", "sample_weight", "event_id"])
def test_a_masked_entry_is_refused_outside_the_features(name):
    arguments = {"y": [0, 1, 0, 1], name: np.ma.array([0, 1, 0, 1], mask=[0, 0, 0, 1])}
    with pytest.raises(ValueError, match=f"{name} is masked for 1 event"):
        BDTClassifier(early_stopping_rounds=1).fit(np.zeros((4, 1)), **arguments)


@given(st.lists(st.integers(0, 2**64 - 1), min_size=1))
def test_event_ids_keep_every_bit(ids):
    assert as_event_ids(ids, len(ids)).tolist() == ids


@pytest.mark.parametrize("ids", [np.float32([2**24 + 2]), np.float64([2**53 + 2]), [0.5], [np.nan]])
def test_ids_that_may_have_been_rounded_are_refused(ids):
    with pytest.raises(ValueError, match="Read the ids as integers"):
        as_event_ids(ids, 1)


def test_importing_the_package_loads_no_heavy_library():
    script = "import sys, hepboost; hepboost.Variation; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"ROOT", "sklearn", "scipy", "pandas", "matplotlib", "uproot", "tqdm"} & set(loaded)
