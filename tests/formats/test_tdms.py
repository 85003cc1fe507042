import struct
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from nptdms import ChannelObject, TdmsWriter
from whole_files import pieces, resumed, stored, table, tdms, wave

from taktline.model.errors import InputError

START = int(datetime(2026, 3, 2, 8, tzinfo=UTC).timestamp()) * 10**9


def nanos(frame, name="time"):
    return (frame[name].cast(pl.Int64) - START).to_list()


def test_each_clock_of_each_group_is_a_stream(shop):
    data = tdms(
        [
            wave("force", [1.5, 2.5], unit_string="kN"),
            wave("way", [3, 4]),
            wave("oil", [40.0], step=1.0),
            wave("heat", [900.0], group="Oven 2"),
        ]
    )
    assert "unit: kN" in stored(shop, "a.tdms", data)
    press = shop.sql("select * from inspected.press_force order by time")
    assert (nanos(press), press["way"].to_list()) == ([0, 10**6], [3, 4])
    assert (shop.column("inspected.press_oil", "oil"), shop.column("inspected.oven_2", "heat")) == (
        [40],
        [900],
    )
    for options, words in [
        ({}, 'Set the option "group". Choose from: Oven 2, Press'),
        ({"group": "Press"}, 'Set the option "clock". Choose from: force, oil'),
        ({"group": "Pres"}, 'Did you mean "Press"'),
        ({"group": "Press", "clock": "oel"}, 'Did you mean "oil"'),
    ]:
        with pytest.raises(InputError, match=words):
            table({"tdms": options}, data)


def test_units_descriptions_rates_and_scales_are_taken_over():
    scale = {
        "NI_Number_Of_Scales": 1,
        "NI_Scale[0]_Scale_Type": "Linear",
        "NI_Scale[0]_Linear_Slope": 0.5,
        "NI_Scale[0]_Linear_Y_Intercept": 10.0,
    }
    channel = wave("u", np.int16([2, 4]), unit_string="Volts", description="Supply", **scale)
    [piece] = pieces("tdms", tdms([channel]))
    field = piece.fields["u"]
    assert (field.unit, field.description, field.rate) == ("V", "Supply", 1000)
    assert piece.frames[0]["u"].to_list() == [11, 12]
    with pytest.raises(InputError, match="Unsupported scale"):
        table("tdms", tdms([wave("u", [1], **scale | {"NI_Scale[0]_Scale_Type": "Magic"})]))


def test_times_do_not_drift_and_reading_goes_on_at_its_row():
    count = 1_200_000
    before, after = resumed("tdms", tdms([wave("n", np.arange(count, dtype="i4"), 1 / 51200)]))
    rows, n = pl.concat([before, after]), np.arange(count)
    assert np.array_equal(rows["n"], n)
    assert np.array_equal(rows["time"].cast(pl.Int64), START + (n * 10**9 + 25600) // 51200)


def test_times_follow_a_new_start_and_go_on_after_a_repeated_one():
    later = wave("v", [4], start="2026-03-02T08:00:10", wf_start_offset=0.25)
    data = tdms([wave("v", [1, 2])], [wave("v", [3])], [later])
    assert nanos(table("tdms", data)) == [0, 10**6, 2 * 10**6, 10_250_000_000]


@pytest.mark.parametrize("start", [None, "1904-01-01T00:00:00"])
def test_a_waveform_without_a_start_gives_seconds(start):
    data = tdms([wave("v", [1, 2], 0.5, start)])
    assert table("tdms", data).to_dict(as_series=False) == {"seconds": [0, 0.5], "v": [1, 2]}


def test_a_waveform_that_ends_early_is_null_from_there_on():
    data = tdms([wave("time", [1, 2, 3]), wave("b", [4])])
    assert table("tdms", data).drop("waveform_time").rows() == [(1, 4), (2, None), (3, None)]


def test_a_channel_of_timestamps_times_the_others(shop):
    stamps = np.array(["2026-03-02T08:00:00.5", "2026-03-02T08:00:07"], "M8[us]")
    channels = [
        ChannelObject("Press", "Stamp", stamps),
        ChannelObject("Press", "part", ["007", "Öl"]),
        ChannelObject("Press", "ok", np.array([True, False])),
        wave("id", np.uint64([1, 2**64 - 1]), 1.0, None),
    ]
    stored(shop, "a.tdms", tdms(channels))
    rows = shop.sql("select * from inspected.data order by time")
    assert nanos(rows) == [5 * 10**8, 7 * 10**9]
    assert rows.select("part", "ok", "id").rows() == [("007", True, 1), ("Öl", False, 2**64 - 1)]


def test_a_folder_may_hold_index_files(shop):
    with TdmsWriter(str(shop.write("in/a.tdms", "")), index_file=True) as writer:
        writer.write_segment([wave("n", [1, 2])])
    shop.write("p.yaml", "name: p\nstreams: {s: {read: {file: in}, time: time, write: [lake]}}")
    shop.run()
    assert shop.column("p.s") == [1, 2]


def test_a_file_that_was_cut_short_is_read_only_on_request():
    first, second = [wave("v", [1.0, 2.0])], [wave("v", [3.0, 4.0])]
    whole, at = tdms(first, second), len(tdms(first)) + 12
    unclosed = whole[:at] + struct.pack("<q", -1) + whole[at + 8 : -8]
    for data, values in [(whole[:-3], [1, 2, 3]), (unclosed, [1, 2, 3]), (whole[:at], [1, 2])]:
        with pytest.raises(InputError, match="unfinished: true"):
            table("tdms", data)
        assert table({"tdms": {"unfinished": True}}, data)["v"].to_list() == values
