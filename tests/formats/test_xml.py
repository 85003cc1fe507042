import io
from contextlib import suppress
from itertools import islice

import pytest
from formats.json_reading import Result, receive, resumed
from hypothesis import given
from hypothesis import strategies as st

from taktline.formats.xml import Xml
from taktline.model.errors import InputError
from taktline.model.format import Format

T = "2026-03-02T08:00:00Z"
STREAMS = f"""<?xml version="1.0"?>
<m:Streams xmlns:m="urn:x" xmlns="urn:y" xmlns:xsi="urn:z" xsi:schemaLocation="a b">
  <Header created="{T}"/>
  <Device name="mill"><Site>Ulm</Site>
    <Samples><m:Speed at="{T}">UNAVAILABLE</m:Speed><Speed at="{T}">1.5</Speed></Samples>
    <Events><Mode at="{T}">AUTO</Mode><Fault at="{T}"/></Events>
  </Device>
</m:Streams>"""


def read(data, records=()):
    data, result = data if isinstance(data, bytes) else data.encode(), Result()
    decoder = Format.build({"xml": {"records": records}}).decoder()
    for decoded in decoder.decode_whole(io.BytesIO(data), {}):
        result.add(decoded)
    return result


def test_observations_of_many_names_keep_their_numbers_texts_and_device():
    result, around = read(STREAMS), {"at": T, "Device.name": "mill", "Device.Site": "Ulm"}
    assert result.rows == [
        {"element": "Speed", "value": None, "value_text": "UNAVAILABLE", **around},
        {"element": "Speed", "value": 1.5, "value_text": None, **around},
        {"element": "Mode", "value": None, "value_text": "AUTO", **around},
        {"element": "Fault", "value": None, "value_text": None, **around},
    ]
    assert result.raws[2:] == [
        f'<Mode at="{T}">AUTO</Mode>'.encode(),
        f'<Fault at="{T}"/>'.encode(),
    ]
    assert "<Header> is outside the records" in result.notes[-1]
    assert read(STREAMS, ["Samples/*", "Events/*"]).rows == result.rows


def test_attributes_children_and_text_are_fields():
    text = (
        '<r id="1"><id>2</id><F unit="kN"> +.5 </F><p><x>3</x><x>4</x></p><![CDATA[<a>]]>&amp;</r>'
    )
    row = {"id": 1, "id_2": 2, "F.unit": "kN", "F": 0.5, "p.x": 3, "p.x_2": 4, "value": "<a>&"}
    assert read(text, "r").rows == [row]


def test_values_are_typed_as_in_csv():
    cells = [("007", 2882429806056571124, "True", "1"), ("12", 1, "false", "n/a")]
    rows = "".join(f'<r s="{s}" id="{i}" ok="{ok}" n="{n}"/>' for s, i, ok, n in cells)
    assert read(f"<t>{rows}</t>").rows == [
        {"s": "007", "id": 2882429806056571124, "ok": True, "n": 1},
        {"s": "12", "id": 1, "ok": False, "n": None},
    ]


def test_a_first_message_that_is_unavailable_does_not_make_text_of_later_numbers():
    messages = [b"<m><v>UNAVAILABLE</v></m>", b"<m><v>2</v></m>", b"<m><v>", b"<m><v>2.5</v></m>"]
    result = receive(messages[:1], messages[1:], kind="xml")
    assert [row["v"] for row in result.rows] == [None, 2, 2.5]
    assert [unread.raw for unread in result.unread] == [b"<m><v>"]


@pytest.mark.parametrize(
    ("text", "records"),
    [
        (STREAMS, ["*[@at]"]),
        (f'<log made="{T}"><row><ts>{T}</ts></row><row><ts>{T}</ts></row></log>', ["row"]),
        (f'<log><row ts="{T}"/></log>', ["row"]),
        (f'<log made="{T}"><row v="1"/><row v="2"/></log>', ["row"]),
        ("<log>" + f'<part><head ts="{T}"/><v>1</v></part>' * 2 + "</log>", ["part"]),
        (f'<msg><head ts="{T}"/><v>1</v></msg>', ["msg"]),
        (f'<msg ts="{T}"><v>1</v><v>2</v></msg>', ["v"]),
        ("<a><a><v>1</v></a><a><v>2</v></a></a>", ["a/a"]),
    ],
)
def test_the_records_are_guessed(text, records):
    assert Xml.recognises(text.encode())
    assert Format.build("xml").survey(io.BytesIO(text.encode())) == {"data": {"records": records}}


