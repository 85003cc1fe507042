import json
from datetime import UTC, date, datetime, time, timedelta, timezone
from fractions import Fraction
from itertools import pairwise
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taktline.model.batch import REASON, RECORD
from taktline.model.checking import checked
from taktline.model.errors import PipelineError
from taktline.model.options import OptionError, Scope
from taktline.model.stamps import StampReader, TimeOptions
from taktline.model.time import INSTANT

BERLIN = {"field": "ts", "zone": "Europe/Berlin"}


def ns(moment, extra=0):
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment).replace(tzinfo=UTC)
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1) * 1000 + extra


def reader(options="ts", key=()):
    return StampReader(checked(TimeOptions, options, Scope()), key)


def rows(columns):
    frame = pl.DataFrame(columns)
    return frame.with_columns(pl.int_range(1, frame.height + 1).alias(RECORD))


def read(columns, options="ts", key=()):
    return reader(options, key).read(rows(columns), {})


def instants(stamped):
    return stamped.frame["time"].to_physical().to_list()


def times(stamps, options="ts"):
    stamped = read({"ts": stamps}, options)
    assert stamped.rejected is None
    return instants(stamped)


def in_pieces(columns, options, key, cuts):
    """The times from a reader that is restarted at each cut."""
    frame, state, cursor, found = rows(columns), None, {}, []
    edges = sorted({0, *(min(cut, frame.height) for cut in cuts), frame.height})
    for start, end in pairwise(edges):
        stamps = reader(options, key)
        if state:
            stamps.restore(state)
        found += instants(stamps.read(frame[start:end], cursor))
        state, cursor = json.loads(json.dumps([stamps.snapshot(), cursor]))
    return found


SPELLINGS = {
    "2026-03-25T14:05:09Z": "2026-03-25 14:05:09",
    "2026-03-25t14:05:09z": "2026-03-25 14:05:09",
    "2026-03-25 14:05:09,25": "2026-03-25 14:05:09.25",
    "2026-03-25T14:05:09.5+01:00": "2026-03-25 13:05:09.5",
    "2026-03-25T14:05:09.5-01:00": "2026-03-25 15:05:09.5",
    "2026-03-25T14:05:09+0530": "2026-03-25 08:35:09",
    "2026-03-25 14:05:09-08": "2026-03-25 22:05:09",
    "2026-03-25T14:05-05:00": "2026-03-25 19:05",
    "2026-03-25T14:05-05": "2026-03-25 19:05",
    "2026-03-25T14:05": "2026-03-25 14:05",
    "2026-03-25T14Z": "2026-03-25 14:00",
    "2026-03-25": "2026-03-25 00:00",
    "2026-03-25T24:00:00Z": "2026-03-26 00:00",
    " 2026-03-25 14:05:09 UTC ": "2026-03-25 14:05:09",
    "2026-03-25T14:05:09+01:00[Europe/Berlin]": "2026-03-25 13:05:09",
    "20260325T140509.25Z": "2026-03-25 14:05:09.25",
    "2026/3/25 4:05:09": "2026-03-25 04:05:09",
    "2026-03-25_14-05-09": "2026-03-25 14:05:09",
    "DT#2026-03-25-14:05:09.5": "2026-03-25 14:05:09.5",
    "25.03.2026 14:05:09:120": "2026-03-25 14:05:09.12",
    "3/25/2026 12:05:09 AM": "2026-03-25 00:05:09",
    "3/25/2026 12:05:09 PM": "2026-03-25 12:05:09",
    "3/25/2026, 2:05\u202fpm": "2026-03-25 14:05",
    "25-Mar-26 14:05": "2026-03-25 14:05",
    "Mittwoch, 25. März 2026 14:05:09": "2026-03-25 14:05:09",
    "March 25, 2026 2:05:09 PM": "2026-03-25 14:05:09",
    "Wed, 25 Mar 2026 14:05:09 GMT": "2026-03-25 14:05:09",
    "Wed Mar  4 14:05:09 2026": "2026-03-04 14:05:09",
    "25/Mar/2026:14:05:09 +0100": "2026-03-25 13:05:09",
    "1774447509": "2026-03-25 14:05:09",
    "1774447509250": "2026-03-25 14:05:09.25",
    "1774447509,5": "2026-03-25 14:05:09.5",
    "1.7744475095e9": "2026-03-25 14:05:09.5",
}


@pytest.mark.parametrize("text", SPELLINGS)
def test_a_usual_spelling_needs_no_option(text):
    assert times([text]) == [ns(SPELLINGS[text])]


def test_spellings_mix_within_a_large_file():
    assert times(list(SPELLINGS) * 600) == [ns(moment) for moment in SPELLINGS.values()] * 600


