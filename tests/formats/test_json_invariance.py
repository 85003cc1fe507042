"""Neither cuts, restarts nor the way by which a record is read may show in the result."""

import json
from contextlib import ExitStack
from unittest.mock import patch

import pytest
from formats.json_reading import lines, read, receive
from hypothesis import given
from hypothesis import strategies as st

from taktline.formats.json import decoder as json_decoder
from taktline.formats.json import document as json_document
from taktline.formats.json import rows as json_rows
from taktline.formats.json import split as json_split
from taktline.formats.json import syntax as json_syntax
from taktline.formats.json import typed as json_typed

SPELLINGS = [
    ["0", "-0", "17", "-3", str(2**53)],
    ["1.5", "-0.0", "2", "1e3", "0.1000000000000000055511", "1.25E-7", "NaN", "-Infinity", "1e999"],
    ["5", str(2**53 + 1), "2882429806056571124", str(2**63 - 1), str(-(2**63))],
    [str(2**63), str(10**37), str(10**40), "1"],
    ["true", "false"],
    ['""', '"007"', '"null"', '"ü€"', r'"\"a\":\\"', r'"\u00fc\n\ud83d\ude00"', '": {[,"'],
    ["null", "{}", "[]"],
]
BROKEN = ["007", "1.", "+1", "nan", "", r'"\ud800"', r'"\x"', '"\t"', '"\udcff"', '"a"b"', r'"a"\"']
KEYS = ["a", "b", "t", "a_text", "*", "^a$", "", "ü", "__record", 'q\\"']
DAMAGE = [b"", b'"', b",", b"}", b"{", b"]", b"[", b"\n", b"\\", b" ", b"\n{"]


def shape(random, depth=0):
    """What a machine usually writes: spellings to choose from, a list, or an object."""
    kind = random.choice(["object", "list", *["value"] * (2 + 3 * depth)]) if depth else "object"
    if kind == "object":
        return {key: shape(random, depth + 1) for key in random.sample(KEYS, random.randint(1, 4))}
    return (shape(random, depth + 1),) if kind == "list" else random.choice(SPELLINGS)


def spell(random, usual, drift, comma):
    if random.random() < drift:
        usual = random.choice([BROKEN, ["null"], shape(random, 2), shape(random, 2)])
    if isinstance(usual, list):
        return random.choice(usual)
    if isinstance(usual, tuple):
        items = [spell(random, usual[0], drift, comma) for _ in range(random.randrange(3))]
        return f"[{comma.join(items)}]"
    fields = [field for field in usual.items() if random.random() > drift]
    if random.random() < drift:
        key = random.choice(KEYS)
        fields.append((key, usual.get(key) or shape(random, 2)))
        random.shuffle(fields)
    members = (f'"{key}":{spell(random, inner, drift, comma)}' for key, inner in fields)
    return f"{{{comma.join(members)}}}"


def records(random, commas=(",", ", ")):
    usual, drift, comma = shape(random), random.choice([0, 0.03, 0.15]), random.choice(commas)
    for _ in range(random.randint(1, 30)):
        text = spell(random, usual, drift, comma)
        if random.random() < drift:
            text = f"[{text},{spell(random, usual, drift, comma)}]"
        record = text.encode(errors="surrogateescape")
        if random.random() < drift:
            at = random.randint(0, len(record))
            record = record[:at] + random.choice(DAMAGE) + record[at + random.choice([0, 1, 99]) :]
        yield record


def ways(*names):
    """Have small inputs read by these fast ways, and by Python where they pass."""
    stack = ExitStack()
    stack.enter_context(patch.multiple(json_rows, BULK_BYTES=0, BULK_RECORDS=1))
    if "layout" not in names:
        stack.enter_context(patch.object(json_rows.Layout, "of", return_value=None))
    if "polars" not in names:
        stack.enter_context(patch.object(json_rows, "read_conforming", return_value=None))
    return stack


