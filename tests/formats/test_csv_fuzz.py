"""Damaged CSV files: every line is accounted for, and the undamaged ones keep their values."""

import json
import random
import re

import pytest

from taktline.formats.csv import decoder
from taktline.formats.csv.quotes import Unclosed, split_record
from taktline.model.batch import RECORD
from taktline.model.errors import InputError
from taktline.model.format import GUESS_FROM, Format, Supply

DIALECTS = [
    ("{n},{n}.5,run {n}", ",", "\n", "utf-8"),
    ("{n};{n},5;run {n}", ";", "\r\n", "utf-8"),
    ('"{n}","{n}.5","run {n}"', ",", "\r\n", "utf-8"),
    ("{n}\t{n}.5\trun {n}", "\t", "\r", "utf-8"),
    (' {n} | {n}.5 | "run {n}"', "|", "\n", "utf-8"),
    ("{n}\t{n},5\trun {n}", "\t", "\r\n", "utf-16-le"),
]
SPLINTERS = [
    *'"""\n\n\r,,;;\t| .-+e0#\\\0\x1a\x0b\x1f\x7f\x85\xa0\ufeff\u2028\udcffé\u0663',
    *['""', '","', "\r\n", "NaN", "inf", "1e999", "0x1", "true", "9" * 19, "9" * 40, "n", "state"],
]


def damaged(text, chance):
    for _ in range(chance.randint(1, 6)):
        start = chance.randrange(len(text) + 1)
        stop = start + chance.choice([0, 0, 0, 1, 1, 3, 12])
        elsewhere = text[chance.randrange(len(text) + 1) :][: chance.randrange(30)]
        splinter = "".join(chance.choices(SPLINTERS, k=chance.randint(1, 3)))
        text = text[:start] + chance.choice(["", elsewhere, *[splinter] * 3]) + text[stop:]
    return text


def decoded(data, cuts, options):
    """Rows and reasons by line, each record's bytes and the last cursor; restarting at cuts."""
    rows, reasons, raws, cursor, state, start = {}, {}, {}, {}, None, 0
    for cut in [*cuts, None]:
        reader = Format.build({"csv": options}).decoder()
        if state:
            reader.restore(state)
        part = reader.decode(data[start:cut], cursor, Supply.END if cut is None else Supply.MORE)
        start += part.consumed
        state, cursor = json.loads(json.dumps([reader.snapshot(), cursor]))
        for row in (row for frame in part.frames for row in frame.rows(named=True)):
            line = row.pop(RECORD)
            assert line not in raws
            rows[line], raws[line] = row, part.raw(line)
        for line, raw, reason in part.unread:
            assert line not in raws
            reasons[line], raws[line] = reason, raw
    assert start == len(data)
    return rows, reasons, raws, cursor


def check(seed):
    chance = random.Random(seed)
    row, separator, end, codec = chance.choice(DIALECTS)
    guessed = chance.choice([0, GUESS_FROM])
    originals = {row.format(n=n): n for n in range(1, guessed + 13)}
    lines = [line + end for line in (separator.join(["n", "level", "state"]), *originals)]
    whole = guessed + 1 if guessed else chance.choice([0, 1])
    start = "\ufeff" * (codec != "utf-8") + "".join(lines[:whole])
    text = start + damaged("".join(lines[whole:]), chance)
    data = text.encode(codec, "surrogateescape" if codec == "utf-8" else "surrogatepass")
    options = chance.choice([{}, {}, {"missing": [-200]}, {"types": {"level": "decimal"}}])
    settled = len(start.encode(codec))
    cuts = sorted(chance.randint(settled, len(data)) for _ in range(chance.randint(1, 3)))
    try:
        rows, reasons, raws, cursor = decoded(data, [], options)
    except InputError:
        assert not guessed
        return
    assert decoded(data, cuts, options)[:3] == (rows, reasons, raws)

    dialect, saved = cursor["dialect"], re.split(r"\r\n|\r|\n", text)
    covered = set(range(1, dialect["start"] + 1))
    for line, raw in raws.items():
        parts = re.split(r"\r\n|\r|\n", raw.decode(codec, "replace"))
        span = range(line, line + len(parts))
        assert covered.isdisjoint(span)
        covered.update(span)
    for line, content in enumerate(saved, 1):
        if line not in covered:
            assert not re.search(r"[^\0- ,;|\"]", re.sub("level|state|n", "", content)), line
        elif whole and content in originals and dialect["headings"] == [["n", "level", "state"]]:
            n = originals[content]
            if line in raws:
                found = {name: value for name, value in rows[line].items() if value is not None}
                assert found == {"n": n, "level": n + 0.5, "state": f"run {n}"} or (
                    not guessed and int(found["n"]) == n
                ), line
            else:
                assert any(line > first and b'"' in raw for first, raw in raws.items()), line


@pytest.mark.parametrize("seed", [*range(60), 1039])
def test_each_line_of_a_damaged_file_is_a_row_or_unread_wherever_it_is_cut(seed):
    check(seed)


def test_lines_that_each_close_a_quote_and_open_one_are_not_followed_past_the_tables_width():
    text = b'1","2","3\n' * 3
    assert split_record(text, 0, len(text), ",", '"', 3) is Unclosed.FOR_GOOD


def test_a_header_that_keeps_changing_does_not_have_the_rest_scanned_each_time(monkeypatch):
    scanned, scan = [], decoder.scan

    def counting(records, reader):
        scanned.append(len(records.good))
        return scan(records, reader)

    monkeypatch.setattr(decoder, "scan", counting)
    data = (b"a,b\n" + b"1,2\n" * 100 + b"b,a\n" + b"2,1\n" * 100) * 20
    rows, *_ = decoded(data, [], {})
    assert list(rows.values()) == [{"a": 1, "b": 2}] * 4000
    assert sum(scanned) < 7 * 4000


def test_numbers_typed_in_full_width_characters_are_numbers():
    rows, *_ = decoded("a,b\n1,2.5\n\uff12,\uff0d\uff11\uff0e\uff15\n".encode(), [], {})
    assert rows[3] == {"a": 2, "b": -1.5}


@pytest.mark.parametrize("header", [b"", b"n,level,state\n"])
def test_a_first_row_that_is_cut_within_quotes_is_taken_for_neither_header_nor_units(header):
    rows, reasons, *_ = decoded(header + b'"1","1.5","ru\n' + b'"2","2.5","run"\n' * 3, [], {})
    assert [list(row.values()) for row in rows.values()] == [[2, 2.5, "run"]] * 3
    assert list(reasons) == [1 + bool(header)]