@pytest.mark.parametrize(
    ("declared", "saved", "word"),
    [
        ("windows-1252", "cp1252", "°€"),
        ("Shift_JIS", "shift_jis", "温度"),
        ("UTF-16", "utf-16", "°🍭"),
        ("utf-16", "utf-8", "°"),
        ("utf-8", "utf-8-sig", "°"),
    ],
)
def test_encodings_are_honoured(declared, saved, word):
    text = f'\n<?xml version="1.0" encoding="{declared}"?><r u="{word}"/>'
    assert read(text.encode(saved)).rows == [{"u": word}]


@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE r [<!ENTITY a "x"><!ENTITY b "&a;&a;">]><r>&b;</r>',
        '<!DOCTYPE r [<!ENTITY a SYSTEM "{uri}">]><r>&a;</r>',
        '<!DOCTYPE r [<!ENTITY % a SYSTEM "{uri}">%a;]><r/>',
        '<!DOCTYPE r SYSTEM "{uri}"><r>&a;</r>',
        '<!DOCTYPE r SYSTEM "{uri}"><r v="1&a;"/>',
    ],
)
def test_entities_are_refused(text, tmp_path):
    (tmp_path / "own.dtd").write_text('<!ENTITY a "loaded">')
    with pytest.raises(InputError, match="line 1: entities"):
        read(text.format(uri=(tmp_path / "own.dtd").as_uri()))


def test_a_doctype_without_entities_is_passed_over():
    assert read('<!DOCTYPE r SYSTEM "absent.dtd"><r v="a&amp;b"/>').rows == [{"v": "a&b"}]


@pytest.mark.parametrize(
    ("text", "records", "error"),
    [
        ("<t>\n<r>1</x></t>", "r", "line 2: not well-formed XML at column 7: mismatched tag"),
        ("<t><r>1</r>", "r", "ends early"),
        (b"<t>\n<r>\xb0</r></t>", "r", "line 2: not well-formed .* in utf-8"),
        ("<t><r>1</r></t>", "row", "no element is row. .* such as r"),
        ('<?xml version="1.0" encoding="hex"?><r/>', "r", '"hex" is unknown'),
    ],
)
def test_a_bad_file_is_refused_with_place_and_cause(text, records, error):
    with pytest.raises(InputError, match=error):
        read(text, records)


def test_a_file_is_streamed_and_resumes_behind_its_last_piece():
    data = b"<t>%b</t>" % b"".join(b"<r>%d</r>" % n for n in range(25_000))
    decoder, cursor, result = Format.build("xml").decoder(), {}, Result()
    for _ in range(3):
        for decoded in islice(decoder.decode_whole(io.BytesIO(data), cursor), 1):
            result.add(decoded)
        decoder = resumed(decoder, "xml", ())
    assert len(result.frames) == 3
    assert result.rows == [{"value": n} for n in range(25_000)]
    assert result.raws == [b"<r>%d</r>" % n for n in range(25_000)]


TEXTS = st.sampled_from(["", "1", "007", "-.5e3", "1e999", "on", "UNAVAILABLE", '"\\', T, "9" * 30])
NAMES = st.sampled_from(["a", "b", "a.b", "x:a", "value", "value_text", "element", "a_2"])
ELEMENTS = st.recursive(
    TEXTS,
    lambda inner: st.builds(
        "<{0} {1}='{2}'>{3}</{0}>".format, NAMES, NAMES, TEXTS, st.lists(inner).map("".join)
    ),
    max_leaves=8,
).map(lambda text: f"<t>{text}</t>".encode())


@given(st.lists(ELEMENTS, max_size=4), st.sampled_from([(), "*", "a"]))
def test_any_messages_read_the_same_together_and_singly(messages, records):
    kind = {"xml": {"records": records}}
    together = receive(messages, kind=kind)
    assert together.rows == receive(*([message] for message in messages), kind=kind).rows
    assert all("no element is" in unread.reason for unread in together.unread)


@given(ELEMENTS, st.integers(0, 60), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(data, at, damage):
    with suppress(InputError):
        result = read(data[:at] + damage + data[at + 1 :])
        assert all(raw.startswith(b"<") and raw.endswith(b">") for raw in result.raws)