@given(
    st.lists(
        st.tuples(
            st.datetimes(datetime(1678, 1, 2), datetime(2261, 12, 30)), st.integers(-720, 840)
        ),
        min_size=1,
    )
)
def test_iso_text_agrees_with_the_standard_library(pairs):
    moments = [at.replace(tzinfo=timezone(timedelta(minutes=east))) for at, east in pairs]
    assert times([moment.isoformat() for moment in moments]) == list(map(ns, moments))


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-25T14:05:09.123456789Z",
        "2026-03-25T14:05:09.12345678912Z",
        "1774447509.123456789",
        "1774447509123.456789",
        "1774447509123456789",
        1774447509123456789,
    ],
)
def test_nanoseconds_are_exact(stamp):
    assert times([stamp]) == [1774447509123456789]


@pytest.mark.parametrize(
    ("stamp", "options", "expected"),
    [
        (1774447509.123, {}, "2026-03-25 14:05:09.123"),
        (1774447509123456, {}, "2026-03-25 14:05:09.123456"),
        (-1.5, {"unit": "s"}, "1969-12-31 23:59:58.5"),
        ("46106.3333333333", {"unit": "ole", "zone": "Europe/Berlin"}, "2026-03-25 07:00"),
        (132959733843760000, {"unit": "filetime"}, "2022-05-02 13:56:24.376"),
        ("2.5E-3", {"unit": "s", "start": "2026-03-25T08:00Z"}, "2026-03-25 08:00:00.0025"),
        (90, {"unit": "min", "start": date(2026, 3, 25), "zone": "+01:00"}, "2026-03-25 00:30"),
        (timedelta(seconds=2), {"unit": "s", "start": "2026-03-25"}, "2026-03-25 00:00:02"),
        ("03/04/2026 1:02:03.5", {"format": "%d/%m/%Y %H:%M:%S"}, "2026-04-03 01:02:03.5"),
        ("03/04/26 01:02:03.25 PM", {"format": "%D %I:%M:%S.%f %p"}, "2026-03-04 13:02:03.25"),
        (20260325140509, {"format": "%Y%m%d%H%M%S"}, "2026-03-25 14:05:09"),
        ("2024 366 10h", {"format": "%Y %j %Hh"}, "2024-12-31 10:00"),
        ("2026-03-25T14:05Z", {"format": "%FT%RZ", "zone": "Asia/Tokyo"}, "2026-03-25 14:05"),
        (datetime(2026, 7, 1, 12), {"zone": "Europe/Berlin"}, "2026-07-01 10:00"),
        (datetime(2026, 7, 1, 12, tzinfo=UTC), {"zone": "Europe/Berlin"}, "2026-07-01 12:00"),
        (date(2026, 7, 1), {}, "2026-07-01 00:00"),
    ],
)
def test_numbers_formats_and_typed_stamps(stamp, options, expected):
    assert times([stamp], {"field": "ts", **options}) == [ns(expected)]


@pytest.mark.parametrize(
    ("stamp", "reason"),
    [
        (None, "missing"),
        (" ", "missing"),
        ("soon", '"soon" cannot be read'),
        ("x" * 5000, "cannot be read"),
        ("NaN", "cannot be read"),
        ("2026-02-29T00:00:00Z", "cannot be read"),
        ("2026-00-10T00:00:00Z", "cannot be read"),
        ("2026-03-25T24:00:01Z", "cannot be read"),
        ("2026-03-25T10:61:00Z", "cannot be read"),
        ("9999-12-31T23:59:59Z", "outside the years 1678 to 2261"),
        ("0001-01-01T00:00:00Z", "outside the years 1678 to 2261"),
        ("1e30", "outside the years"),
        ("2026-03-29 02:30:00", "does not exist in Europe/Berlin"),
        ("0", 'set "unit"'),
        ("03/04/2026", 'Set "format"'),
    ],
)
def test_a_bad_stamp_is_rejected_and_its_neighbours_go_on(stamp, reason):
    good = "2026-03-25T14:05:09Z"
    stamped = read({"ts": [good, stamp, good], "v": [1, 2, 3]}, BERLIN)
    assert stamped.frame["v"].to_list() == [1, 3]
    assert stamped.rejected[RECORD].to_list() == [2]
    assert reason in stamped.rejected[REASON][0]


@pytest.mark.parametrize(
    "stamps",
    [[10**10], [2**63 - 1], [-(2**62)], [1e19], [datetime(9999, 1, 1)], [date(1, 1, 1)]],
)
def test_a_far_time_never_wraps(stamps):
    assert "outside" in read({"ts": stamps}, {"field": "ts", "unit": "s"}).rejected[REASON][0]


