"""Reading CSV: dialects, types, bad records, messages, and independence from cuts."""

import csv
import io
import json
from pathlib import Path

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from taktline.formats.csv.dialect import guess_dialect
from taktline.model.batch import RECORD
from taktline.model.errors import InputError
from taktline.model.format import GUESS_FROM, MAX_FIELDS, MAX_RECORD, Decoded, Format, Supply
from taktline.model.options import OptionError

SHARED = Path(__file__).parents[3] / "shared" / "data"


def decoder(verbatim=(), **options):
    return Format.build({"csv": options}).decoder(verbatim)


def read(data, verbatim=(), **options):
    data = data.encode() if isinstance(data, str) else data
    result = decoder(verbatim, **options).decode(data, {}, Supply.END)
    assert result.consumed == len(data)
    return result


def read_in_pieces(data, cuts, **options):
    """Feed the bytes up to each cut, with a new decoder and a stored cursor each time."""
    whole, start, stored = Decoded(), 0, json.dumps([decoder(**options).snapshot(), {}])
    raws = {}
    for cut, supply in [*((cut, Supply.MORE) for cut in sorted(cuts)), (len(data), Supply.END)]:
        state, cursor = json.loads(stored)
        fresh = decoder(**options)
        fresh.restore(state)
        part = fresh.decode(data[start:cut], cursor, supply)
        start += part.consumed
        stored = json.dumps([fresh.snapshot(), cursor])
        whole.frames += part.frames
        whole.unread += part.unread
        whole.notes += part.notes
        raws |= {record: part.raw(record) for frame in part.frames for record in frame[RECORD]}
    assert start == len(data)
    whole.raw = raws.__getitem__
    return whole


def rows(result):
    return [row for frame in result.frames for row in frame.drop(RECORD).rows(named=True)]


def column(result, name):
    return [row.get(name) for row in rows(result)]


def numbers(result):
    return [record for frame in result.frames for record in frame[RECORD]]


def after_the_guess(usual, *lines, header="n,v", **options):
    """The result for lines that follow enough usual ones to fix the types, less those."""
    start = (f"{header}\n" + f"{usual}\n" * GUESS_FROM).encode()
    reader, cursor = decoder(**options), {}
    assert reader.decode(start, cursor, Supply.MORE).consumed == len(start)
    return reader.decode("".join(f"{line}\n" for line in lines).encode(), cursor, Supply.MORE)


