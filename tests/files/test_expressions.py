import math

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepboost import io

NAN = math.nan
EVENTS = ak.Array(
    {
        "Jet_pt": [[50.0, 30.0, 20.0], [40.0], []],
        "Jet_id": [[6, 2, 1], [4], []],
        "Jet_good": [[True, False, True], [True], []],
        "hits": [[[1, 2], []], [[3]], []],
        "match": [2, -1, 0],
        "matches": [[1, -1], [0], [0]],
        "n": np.array([3, 1, 0], np.uint8),
        "x": np.array([-3, 2.4, 0.5], np.float32),
        "event": np.array([2**53 + 1, 2**63 + 5, 4], np.uint64),
        "label": ["s", "b", "s"],
        "lambda": [1, 2, 3],
        "tau": [7, 8, 9],
        "m(ll) <GeV>": [1, 2, 4],
        "Muon": [{"pt": 1.0}, {"pt": 2.0}, {"pt": 3.0}],
    }
)


def values(text, events=EVENTS):
    return io.read(events, [text])[text].to_numpy()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Jet_pt[1]", [30, NAN, NAN]),
        ("Jet_pt[-1]", [20, 40, NAN]),
        ("Jet_pt[match]", [20, NAN, NAN]),
        ("Jet_pt[matches][0]", [30, 40, NAN]),
        ("Jet_pt[Jet_good][1]", [20, NAN, NAN]),
        ("Jet_pt[Jet_pt < 45 && Jet_id > 1][0]", [30, 40, NAN]),
        ("Jet_pt.at(0) + Jet_pt.size() + @Jet_id.size()", [56, 42, NAN]),
        ("Jet_good[1]", [0, NAN, NAN]),
        ("hits[0][1]", [2, NAN, NAN]),
        ("Jet_pt[1] > 0", [1, 0, 0]),
        ("Jet_pt[1] != 0", [1, 0, 0]),
        ("Jet_good[2] || n == 0", [1, 0, 1]),
        ("Jet_id[0] & 2", [2, 0, NAN]),
        ("(Jet_id[0] & 0x2) != 0", [1, 0, 0]),
        ("Alt$(Jet_pt[1], -1)", [30, -1, -1]),
        ("Sum$(Jet_pt > 25)", [2, 1, 0]),
        ("Sum$(Jet_pt * n)", [300, 40, 0]),
        ("Max$(Jet_pt)", [50, 40, NAN]),
        ("Length$(Jet_pt) == n", [1, 1, 1]),
        ("abs(x) < 2.5 && n > 0", [0, 1, 0]),
        ("abs(x) < 2.5 and not n == 0", [0, 1, 0]),
        ("(np.abs(x) < 2.5) & ~(n == 0)", [0, 1, 0]),
        ("0 < n <= 1", [0, 1, 0]),
        ("x > 2.4", [0, 1, 0]),
        ("!n * 2", [0, 0, 2]),
        ("n - 2", [1, -1, -2]),
        ("n / 2", [1.5, 0.5, 0]),
        ("-n^2 + 1.f", [-8, 0, 1]),
        ("TMath::Max(n, 2) * TMath::Pi() / pi", [3, 2, 2]),
        ("where(label == 's', 1, -1)", [1, -1, 1]),
        ('label != "s"', [0, 1, 0]),
        ("event % 10", [3, 3, 4]),
        ("event == 9007199254740993", [1, 0, 0]),
        ("lambda + tau + Muon.pt", [9, 12, 15]),
        ("m(ll) <GeV>", [1, 2, 4]),
        ("2 * `m(ll) <GeV>`", [2, 4, 8]),
        ("DeltaPhi(3, -3)", [2 * math.pi - 6] * 3),
        ("n\n + 1", [4, 2, 1]),
        ("9**9**9**9", [math.inf] * 3),
    ],
)
def test_values(text, expected):
    np.testing.assert_allclose(values(text).astype(float), expected)


def test_integer_arithmetic_keeps_64_bits():
    assert values("event * 2 + n")[0] == 2**54 + 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Jet_PT[0]", "Did you mean 'Jet_pt'"),
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("sqrt(x, n)", "takes 1 argument"),
        ("Jet_pt", "several values per event"),
        ("x[0]", "single value"),
        ("x > 1 & n > 1", "ambiguous"),
        ("(n & 2 == 2)", "ambiguous"),
        ("x > 1 == n", "ambiguous"),
        ("n = 1", "compare with =="),
        ("n > 1 ? x : 0", "where"),
        ("(x + 1", "valid expression"),
        ("", "valid expression"),
        ("label + 1", "text"),
        ("label == 1", "text with a number"),
        ("x < 2,4", "may hold only"),
        ("Jet_pt[0:2]", "may hold only"),
        ("x" + " + x" * 200, "nested"),
        ("(" * 5000 + "x" + ")" * 5000, "valid expression"),
        ("x" * 30_000, "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        values(text)


@pytest.mark.parametrize(
    "text",
    [
        "open('{path}', 'w')",
        "__import__('pathlib').Path('{path}').touch()",
        "x.tofile('{path}')",
        "(x).tofile('{path}')",
        "np.save('{path}', x)",
        "[open('{path}', 'w') for n in x]",
    ],
)
def test_an_expression_runs_no_code(tmp_path, text):
    with pytest.raises(ValueError, match="Cannot evaluate"):
        values(text.format(path=tmp_path / "written"))
    assert not any(tmp_path.iterdir())


@given(st.lists(st.lists(st.integers(-9, 9), max_size=4), min_size=1).filter(any), st.integers(0, 4))
def test_an_element_is_absent_where_the_list_is_short(lists, index):
    expected = [row[index] if index < len(row) else NAN for row in lists]
    np.testing.assert_array_equal(values(f"v[{index}]", {"v": lists}), expected)