@pytest.mark.parametrize("stamps", [[True], [{"a": 1}], [[1]], [time(8)], [b"\xff"], [None]])
def test_values_of_other_types_are_rejected(stamps):
    assert read({"ts": stamps}).rejected.height == 1


def test_one_telling_date_settles_the_order_for_later_files_too():
    stamps = reader()
    first = stamps.read(rows({"ts": ["03/04/2026", "13/04/2026"]}), {})
    assert instants(first) == [ns("2026-04-03"), ns("2026-04-13")]
    assert instants(stamps.read(rows({"ts": ["01/05/2026"]}), {})) == [ns("2026-05-01")]
    american = stamps.read(rows({"ts": ["05/02/2026", "05/13/2026"]}), {})
    assert instants(american) == [ns("2026-05-02"), ns("2026-05-13")]


@pytest.mark.parametrize(
    ("stamps", "words"),
    [
        (["03/04/2026 10:00"], r'"03/04/2026 10:00".*"%d/%m/%Y %H:%M".*"%m/%d/%Y %H:%M"'),
        (["03/04/2026"] * 1000 + ["13/04/2026"], "do not tell"),
        (["13/04/2026", "04/13/2026"], "disagree"),
        (["25/03/26"], "%y/%m/%d"),
        ([0.008, 0.012], r'0\.008.*"unit".*"start"'),
        (["20260325"], '20260325.*"format"'),
    ],
)
def test_what_the_first_rows_leave_open_is_an_error(stamps, words):
    with pytest.raises(PipelineError, match=words):
        times(stamps)


def test_notes_are_said_once_also_across_a_restart():
    frame, first, second = rows({"at": ["03.04.2026 10:00"], "time": [4.5]}), reader({}), reader({})
    stamped = first.read(frame, {})
    assert stamped.frame.schema == {"time": INSTANT, "time_field": pl.Float64, RECORD: pl.Int64}
    assert instants(stamped) == [ns("2026-04-03 10:00")]
    for words, note in zip(['"at"', "day first", "UTC", "time_field"], stamped.notes, strict=True):
        assert words in note
    second.restore(first.snapshot())
    assert second.read(frame, {}).notes == []


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": ["25/03/2026"], "Time": ["18.00.00"]},
        {"Datum": ["25.03.26"], "Uhrzeit": ["18:00"]},
        {"d": [date(2026, 3, 25)], "t": [time(18)]},
        {"when": ["2026-03-25 18:00"], "cycle_time": [1.5], "built": ["2020-01-01"]},
        {"ts": [1774461600000], "serial": [1774461600001], "firmware": ["1.2.10"]},
        {"time": ["2026-03-25T18:00Z"], "end": ["2026-03-25T19:00Z"]},
        {"^at$": ["2026-03-25T18:00Z"], "*": ["x"]},
        {"^a$": [{"*": "2026-03-25T18:00Z", "^b$": 1}]},
        {"head": [{"sentAt": "2026-03-25T18:00Z"}]},
    ],
)
def test_the_evident_time_is_taken(columns):
    assert instants(read(columns, {})) == [ns("2026-03-25 18:00")]


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"a": ["2026-03-25T18:00Z"], "b": ["2026-03-25T19:00Z"]}, {}, 'a, b.*"time: a"'),
        ({"force": [1.5]}, {}, "force.*rate"),
        ({"clock": ["18:00:00"]}, {}, '"clock" has no date'),
        ({"Stamp": ["2026-03-25"]}, "stamp", 'Did you mean "Stamp"'),
        ({"v": [1, 2]}, "ts", 'no field "ts"'),
    ],
)
def test_without_an_evident_time_the_candidates_are_named(columns, options, words):
    with pytest.raises(PipelineError, match=words):
        read(columns, options)


def test_a_first_message_without_a_stamp_does_not_stop_the_stream():
    stamps, cursor = reader(), {}
    assert "missing" in stamps.read(rows({"online": [True]}), cursor).rejected[REASON][0]
    assert instants(stamps.read(rows({"ts": [1774461600]}), cursor)) == [ns("2026-03-25 18:00")]


def test_date_and_time_fields_are_joined_and_need_each_other():
    columns = {"d": [datetime(2026, 3, 25)] * 2, "t": ["18:00:00.5", ""], "*": [1, 2]}
    stamped = read(columns, ["d", "t"])
    assert instants(stamped) == [ns("2026-03-25 18:00:00.5")]
    assert stamped.frame.columns == ["time", "*", RECORD]
    assert "missing" in stamped.rejected[REASON][0]


def test_a_nested_stamp_leaves_its_neighbours():
    stamped = read({"a": [{"b": {"ts": "2026-03-25"}, "^c$": 1}], "v": [2]}, "a.b.ts")
    assert stamped.frame.drop("time", RECORD).to_dicts() == [{"a": {"^c$": 1}, "v": 2}]