CLEAN = "ts,temp,count\n10:00:01,21.5,3\n10:00:02,-1234.25,4\n"
EXPECTED = [
    {"ts": "10:00:01", "temp": 21.5, "count": 3},
    {"ts": "10:00:02", "temp": -1234.25, "count": 4},
]
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=~\n" + CLEAN.replace(",", "~"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CRLF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "decimal comma": GERMAN,
    "quoted decimal comma": 'ts,temp,count\n10:00:01,"21,5",3\n10:00:02,"-1234,25",4\n',
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("-1234.25", '"-1,234.25"'),
    "thousands apostrophes": CLEAN.replace("1234", "1'234"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "trailing minus": CLEAN.replace("-1234.25", "1234.25-"),
    "exponents": CLEAN.replace("21.5", "+2.15E+01"),
    "title": "Press 4; line 2, hall B\n\n" + CLEAN,
    "export details": "Machine,Press 4\nInterval,60\nOperator,\n" + CLEAN,
    "padded export details": "Report,,\nInterval,60,\n,,\n" + CLEAN,
    "group names": ",Oven,Oven\n" + CLEAN,
    "units": HEADER + ",°C,pcs\n" + FIRST + SECOND,
    "remark below the header": HEADER + "*** end of header ***\n\n" + FIRST + SECOND,
    "commented header": "# " + CLEAN,
    "empty rows": f"\n{HEADER}{FIRST}\n  \n,,\n{SECOND},,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "rows that end in a separator": HEADER + (FIRST + SECOND).replace("\n", ",\n"),
    "a header that ends in a separator": CLEAN.replace("count", "count,"),
    "repeated header": HEADER + FIRST + "\ufeff" + HEADER + SECOND,
    "repeated units": f"{HEADER}s,°C,-\n{FIRST}{HEADER}s,°C,-\n{SECOND}",
    "reordered header": HEADER + FIRST + "count,ts,temp\n4,10:00:02,-1234.25\n",
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces around quotes": CLEAN.replace("21.5", ' "21.5" '),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(spelling):
    result = read(SPELLINGS[spelling])
    assert (rows(result), result.unread) == (EXPECTED, [])


def test_unusual_guesses_are_noted_with_their_option_and_usual_ones_are_not():
    assert read(CLEAN).notes == []
    notes = " ".join(read("Oven 2\n\nts;temp\n;°C\n10:00;1,5\n").notes)
    assert all(f'"{option}"' in notes for option in ("skip", "unit_rows", "decimal"))


def test_the_guessed_dialect_is_plain_data_that_can_be_given_back_as_options():
    data = "Oven 2\n\nts;temp;load\n;[°C];%\n10:00;1,5;7\n".encode()
    dialect = guess_dialect(data, Format.build("csv").options)
    assert json.loads(json.dumps(dialect)) == dialect
    assert dialect["units"] == {"temp": "°C", "load": "%"}
    options = {"separator": ";", "decimal": ",", "skip": 2, "header": True, "unit_rows": 1}
    options["columns"] = ["ts", "temp", "load"]
    assert {name: dialect[name] for name in options} == options
    result = read(data, **options)
    assert (rows(result), result.notes) == ([{"ts": "10:00", "temp": 1.5, "load": 7}], [])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1\t2\t3\n", {}, [{"column_1": 1, "column_2": 2, "column_3": 3}]),
        ("1,2,3\n", {"columns": ["a"]}, [{"a": 1, "column_2": 2, "column_3": 3}]),
        ("x,y\n1,2\n", {"columns": ["a"]}, [{"a": 1, "y": 2}]),
        ("x,y\n", {"columns": ["a", "b"]}, [{"a": "x", "b": "y"}]),
        ("a,a,a_2,\n1,2,3,4\n", {}, [{"a": 1, "a_3": 2, "a_2": 3, "column_4": 4}]),
        ("*,^a$,__record\n1,x,3\n", {}, [{"*": 1, "^a$": "x", "__record_2": 3}]),
        ("1,2\n3,4\n", {"header": True}, [{"1": 3, "2": 4}]),
        ("a,b\n", {"header": False}, [{"column_1": "a", "column_2": "b"}]),
        ("ts,400,410\n10:00,1,2\n", {}, [{"ts": "10:00", "400": 1, "410": 2}]),
        ("1,2\na,b\n3,4\n", {"skip": 1}, [{"a": 3, "b": 4}]),
        ("a,b\n0,0\n3,4\n", {"unit_rows": 1}, [{"a": 3, "b": 4}]),
        ("tag,state\npump,running\n", {}, [{"tag": "pump", "state": "running"}]),
        ("Site,Ulm\nRate,10\n\ntag,value\npump,1\n", {}, [{"tag": "pump", "value": 1}]),
        ("temp\n21,5\n22\n", {}, [{"temp": 21.5}, {"temp": 22.0}]),
        ("temp\nNaN\nn/a\n1.5\n", {}, [{"temp": None}, {"temp": None}, {"temp": 1.5}]),
        ("a,b\n21,5\n", {}, [{"a": 21, "b": 5}]),
        ("a,b,note\n" + "1,2\n" * 3, {}, [{"a": 1, "b": 2, "note": None}] * 3),
        ("a b\n1 2\n", {"separator": "space"}, [{"a": 1, "b": 2}]),
        ('a,b\n1,"x\n', {"quote": ""}, [{"a": 1, "b": '"x'}]),
        (
            'a,b\n1,5" pipe\n2,"Big" one\n',
            {},
            [{"a": 1, "b": '5" pipe'}, {"a": 2, "b": '"Big" one'}],
        ),
        ("a,b\nx^,1\n", {}, [{"a": "x^", "b": 1}]),
        ("a,b\n", {}, []),
        ("", {}, []),
    ],
)
def test_columns_get_their_names_and_options_overrule_the_guess(text, options, expected):
    result = read(text, **options)
    assert (rows(result), result.unread) == (expected, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1;2\n3;1,234\n", 'line 3: "1,234" .* option decimal'),
        ("a;b\n1;1.234\n", 'line 2: "1.234" .* option decimal'),
        ('a,b\n1,"1,234"\n', 'line 2: "1,234" .* option decimal'),
        ("a;b\n" + "1;2\n" * 1500 + "1;1,000\n", 'line 1502: "1,000" .* option decimal'),
        ("a;b\n1.5;2,5\n", 'line 2 has "1.5" and line 2 has "2,5". .* option decimal'),
        ("ts,v\n10:00,1,5\n10:01,2,5\n", "line 1 has 2 names, but line 2 has 3 cells"),
        ("\n" * 400 + CLEAN, 'option "skip"'),
        ("," * MAX_FIELDS + "a\n" + "1," * MAX_FIELDS + "1\n", "more than 10000 columns"),
    ],
    ids=lambda value: value[:20],
)
def test_what_the_file_cannot_settle_is_refused_with_line_value_and_option(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a;v\n1;1,234\n", {"decimal": ","}, 1.234),
        ("a;v\n1;1,234\n", {"decimal": "."}, 1234),
        ("a;v\n1;1.234\n", {"thousands": "."}, 1234),
        ("a;v\n0,5;1,234\n", {}, 1.234),
        ("a;v\n0,5;1.234\n", {}, 1234),
        ("a;v\n0.5;1,234\n", {}, 1234),
        ("a;v\n0.5;1,234\n", {"thousands": "", "decimal": "."}, "1,234"),
        ("a,v\n1,1.234\n", {}, 1.234),
        ("a;v\n0,5;192.168.100.101\n", {}, "192.168.100.101"),
    ],
)
def test_an_option_or_another_number_settles_the_decimal_mark(text, options, expected):
    assert column(read(text, **options), "v") == [expected]


