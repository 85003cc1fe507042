"""Writing CSV, and widening a written file."""

import csv
import io
import json
from datetime import datetime, timedelta

import polars as pl
import pytest

from taktline.model.batch import RECORD
from taktline.model.errors import OutputLost, PipelineError
from taktline.model.format import Format, Supply
from taktline.model.time import INSTANT


def written(frame, kind="csv", **options):
    format_ = Format.build({kind: options})
    return format_.opening(frame.columns) + format_.encode(frame)


def cells(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


def widened(data, columns, rows, **options):
    new = io.BytesIO()
    Format.build({"csv": options}).widen_file(io.BytesIO(data), new, columns, rows)
    return new.getvalue()


def test_times_have_an_offset_and_all_digits_and_other_values_are_exact():
    times = pl.Series([1_772_438_400_000_000_137, 1_772_438_400_000_000_000]).cast(INSTANT)
    frame = pl.DataFrame({"time": times, "ok": [True, False], "id": [2**63 - 1, None], "*": 0.1})
    assert written(frame).decode().splitlines() == [
        "time,ok,id,*",
        "2026-03-02T08:00:00.000000137+00:00,true,9223372036854775807,0.1",
        "2026-03-02T08:00:00+00:00,false,,0.1",
    ]


def test_lists_and_objects_are_json_and_bytes_are_base64():
    inner = {"at": datetime(2026, 3, 2), "raw": [b"\xff"], "s": 'a"b'}
    frame = pl.DataFrame(
        {"l": [[1.5, float("nan")]], "o": [inner], "b": [b"\xff"], "d": [timedelta(seconds=2)]}
    )
    [_, [listed, nested, raw, span]] = cells(written(frame))
    assert json.loads(listed) == [1.5, None]
    assert json.loads(nested) == {"at": "2026-03-02T00:00:00+00:00", "raw": ["/w=="], "s": 'a"b'}
    assert (raw, span) == ("/w==", "PT2S")


def test_text_that_a_spreadsheet_would_run_stays_text_and_numbers_stay_numbers():
    texts = ["=cmd()", "+1+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-5", "a=b", None]
    frame = pl.DataFrame({"=h()": texts, "n": -1.5})
    found = cells(written(frame))
    escaped = [f"'{text}" for text in ["=h()", *texts[:6]]]
    assert [row[0] for row in found] == [*escaped, "-5", "a=b", ""]
    assert {row[1] for row in found[1:]} == {"-1.5"}
    assert cells(written(frame, escape_formulas=False))[:2] == [["=h()", "n"], ["=cmd()", "-1.5"]]


def test_the_dialect_options_apply_to_writing():
    frame = pl.DataFrame({"é": [1.5], "b": ["x;y"]})
    assert written(frame, "tsv") == "é\tb\n1.5\tx;y\n".encode()
    assert written(frame, header=False) == b"1.5,x;y\n"
    german = written(frame, separator=";", decimal=",", encoding="utf-16")
    assert german.decode("utf-16") == 'é;b\n1,5;"x;y"\n'
    with pytest.raises(PipelineError, match=r'"€" .* "encoding"'):
        written(pl.DataFrame({"a": ["€"]}), encoding="latin-1")


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"n": [1, None, 3], "x": [0.125, 1e20, None], "s": ['a,"b"\nc', "007", None]}),
        pl.DataFrame({"alone": [1, None, 3]}),
    ],
)
def test_what_was_written_is_read_back(frame):
    [found] = Format.build("csv").decoder().decode(written(frame), {}, Supply.END).frames
    assert found.drop(RECORD).equals(frame)


def test_each_message_has_the_header_and_one_row():
    frame = pl.DataFrame({"n": [1, 2], "s": ["a\nb", "c"]})
    assert Format.build("csv").encode_messages(frame) == [b'n,s\n1,"a\nb"', b"n,s\n2,c"]


OLD = b'n,\'=s\n1.50,"a,""\nb"\n2,\n3,half a ro'


def test_widening_keeps_the_bytes_of_the_committed_rows_only():
    assert widened(OLD, ["n", "=s", "x"], 2) == b'n,\'=s,x\n1.50,"a,""\nb",\n2,,\n'
    assert widened(OLD, ["x", "=s", "n"], 2) == b'x,\'=s,n\n,"a,""\nb",1.50\n,,2\n'
    assert widened(b"", ["x"], 0) == b"x\n"


def test_widening_keeps_the_encoding():
    old = written(pl.DataFrame({"é": [1]}), encoding="utf-16")
    assert widened(old, ["é", "x"], 1, encoding="utf-16").decode("utf-16") == "é,x\n1,\n"


def test_widening_a_file_that_lost_rows_says_so():
    with pytest.raises(OutputLost, match="lacks 2"):
        widened(b"n\n1\n", ["n", "x"], 3)
