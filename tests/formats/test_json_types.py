import math

import polars as pl
import pytest
from formats.json_reading import lines, read, receive

from taktline.formats.json import rows as json_rows
from taktline.model.batch import RECORD
from taktline.model.errors import StateError
from taktline.model.format import GUESS_FROM, Format

ID = 2882429806056571124


@pytest.fixture(autouse=True, params=["singly", "in bulk"])
def either_way(request, monkeypatch):
    if request.param == "in bulk":
        monkeypatch.setattr(json_rows, "BULK_BYTES", 0)
        monkeypatch.setattr(json_rows, "BULK_RECORDS", 1)


def in_turn(*values, verbatim=()):
    """One message for each spelled value of the field `a`."""
    return receive([b'{"a":%b}' % value.encode() for value in values], verbatim=verbatim)


def test_types_are_guessed_from_the_first_records_and_change_at_a_later_one():
    early = read(lines(*[{"a": 1}] * (GUESS_FROM - 1), {"a": 1.5}), cuts=[500])
    assert [(f.height, f["a"].dtype) for f in early.frames] == [(GUESS_FROM, pl.Float64)]
    late = read(lines(*[{"a": 1}] * GUESS_FROM, {"a": 1.5}, {"a": 2}))
    assert [(f.height, f["a"].dtype) for f in late.frames] == [
        (GUESS_FROM, pl.Int64),
        (2, pl.Float64),
    ]


def test_a_placeholder_does_not_decide_the_guess_however_often_it_comes():
    result = read(lines(*[{"a": "n/a", "b": "007"}] * 5, {"a": 1, "b": 8}, {"a": 2.5, "b": "009"}))
    assert result.rows[4:] == [
        {"a": None, "b": "007", "a_text": "n/a", "b_text": None},
        {"a": 1, "b": None, "a_text": None, "b_text": "8"},
        {"a": 2.5, "b": "009", "a_text": None, "b_text": None},
    ]
    assert any('"a_text"' in note for note in result.notes)


def test_new_fields_become_columns_at_their_record():
    result = in_turn('{"x":1}', '{"x":2}', '{"y":[{"z":true}]}', "null")
    assert [frame.height for frame in result.frames] == [2, 2]
    assert [row["a"] for row in result.rows[1:]] == [
        {"x": 2},
        {"x": None, "y": [{"z": True}]},
        None,
    ]


@pytest.mark.parametrize(
    ("first", "then", "value", "text"),
    [
        ("null", '"007"', "007", None),
        ("1", "1.5", 1.5, None),
        (str(2**53), "1.5", 1.5, None),
        (str(2**53 + 1), "1.50", None, "1.50"),
        ("1", str(ID), ID, None),
        ("1", str(2**64 - 1), 2**64 - 1, None),
        ("1", str(-(2**100)), -(2**100), None),
        ("1", str(2**127), None, str(2**127)),
        ("1.5", str(ID), None, str(ID)),
        ("1.5", "1e999", None, "1e999"),
        ("1", "-Infinity", -math.inf, None),
        ("1", '"007"', None, "007"),
        ("1", "true", None, "true"),
        ("true", "0", None, "0"),
        ('"x"', "1.50", None, "1.50"),
        ("1", '{"b": [1.0, "ü"]}', None, '{"b":[1.0,"ü"]}'),
        ('{"b":1}', "7", None, "7"),
        ("[]", "[1,null,2.5]", [1, None, 2.5], None),
        ("[1]", f"[{2**64}]", [2**64], None),
        ("[1]", '[1,"x"]', None, '[1,"x"]'),
        (f"[{ID}]", "[0.5]", None, "[0.5]"),
        ('{"b":1}', '{"b":"x"}', {"b": None, "b_text": "x"}, None),
        ('[{"b":1}]', '[{"b":"x"}]', [{"b": None, "b_text": "x"}], None),
        ("{}", "{}", None, None),
        ("{}", "3", 3, None),
        ('{"b":1}', "{}", {"b": None}, None),
        ('{"b":1}', '{"b":2,"b":3}', {"b": 3}, None),
        ('{"b":1}', '{"b":2,"b":null}', {"b": 2}, None),
        ('""', r'"\ud83d\ude00\\\"\u0000"', '😀\\"\0', None),
    ],
)
def test_a_value_widens_its_column_or_is_kept_as_text(first, then, value, text):
    row = in_turn(first, then).rows[1]
    assert (row["a"], row.get("a_text")) == (value, text)


def test_one_id_among_small_integers_keeps_them_from_widening():
    result = in_turn("1", str(ID), "2", "0.5")
    assert [row["a"] for row in result.rows] == [1, ID, 2, None]
    assert [frame.height for frame in result.frames] == [3, 1]


def test_nan_keeps_its_row():
    assert math.isnan(in_turn("1.5", "NaN").rows[1]["a"])


def test_stamps_keep_every_digit():
    stamps = ["1772352000.123456789", "1772352000123456789", "1.7e9"]
    assert [row["a"] for row in in_turn(*stamps, verbatim=["a"]).rows] == stamps
    nested = in_turn(*(f'{{"t":{stamp},"l":["x"]}}' for stamp in stamps), verbatim=["a.t"])
    assert [row["a"]["t"] for row in nested.rows] == stamps


def test_a_field_that_becomes_the_stamp_after_a_restart_keeps_its_digits():
    before, after = Format.build("json").decoder(), Format.build("json").decoder(["t"])
    payloads = pl.Series([b'{"t":1772352000.123456789}'])
    before.decode_messages(payloads)
    after.restore(before.snapshot())
    assert after.decode_messages(payloads).frames[0]["t"].item() == "1772352000.123456789"


def test_names_that_are_taken_give_way_and_lose_nothing():
    first = {RECORD: 5, "": 6, "a": 1, "a_text": "own", "*": 7, "^a$": {"*": 8}}
    result = read(lines(first, first | {"a": "n/a"}))
    assert result.numbers == [1, 2]
    assert result.rows[1] == {
        "__record_": 5,
        "_": 6,
        "a": None,
        "a_text": "own",
        "*": 7,
        "^a$": {"*": 8},
        "a_text_": "n/a",
    }
    late = receive([b'{"a":1}', b'{"a":"n/a"}', b'{"a":"x","a_text":2}'])
    assert late.rows[2] == {"a": None, "a_text": "x", "a_text_": 2}


def test_a_flood_of_new_fields_takes_a_bounded_number_of_frames(monkeypatch):
    monkeypatch.setattr(json_rows, "MAX_FRAME_COLUMNS", 20)
    records = [{f"k{n}": n, "a": 1 if n < 30 else 0.5} for n in range(50)]
    result = receive(lines(*records).splitlines())
    assert len(result.frames) < 8
    assert [{k: v for k, v in row.items() if v is not None} for row in result.rows] == records


def test_an_empty_object_is_a_row():
    assert read(b"{}\n{}\n").numbers == [1, 2]


def test_a_snapshot_is_left_unchanged_by_later_records():
    decoder = Format.build("json").decoder()
    decoder.decode_messages(pl.Series([b'{"a":{"b":1}}']))
    snapshot = decoder.snapshot()
    spelled = repr(snapshot)
    decoder.decode_messages(pl.Series([b'{"a":{"b":"x","c":1},"d":1}']))
    assert repr(snapshot) == spelled != repr(decoder.snapshot())


def test_types_saved_by_a_newer_release_are_refused():
    with pytest.raises(StateError, match="newer"):
        Format.build("json").decoder().restore({"version": 2})