def test_a_late_number_settles_the_mark_and_a_point_is_then_no_decimal_mark():
    result = after_the_guess("1;2", "1;2,5", "1;1.234", "1;1.5", header="n;v")
    assert column(result, "v") == [2.5, 1234, None]
    assert column(result, "v_text") == [None, None, "1.5"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "latin-1", "cp1252"])
def test_other_encodings_are_read_with_and_without_the_option(encoding):
    data = "Größe,Maß\r\n1,süß\r\n2\r\n".encode(encoding)
    result = read(data, encoding=encoding)
    assert rows(result) == [{"Größe": 1, "Maß": "süß"}]
    assert result.unread[0][:2] == (3, "2".encode(encoding).removeprefix(b"\xff\xfe"))
    guessed = read_in_pieces(data, range(len(data)))
    assert rows(guessed) == rows(result)
    assert '"encoding"' in guessed.notes[0]


def test_a_late_degree_sign_settles_the_encoding():
    data = ("n,v\n" + "1,a\n" * 2000 + "2,°\n").encode("latin-1")
    assert column(read_in_pieces(data, [6000, len(data) - 1]), "v")[-1] == "°"


def test_a_survey_reads_only_the_start_and_its_options_read_the_file():
    data = ("Oven\n\nts;temp\n;°C\n" + "10:00;1,5\n" * 50_000).encode("cp1252")
    options = Format.build("csv").survey(file := io.BytesIO(data))["data"]
    assert file.tell() < len(data)
    result = read(data, **options)
    assert (result.notes, result.fields["temp"].unit) == ([], "degC")
    assert result.frames[0]["temp"].sum() == 75_000


def test_a_missing_number_matches_with_a_decimal_comma():
    assert column(read("n;v\n1;2,5\n2;-200,0\n", missing=[-200]), "v") == [2.5, None]


@pytest.mark.parametrize(
    "options",
    [{"encoding": "nope"}, {"encoding": "hex"}, {"separator": "ab"}, {"columns": ["a"] * 2}],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        decoder(**options)


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        (["1", "NA", "n/a", "-", "NULL", "NaN", "#N/A", ""], pl.Int64, [1, *[None] * 7]),
        (["1", "2.5", "-inf"], pl.Float64, [1, 2.5, float("-inf")]),
        (["007", "113", "114"], pl.String, ["007", "113", "114"]),
        (["023.5", "0.5"], pl.Float64, [23.5, 0.5]),
        (["TRUE", "no", "On", "FALSCH"], pl.Boolean, [True, False, True, False]),
        (["on", "off", "fault"], pl.String, ["on", "off", "fault"]),
        (["EU", "NA", ""], pl.String, ["EU", "NA", None]),
        (["2026-03-01", "01.03.2026"], pl.String, ["2026-03-01", "01.03.2026"]),
        (["2882429806056571124"], pl.Int64, [2882429806056571124]),
        ([str(2**64 - 1), "1"], pl.UInt64, [2**64 - 1, 1]),
        (["9" * 25], pl.String, ["9" * 25]),
        (["", ""], pl.Null, [None, None]),
    ],
)
def test_a_column_gets_the_type_that_keeps_its_values(cells, dtype, expected):
    [frame] = read("n,v\n" + "".join(f"1,{cell}\n" for cell in cells)).frames
    assert (frame["v"].dtype, frame["v"].to_list()) == (dtype, expected)


