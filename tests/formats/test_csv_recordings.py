"""Recordings in CSV: several clocks, starts in the title, and footers."""

import io
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taktline.model.errors import InputError
from taktline.model.format import Format
from tests.formats.test_csv import column, read, read_in_pieces, rows

EIGHT = int(datetime(2026, 3, 2, 8, tzinfo=UTC).timestamp()) * 10**9
FILETIME = EIGHT // 100 + 116_444_736_000_000_000


def scope(fast=6, slow=2):
    """Two clocks, of 0.5 ms and 2 ms. A row ends where its samples do."""
    head = (
        f"Name\tPress\nStarttime of export\t{FILETIME}\tMontag, 2. März 2026\t09:00:00.000\n\n"
        "Name\tforce\tName\tstroke\toil\nData-Type\tREAL32\tData-Type\tINT16\tINT16\n"
        "SampleTime[ms]\t0,5\tSampleTime[ms]\t2\t2\nUnit\tkN (Force)\tUnit\tmm\t(None)\n"
        "Offset\t0\tOffset\t0\t0\n\n"
    )
    left = [f"{n / 2}\t{n},25".replace(".", ",") for n in range(fast)] + ["\t"] * (slow - fast)
    right = [f"\t{2 * n}\t{n}\t7" for n in range(slow)] + [""] * (fast - slow)
    return head + "".join(f"{a}{b}\n" for a, b in zip(left, right, strict=True)) + "\nEOF\n"


def segment(count, at="08:00:00,25", steps=("1,0E-3", "1,0E-3"), x=lambda n: ""):
    head = (
        f"\t\nChannels\t2\t\t\nSamples\t{count}\t{count}\t\nDate\t2026/03/02\t2026/03/02\t\n"
        f"Time\t{at}\t{at}\t\nY_Unit_Label\tV\tA\t\nX_Dimension\tTime\tTime\t\n"
        f"X0\t2,0E+0\t2,0E+0\t\nDelta_X\t{steps[0]}\t{steps[1]}\t\n***End_of_Header***\t\t\t\n"
        "X_Value\tu\ti\tComment\n"
    )
    return head + "".join(f"{x(n)}\t{n},500\t1,250\n" for n in range(count))


TITLE = "Measurement\t\nDecimal_Separator\t,\nDate\t2026/03/01\nTime\t07:00:00\n"


def since_eight(result, name="time"):
    return [t and t - EIGHT for frame in result.frames for t in frame[name].to_physical()]


def test_each_clock_is_a_table_and_one_must_be_chosen():
    tables = Format.build("csv").survey(io.BytesIO(scope().encode()))
    assert list(tables) == ["force", "stroke"]
    assert [len(rows(read(scope(), **options))) for options in tables.values()] == [6, 2]
    with pytest.raises(InputError, match=r'2 clocks.*"clock".*"force", "stroke"'):
        read(scope())
    with pytest.raises(InputError, match='Did you mean "stroke"'):
        read(scope(), clock="strok")


@pytest.mark.parametrize(("fast", "slow"), [(6, 2), (2, 6), (1500, 3), (3, 1500), (1, 1)])
def test_a_clock_has_its_own_rows_times_and_units(fast, slow):
    force, stroke = (read(scope(fast, slow), clock=name) for name in ("force", "oil"))
    assert since_eight(force) == [500_000 * n for n in range(fast)]
    assert since_eight(stroke) == [2_000_000 * n for n in range(slow)]
    assert column(force, "force") == [n + 0.25 for n in range(fast)]
    assert list(rows(stroke)[0]) == ["time", "stroke", "oil"]
    assert force.frames[0].schema["time"] == pl.Datetime("ns", "UTC")
    assert (list(force.fields), list(stroke.fields)) == (["force"], ["stroke"])
    assert not force.unread + stroke.unread


def test_an_empty_time_column_is_counted_anew_in_each_segment():
    result = read(TITLE + segment(3) + segment(2, "08:01:00"))
    assert since_eight(result) == [n * 10**6 for n in (2250, 2251, 2252, 62_000, 62_001)]
    assert column(result, "u") == [0.5, 1.5, 2.5, 0.5, 1.5]
    assert result.frames[0].schema["time"] == pl.Datetime("ns")
    assert list(result.fields) == ["u", "i"]
    assert not result.unread


def test_a_spoilt_sample_leaves_the_later_ones_their_time():
    result = read(TITLE + segment(9).replace("\t1,500\t1,250", "\t1,5"))
    assert since_eight(result)[:2] == [2_250_000_000, 2_252_000_000]
    assert len(result.unread) == 1


