"""What one time field tells about another."""

import polars as pl
import pytest

from taktline.model.batch import RECORD
from taktline.model.errors import PipelineError
from taktline.model.stamps import StampReader, TimeOptions

LOCAL = ["2026-07-01 10:00:00", "2026-07-01 10:01:00"]
UTC = ["2026-07-01 08:00:00", "2026-07-01 08:01:00"]


def first_time(fields, **options):
    frame = pl.DataFrame(fields | {RECORD: [1, 2]})
    return f"{StampReader(TimeOptions(**options), ()).read(frame, {}).frame['time'][0]:%F %R}"


@pytest.mark.parametrize(
    ("witness", "day"),
    [(45_971.5e6, "2025-11-10"), (45_941.5, "2025-10-11"), (1_762_776_000, "2025-11-10")],
)
def test_a_numeric_time_settles_which_number_is_the_day(witness, day):
    fields = {"when": ["10/11/2025 12:00:00"] * 2, "Time_ms": [witness] * 2}
    assert first_time(fields, field="when") == f"{day} 12:00"


def test_a_number_that_fits_no_order_settles_nothing():
    with pytest.raises(PipelineError, match="which number is the day"):
        first_time({"when": ["10/11/2025 12:00:00"] * 2, "cycle_time": [41.5, 42.0]})


@pytest.mark.parametrize("twin", [{"at [UTC]": UTC}, {"at": [f"{t}+02:00" for t in LOCAL]}])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_of_one_time_in_two_zones_the_certain_one_is_taken(twin, zone):
    fields = {"local": LOCAL, "calibrated": ["2026-01-05 12:34:56"] * 2} | twin
    assert first_time(fields, zone=zone) == "2026-07-01 08:00"


@pytest.mark.parametrize(
    "fields",
    [
        {"start": UTC, "end": LOCAL},
        {"start_utc": UTC, "end_utc": LOCAL},
        {"local": LOCAL, "utc": UTC, "done": ["2026-07-01 10:00:07", "2026-07-01 10:01:09"]},
    ],
)
def test_times_that_differ_otherwise_are_left_to_the_user(fields):
    with pytest.raises(PipelineError, match="several fields"):
        first_time(fields)