def test_declared_types_hold_and_listed_values_are_missing_in_any_spelling():
    result = read(
        "a;b;c;d\n007;1;1;0\n2,0;-200,0;Bad;1\n2,5;3;3;-200\n",
        types={"a": "integer", "b": "decimal", "c": "text", "d": "boolean", "aa": "text"},
        missing=[-200, "Bad"],
    )
    assert rows(result) == [
        {"a": 7, "b": 1.0, "c": "1", "d": False},
        {"a": 2, "b": None, "c": None, "d": True},
        {"a": None, "b": 3.0, "c": "3", "d": None, "a_text": "2,5"},
    ]
    assert any('no column: "aa"' in note for note in result.notes)


def test_stamps_keep_every_digit_as_text_with_a_point():
    result = read("t;v\n1772438400,123456789;1,5\n", verbatim=["t"])
    assert rows(result) == [{"t": "1772438400.123456789", "v": 1.5}]


def test_integers_widen_at_exactly_the_record_with_a_decimal():
    early, late = after_the_guess("1,2", "1,3", "1,4.5", "1,5").frames
    assert (early["v"].dtype, early.rows()) == (pl.Int64, [(1, 3, 1002)])
    assert (late["v"].dtype, late.rows()) == (pl.Float64, [(1, 4.5, 1003), (1, 5.0, 1004)])


@pytest.mark.parametrize(
    ("usual", "misfit"),
    [
        ("2", "007"),
        ("2", "-01"),
        ("2", "ERR"),
        ("2", str(2**63)),
        ("2.5", "007"),
        ("2.5", str(2**53 + 1)),
        ("2.5", "1e999"),
        (str(2**53 + 1), "1.5"),
        ("true", "maybe"),
    ],
)
def test_a_value_that_its_column_cannot_hold_exactly_goes_to_the_sibling(usual, misfit):
    result = after_the_guess(f"1,{usual}", f"1,{usual}", f"1,{misfit}", f"1,{usual}")
    value = json.loads(usual)
    assert rows(result) == [
        {"n": 1, "v": value},
        {"n": 1, "v": None, "v_text": misfit},
        {"n": 1, "v": value, "v_text": None},
    ]
    assert '"v_text"' in result.notes[0]


def test_a_sibling_leaves_the_files_own_column_of_that_name_alone():
    result = after_the_guess("1,x", "ERR,y", header="v,v_text")
    assert rows(result) == [{"v": None, "v_text": "y", "v_text_text": "ERR"}]


def test_an_empty_column_gets_its_type_from_its_first_value():
    result = after_the_guess("1,", "1,NA", "1,7", "1,7.5")
    assert [frame["v"].dtype for frame in result.frames] == [pl.Null, pl.Int64, pl.Float64]
    assert column(result, "v") == [None, 7, 7.5]


def test_types_are_kept_from_file_to_file_while_each_has_its_own_dialect():
    reader = decoder()
    reader.decode(b"id,v,old\n007,1.5,1\n", {}, Supply.END)
    [frame] = reader.decode(b"v;id;new\n2;113;on\n", {}, Supply.END).frames
    assert frame.rows(named=True) == [{"id": "113", "v": 2, "old": None, "new": True, RECORD: 2}]
    assert frame["v"].dtype == pl.Float64


def test_rows_above_a_wider_header_are_not_taken_for_a_title():
    result = read("ts,a\n10:00,1\nts,a,b\n" + "10:01,2,3\n" * 20)
    assert (column(result, "b"), result.unread) == ([None, *[3] * 20], [])


def test_the_guess_waits_for_enough_rows_unless_the_input_pauses():
    reader, cursor, data = decoder(), {}, b"n,v\n1,2\n3,4"
    assert reader.decode(data, cursor, Supply.MORE).consumed == 0
    assert reader.decode(b"n,v\n", cursor, Supply.PAUSE).consumed == 0
    result = reader.decode(data, cursor, Supply.PAUSE)
    assert (rows(result), data[result.consumed :]) == ([{"n": 1, "v": 2}], b"3,4")
    assert reader.decode(b'3,"4\n', cursor, Supply.PAUSE).consumed == 0