def small_limits(size):
    stack = ExitStack()
    for module in (json_decoder, json_typed):
        stack.enter_context(patch.object(module, "GUESS_FROM", 3))
    for module in (json_decoder, json_document, json_rows, json_split, json_syntax):
        stack.enter_context(patch.object(module, "MAX_RECORD", size))
    stack.enter_context(patch.object(json_decoder, "KEPT_OF_OVERLONG", size // 2))
    return stack


def check_file(random, kind):
    if kind == "jsonl":
        data = random.choice([b"\n", b"\r\n", b"\n\n"]).join(records(random))
    else:
        gap = random.choice([b"", b"\n", b",", b",\n  "])
        data = gap.join(records(random, commas=(",", ",\n", ",\n    ")))
        data = b"[" + gap[1:] + data + b"]" if b"," in gap else data
    cuts = [random.randint(0, len(data)) for _ in range(random.randrange(8))]
    with small_limits(random.choice([60, 10_000, 10_000])):
        with ways():
            expected = read(data, kind, verbatim=["t"]).outcome()
        for names in (["layout"], ["polars"], ["layout", "polars"]):
            with ways(*names):
                assert read(data, kind, cuts, ["t"]).outcome() == expected, (names, cuts, data)


def check_messages(random):
    messages = [*records(random, commas=(",", ",\n")), *map(str.encode, random.choice(SPELLINGS))]
    random.shuffle(messages)
    cut = random.randint(0, len(messages))
    with ways():
        whole = receive(messages, verbatim=["t"])
    with ways("layout", "polars"):
        parted = receive(messages[:cut], messages[cut:], verbatim=["t"])
    assert repr(parted.rows) == repr(whole.rows), messages
    assert parted.raws == whole.raws
    assert [unread[1:] for unread in parted.unread] == [unread[1:] for unread in whole.unread]


@pytest.mark.parametrize("kind", ["jsonl", "json"])
@given(random=st.randoms(use_true_random=True))
def test_a_file_reads_the_same_in_any_pieces_and_by_any_way(kind, random):
    check_file(random, kind)


@given(random=st.randoms(use_true_random=True))
def test_messages_read_the_same_in_any_batches_and_by_any_way(random):
    check_messages(random)


def holds(row, record):
    """Whether each value is in its column, or spelled in the sibling, and nothing else is there."""
    if isinstance(record, list):
        return row is not None and len(row) == len(record) and all(map(holds, row, record))
    if not isinstance(record, dict):
        return row == record and isinstance(row, bool) == isinstance(record, bool)
    filled = {name: value for name, value in (row or {}).items() if value is not None}
    for key, value in record.items():
        if (text := filled.pop(f"{key}_text", None)) is not None:
            if (text if isinstance(value, str) else json.loads(text)) != value:
                return False
        elif not holds(filled.pop(key, None), value):
            return False
    return not filled


def objects(values):
    return st.dictionaries(st.sampled_from("abc"), values)


FLOATS = st.floats(allow_nan=False)
SCALARS = st.none() | st.booleans() | st.integers() | FLOATS | st.text(max_size=4)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | objects(inner), max_leaves=6)


@given(st.lists(objects(VALUES), min_size=1), st.sampled_from(["layout", "polars", "none"]))
def test_no_value_is_lost_or_changed(written, way):
    with small_limits(10**6), ways(way):
        result = read(lines(*written * 2))
    assert not result.unread
    assert len(result.frames) > 0
    rows = [row for frame in result.frames for row in frame.to_dicts()]
    for number, (row, record) in enumerate(zip(rows, written * 2, strict=True), 1):
        assert row.pop("__record") == number
        assert holds(row, record)


@pytest.mark.parametrize(
    "record",
    [
        lambda n: {"t": n + 0.5, "a": {"b": "ü\n", "c": n}, "d": [n / 7, 1], "e": None},
        lambda n: {"t": "x", "a": n if n % 3 else "n/a", "b": n / 3 if n % 2 else True},
        lambda n: {f"k{bit}": n for bit in range(10) if n >> bit & 1} | {"z": "some text here"},
        lambda n: {"t": n + 0.5, "a": [{"b": "x", "c": None}] * (n % 4)},
    ],
    ids=["one layout", "siblings", "optional fields", "lists of objects"],
)
def test_usual_records_do_not_pass_through_python_one_by_one(record):
    data = lines(*(record(n) if n % 100 else b'{"a":"cut' for n in range(1, 10_001)))
    with patch.object(json_rows, "parse", wraps=json_rows.parse) as parse:
        result = read(data, verbatim=["t"])
    assert (len(result.numbers), len(result.unread)) == (9_900, 100)
    assert parse.call_count < 1_000