def test_a_stamp_that_changed_its_type_is_found_in_the_sibling_column():
    stamped = read({"ts": [1774461600, None], "ts_text": [None, "2026-03-25T18:00Z"]})
    assert instants(stamped) == [ns("2026-03-25 18:00")] * 2


@given(
    st.lists(st.sampled_from(["a", "b", None]), min_size=1),
    st.lists(st.integers(1, 20), max_size=3),
    st.sampled_from(["3", "1000", "833.333333333333"]),
)
def test_a_rate_counts_each_key_without_drift(keys, cuts, hertz):
    options = {"start": "2026-03-02T08:00:00Z", "rate": f"{hertz}Hz"}
    expected = [
        ns("2026-03-02 08:00") + round(keys[:row].count(key) * 10**9 / Fraction(hertz))
        for row, key in enumerate(keys)
    ]
    assert in_pieces({"k": keys}, options, ("k",), cuts) == expected


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("minutes", [1, 15, 30, 60])
@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/Berlin", "2026-10-25T01:00Z"),
        ("Europe/Berlin", "2026-03-29T01:00Z"),
        ("America/Santiago", "2026-04-05T03:00Z"),
        ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
    ],
)
def test_local_time_passes_through_clock_changes(zone, change, minutes, newest_first):
    middle = datetime.fromisoformat(change)
    minutes = min(minutes, 30) if "Lord_Howe" in zone else minutes  # it repeats half an hour
    moments = [middle + timedelta(minutes=m) for m in range(-240, 240, minutes)]
    moments = moments[:: -1 if newest_first else 1]
    interleaved = [(moment, key) for moment in moments for key in "aab"]
    for table in (interleaved, sorted(interleaved, key=lambda row: row[1])):
        columns = {
            "ts": [f"{moment.astimezone(ZoneInfo(zone)):%F %T}" for moment, _ in table],
            "k": [key for _, key in table],
        }
        cuts = range(1, len(table), len(table) // 11)
        found = in_pieces(columns, {"field": "ts", "zone": zone}, ("k",), cuts)
        assert found == [ns(moment) for moment, _ in table]


def test_stragglers_do_not_upset_the_repeated_hour():
    wall = ["01:59:59", "02:30:05", "02:30:00", "02:59:58", "02:00:01", "02:59:59", "02:00:02"]
    utc = ["24 23:59:59", "25 00:30:05", "25 00:30:00", "25 00:59:58", "25 01:00:01"]
    utc += ["25 00:59:59", "25 01:00:02"]
    found = times([f"2026-10-25 {clock}" for clock in wall], BERLIN)
    assert found == [ns(f"2026-10-{moment}") for moment in utc]


def test_the_repeated_hour_goes_on_from_one_file_to_the_next():
    stamps, hour = reader(BERLIN), rows({"ts": ["2026-10-25 02:00", "2026-10-25 02:40"]})
    assert instants(stamps.read(hour, {})) == [ns("2026-10-25 00:00"), ns("2026-10-25 00:40")]
    assert instants(stamps.read(hour, {})) == [ns("2026-10-25 01:00"), ns("2026-10-25 01:40")]


def test_local_time_agrees_with_the_standard_library_over_all_years():
    moments = [datetime(1678, 1, 1, 12) + timedelta(days=days) for days in range(0, 213_300, 59)]
    moments.append(datetime(2261, 12, 31, 12))
    expected = [ns(moment.replace(tzinfo=ZoneInfo("Europe/Berlin"))) for moment in moments]
    assert times(moments, BERLIN) == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"field": "t", "start": "2026-03-02", "rate": "1Hz"}, "do not go together"),
        ({"format": "%F", "unit": "s"}, "do not go together"),
        ({"rate": "1Hz"}, 'needs "start"'),
        ({"field": "t", "start": "2026-03-02"}, 'needs "rate"'),
        ({"field": "t", "start": "2026-03-02", "unit": "ole"}, 'needs "rate"'),
        ({"field": ["d", "t"], "unit": "s"}, "one field"),
        ({"start": "03/04/2026", "rate": "1Hz"}, "2026-03-02T08:00:00Z"),
        ({"start": "2026-10-25 02:30", "rate": "1Hz", "zone": "Europe/Berlin"}, "Add its offset"),
        ({"zone": "Berlin"}, 'Did you mean "Europe/Berlin"'),
        ({"format": "dd.MM.yyyy"}, "year, month and day"),
        ({"format": "%F %I:%M"}, "%p"),
        ({"format": "%F %Q"}, '"%Q" is not known'),
        ({"format": "%F %d"}, "twice"),
    ],
)
def test_wrong_options_are_refused(options, words):
    with pytest.raises(OptionError, match=words):
        reader(options)