@pytest.mark.parametrize("before", [1, 2, 1200])
@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"10:01,2", "2 cells"),
        (b"10:01,2,b10:02,3,c", "5 cells"),
        (b"10:01,2,b,", "4 cells"),
        (b'10:01,2,"b', "quote"),
        (b"10:01,2,\xe4", '"encoding"'),
    ],
)
def test_a_bad_line_is_unread_with_its_number_and_bytes_and_its_neighbours_go_on(
    bad, reason, before
):
    result = read(
        b"ts,v,s\r\n" + b"10:00,1,a\r\n" * before + bad + b'\r\n10:03,4,"d"\r\n', encoding="utf-8"
    )
    [unread] = result.unread
    assert unread[:2] == (before + 2, bad) and reason in unread.reason
    assert column(result, "v") == [1] * before + [4]
    assert result.raw(before + 3) == b'10:03,4,"d"'


def test_a_cut_line_right_below_the_header_is_not_taken_for_units():
    result = read("ts,v,w\n10:0\n10:01,1,2\n10:02,3,4\n")
    assert [unread[:2] for unread in result.unread] == [(2, b"10:0")]


def test_a_quoted_cell_may_span_lines_and_its_record_has_the_first_ones_number():
    result = read('n,s\n1,"a ""b"",\r\n\nc"\n2,d\n')
    assert column(result, "s") == ['a "b",\r\n\nc', "d"]
    assert numbers(result) == [2, 5]
    assert result.raw(2) == b'1,"a ""b"",\r\n\nc"'


def test_an_endless_line_is_set_aside_without_being_held():
    reader, cursor = decoder(), {}
    reader.decode(b"n,v\n1,2\n", cursor, Supply.PAUSE)
    flood = b"x" * (MAX_RECORD + 1)
    first, second = (reader.decode(flood, cursor, Supply.MORE) for _ in range(2))
    assert first.consumed == second.consumed == MAX_RECORD
    [unread] = first.unread + second.unread
    assert unread.record == 3 and "16 MiB" in unread.reason
    last = reader.decode(b"x\n5,6\n", cursor, Supply.END)
    assert (rows(last), numbers(last)) == ([{"n": 5, "v": 6}], [4])
    assert read(b"n,v\n1,2\n" + flood + b"\n5,6\n").unread == [unread]


def test_a_stray_quote_holds_up_a_growing_file_only_so_long():
    result = after_the_guess("1,a", '2,"b', *["3,c"] * 1000)
    assert [unread.record for unread in result.unread] == [1002]
    assert column(result, "n") == [3] * 1000


def messages(payloads, reader=None):
    return (reader or decoder()).decode_messages(pl.Series(payloads, dtype=pl.Binary))


def test_messages_may_repeat_change_or_omit_the_header():
    result = messages([b"a,b\n1,2\n3,4\n", b"a,b\n5,6", b"7,8", b"", b"c;d\n9;0"])
    assert numbers(result) == [0, 0, 1, 2, 4]
    assert column(result, "a") == [1, 3, 5, 7, None]
    assert column(result, "c") == [None, None, None, None, 9]
    assert (result.raw(2), result.unread) == (b"7,8", [])


def test_a_bad_message_harms_no_other():
    payloads = [b"hello", b"1;x", b'2;"y', b'3;z"', b"1,234;x", b"4", b"5;w"]
    result = messages(payloads, decoder(columns=["n", "s"]))
    assert column(result, "n") == [1, 3, 5]
    assert [unread[:2] for unread in result.unread] == [(i, payloads[i]) for i in (0, 2, 4, 5)]


CELLS = st.sampled_from(
    [
        *[
            "1",
            "1",
            "-20",
            "0",
            "",
            "",
            " 3",
            "4 ",
            "+5",
            "007",
            " 01",
            "-0",
            "1.5",
            "2,5",
            "0.125",
        ],
        *[
            "1e3",
            "1.",
            "NaN",
            "inf",
            "NA",
            "true",
            "off",
            "x",
            "é",
            "n",
            "v",
            str(2**53 + 1),
            "1 000",
        ],
        *['"6"', '"08"', '""', '"a;b"', '"a\nb"', '"a""b"', '"', '"x', 'x"', ' "7" ', "\r", "-200"],
    ]
)
LINES = st.lists(CELLS, min_size=3, max_size=3) | st.lists(CELLS, max_size=4)
TAILS = st.lists(LINES.map(";".join) | st.sampled_from(["n;v;w", "w;n;v", "1;2;3"]), max_size=8)