def test_a_filled_time_column_counts_from_the_start():
    result = read(TITLE + segment(2, x=lambda n: f"2,00{n}"))
    assert since_eight(result) == [2_250_000_000, 2_251_000_000]


def test_channels_with_steps_of_their_own_are_clocks():
    result = read(TITLE + segment(2, steps=("1", "0,5")), clock="i")
    assert since_eight(result) == [2_250_000_000, 2_750_000_000]
    assert list(rows(result)[0]) == ["time", "i"]


def test_a_recording_whose_header_changes_is_refused():
    with pytest.raises(InputError, match="header changes"):
        read(TITLE + segment(400) + segment(2).replace("\tu\t", "\tw\t"))


@pytest.mark.parametrize(
    "title",
    [
        "Start time,2026-03-02 08:00:00",
        "# Started: 2026-03-02T09:00:00+01:00",
        "Start date:,02.03.2026\nStart time:,08:00:00",
        "Start,2026-03-02,08:00:00",
    ],
)
def test_a_start_is_understood_in_its_usual_spellings(title):
    result = read(f"{title}\n\nTime [ms],a,b\n0,1,2\n0.5,3,4\n")
    assert since_eight(result) == [0, 500_000]


@pytest.mark.parametrize(
    "text",
    [
        "Start,03/02/2026 08:00:00\n\nt [s],a,b\n0,1,2\n1,3,4\n",
        "Exported,2026-03-02 08:00:00\n\nt [s],a,b\n0,1,2\n1,3,4\n",
        "Start,2026-03-02 08:00:00\n\nt,a,b\n0,1,2\n1,3,4\n",
        "Start,2026-03-02 08:00:00\nInterval [s],60\n\nt,a,b\n0,1,2\n1,3,4\n",
        "Start,2026-03-02 08:00:00\n\nt [s],a,b\n28800,1,2\n28801,3,4\n",
        "Start,2026-03-02 08:00:00\n\ncycle time [s],a,b\n12,1,2\n13,3,4\n",
    ],
)
def test_no_time_is_made_up_where_start_or_unit_is_in_doubt(text):
    assert read(text).frames[0].dtypes[0] == pl.Int64


def test_counts_stay_where_the_pipeline_names_them_as_its_time():
    text = "Start,2026-03-02 08:00:00\n\ntime,a,b\ns,V,V\n0,1,2\n1,3,4\n"
    assert since_eight(read(text), "timestamp") == [0, 10**9]
    assert column(read(text, verbatim=["time"]), "time") == ["0", "1"]


@pytest.mark.parametrize("footer", ["EOF", "EOF,", "*** End of data ***", "[END]"])
def test_a_footer_is_neither_row_nor_reject(footer):
    result = read(f"a,b\n1,2\n3,4\n{footer}\n")
    assert (column(result, "a"), result.unread) == ([1, 3], [])


@settings(max_examples=12)
@given(st.booleans(), st.lists(st.floats(0, 1), max_size=5))
def test_cuts_and_restarts_change_nothing(counted, shares):
    text = TITLE + segment(1100) + segment(40, "08:01:00") * 8 if counted else scope(1600, 1300)
    data, options = text.encode(), {} if counted else {"clock": "oil"}
    cuts = [int(len(data) * share**0.2) for share in shares]
    whole, cut = read(data, **options), read_in_pieces(data, cuts, **options)
    assert (since_eight(cut), rows(cut), cut.unread) == (since_eight(whole), rows(whole), [])


def test_a_folder_of_recordings_runs_each_from_its_own_start_in_the_given_zone(shop):
    shop.write("in/a.lvm", TITLE + segment(2))
    shop.write("in/b.lvm", TITLE + segment(1, "09:00:00"))
    shop.write(
        "p.yaml", "streams: {log: {read: {file: in}, time: {zone: Europe/Berlin}, write: lake}}"
    )
    shop.run()
    times = shop.column("p.log", "strftime(time, '%H:%M:%S.%g')")
    assert times == ["07:00:02.250", "07:00:02.251", "08:00:02.000"]


def test_rows_that_begin_with_a_name_are_no_stack_of_headings():
    assert column(read("tag,v,w\npump,1,2\n,2,3\nfan,3,4\n"), "v") == [1, 2, 3]


def test_a_comment_on_the_first_sample_does_not_make_the_others_short():
    result = read(TITLE + segment(3).replace("1,250\n", "1,250\tcold\n", 1))
    assert column(result, "Comment") == ["cold", None, None]
