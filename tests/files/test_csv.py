import gzip

import numpy as np
import pandas as pd
import pytest

from hepboost import io
from hepboost.io import _csv

CLEAN = "event,pt,eta,Label\n9007199254740993,51.655,-1.25,s\n9007199254740995,1162.5,0.5,b\n7,16,,b\n"
HEADER, *ROWS = CLEAN.splitlines()
EXPECTED = pd.DataFrame(
    {"event": [2**53 + 1, 2**53 + 3, 7], "pt": [51.655, 1162.5, 16], "eta": [-1.25, 0.5, np.nan], "Label": list("sbb")}
)


def read(tmp_path, text, columns=tuple(EXPECTED), **options):
    path = tmp_path / "events (copy) [2].CSV"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return io.read(path, columns, **options)


SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",nan,").replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "".join(
        '"' + line.replace(",", '","').replace(".", ",") + '"\n' for line in CLEAN.split()
    ),
    "padded": CLEAN.replace(",", " , "),
    "capitals": "\n".join([HEADER.upper(), *ROWS]),
    "empty rows": "\n".join(["", HEADER, ROWS[0], ",,,", "  ", *ROWS[1:], ",,,", ""]),
    "title": "Dimuon events, 2018\n\n" + CLEAN,
    "padded title": "Dimuon events,,,\nEntries,3,,\n" + CLEAN,
    "comments": "# made, by, the, script\n" + CLEAN + "# done\n",
    "header as a comment": "# events\n# " + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the data": HEADER + "\n" + ",\n".join(ROWS) + ",\n",
    "index column": "," + HEADER + "\n" + "".join(f"{number},{row}\n" for number, row in enumerate(ROWS)),
    "n/a": CLEAN.replace(",,", ",n/a,"),
    "notes with separators": HEADER + ",note\n" + "".join(f'{row},"a; b, c"\n' for row in ROWS),
}


@pytest.mark.parametrize("form", SAME)
def test_forms_of_one_table_give_the_same_events(tmp_path, form):
    pd.testing.assert_frame_equal(read(tmp_path, SAME[form]), EXPECTED)


REFUSED = {
    "line 3: '1,162.5' in column 'pt'": CLEAN.replace("1162.5", '"1,162.5"'),
    "line 3: '1.162,5' in column 'pt'": SAME["decimal commas"].replace("1162", "1.162"),
    "line 2: '51,655' in column 'pt'": "event;pt;eta;Label\n1;51,655;1;s\n2;16;2;b\n",
    "line 2: 'GeV'": "\n".join([HEADER, ",GeV,,", *ROWS]),
    "line 4, has 2 fields": CLEAN.removesuffix(",,b\n"),
    "line 3, has 5 fields": CLEAN.replace("1162.5", "1162,5"),
    "line 2, has an unclosed quote": CLEAN.replace(",s", ',"s'),
    "line 5, is a row of totals": CLEAN + "Total,1230.155,-0.75,\n",
    "no header": "\n".join(ROWS),
    "has no header": "",
    "more than one column called 'pt'": HEADER + ",pt\n" + ",1\n".join(ROWS) + ",1\n",
    "not UTF-8": CLEAN.encode("utf-16"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, REFUSED[message])


def test_a_column_that_is_mostly_no_numbers_shows_one_of_those(tmp_path):
    (tmp_path / "a.csv").write_text("pt,eta\n1,1.5\n2,(0.5)\n3,(1.5)\n")
    with pytest.raises(ValueError, match=r"such as '\(0.5\)'"):
        io.read(tmp_path / "a.csv", selection="eta")


def test_blocks_keep_every_row_and_the_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(_csv, "_BLOCK_CHARACTERS", 1000)
    text = "event,x\n" + "".join(f"{2**63 - 1000 + row},{row}\n\n" for row in range(2000))
    assert read(tmp_path, text, ["event"]).event.tolist() == list(range(2**63 - 1000, 2**63 + 1000))
    with pytest.raises(ValueError, match="line 4002: 'high'"):
        read(tmp_path, text + "1,high\n", ["x"])


def test_truth_values_and_single_columns(tmp_path):
    assert read(tmp_path, "ok\nTRUE\nfalse\nTrue \n", ["ok"], selection="ok").ok.sum() == 2
    assert read(tmp_path, "x\n1,5\n2,25\n", ["x"]).x.tolist() == [1.5, 2.25]
    assert read(tmp_path, "jet pt\n1\n2\n", ["jet pt"])["jet pt"].tolist() == [1, 2]
    assert read(tmp_path, "x,y\n", ["x"]).shape == (0, 1)


def test_names_that_differ_only_in_case_stay_apart(tmp_path):
    assert read(tmp_path, "m,M\n1,2\n", ["M", "m"]).iloc[0].tolist() == [2, 1]


def test_a_compressed_file_is_read_and_a_cut_one_refused(tmp_path):
    path = tmp_path / "events.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    pd.testing.assert_frame_equal(io.read(path), EXPECTED)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ValueError, match="incomplete"):
        io.read(path)


def test_higgsml_equals_pandas(data_dir):
    path = data_dir / "higgsml_first_22889.csv.gz"
    pd.testing.assert_frame_equal(io.read(path), pd.read_csv(path), check_exact=True)