def outcome(reading):
    try:
        result = reading()
    except InputError as error:
        return str(error)
    typed = [(row, list(f.schema.items())) for f in result.frames for row in f.rows()]
    return typed, result.unread, result.notes, [result.raw(n) for n in numbers(result)[-20:]]


@given(
    usual=st.sampled_from(["1;2;3", "1;2.5;x", "x;2,5;", "1;true;", "a;b;c"]),
    tail=TAILS,
    end=st.sampled_from(["\n", "\n", "\r\n", "\r"]),
    options=st.sampled_from([{}, {}, {"encoding": "utf-16"}, {"missing": [-200, "x"]}]),
    shares=st.lists(st.floats(0, 1), max_size=4),
    linewise=st.booleans(),
)
@example("1;2;3", ["1;007;3", "1;2.5;3", f"1;{2**53 + 1};3", ";;", "n;v;w"], "\n", {}, [], True)
def test_the_result_depends_on_neither_cuts_nor_restarts(
    usual, tail, end, options, shares, linewise
):
    encoding = options.get("encoding", "utf-8")
    start = "n;v;w" + end + (usual + end) * GUESS_FROM
    data, settled = (start + end.join(tail)).encode(encoding), len(start.encode(encoding))
    cuts = [settled - 9 + int(share * (len(data) - settled + 9)) for share in shares]
    if linewise:
        cuts += [1, 40, *(i + 1 for i in range(settled - 1, len(data)) if data[i] in b"\r\n")]
    pieces = outcome(lambda: read_in_pieces(data, cuts, **options))
    assert pieces == outcome(lambda: read(data, **options))


@example([b"n;v;w\n1;1;1.5\nw;n;v", b"n;v;w\n1;1;2,5"])
@given(payloads=st.lists(TAILS.map("\n".join).map(str.encode), min_size=1, max_size=4))
def test_messages_give_the_same_one_by_one_as_together(payloads):
    together, alone, state = messages(payloads), Decoded(), decoder().snapshot()
    for index, payload in enumerate(payloads):
        reader = decoder()
        reader.restore(json.loads(json.dumps(state)))
        part, state = messages([payload], reader), reader.snapshot()
        alone.frames += part.frames
        alone.unread += [unread._replace(record=index) for unread in part.unread]
    assert (rows(together), together.unread) == (rows(alone), alone.unread)


@given(st.lists(st.lists(st.text('ab,;"\n\r é'), min_size=2, max_size=2), min_size=1, max_size=6))
def test_text_comes_back_as_pythons_own_writer_was_given_it(table):
    table = [[str(index), *(f"<{cell}>" for cell in row)] for index, row in enumerate(table)]
    csv.writer(text := io.StringIO()).writerows([["n", "a", "b"], *table])
    found = [[str(value) for value in row.values()] for row in rows(read(text.getvalue()))]
    assert found == table


@given(st.lists(st.sampled_from([bytes([code]) for code in b'1a,;"\n\n\r .\0\xff']), max_size=40))
def test_any_bytes_give_rows_rejects_or_a_message(parts):
    data = b"".join(parts)
    found = outcome(lambda: read(data))
    if not isinstance(found, str):
        assert all(raw in data for raw in [*found[3], *(unread.raw for unread in found[1])])


@pytest.mark.skipif(not SHARED.is_dir(), reason="the real exports in ../shared are absent")
@pytest.mark.parametrize(
    ("path", "options", "count", "name", "first"),
    [
        ("debs2012/DEBS2012-small.txt", {"columns": ["ts", "index"]}, 17_000, "index", 2556001),
        ("exports/AirQualityUCI.csv", {}, 9357, "AH", 0.7578),
        ("exports/wincc_hmi_ir_test.csv", {}, 3957, "Time_ms", 45971000660.7986),
        ("exports/ysi_handheld.csv", {}, 1, "°C", 23.883),
        ("exports/grimm_edm80_measure.dat", {}, 1440, "PM2,5 [ug/m3]", 0.81),
        ("exports/labview_short.lvm", {}, 10, "Response (Trigger)", 1.204792),
        ("lines/machine_shop.csv", {}, 4953, "Case ID", "Case1"),
    ],
)
def test_real_exports_are_read_whole(path, options, count, name, first):
    result = read((SHARED / path).read_bytes(), **options)
    assert (len(numbers(result)), result.frames[0][name][0], result.unread) == (count, first, [])
