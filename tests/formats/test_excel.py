from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import polars as pl
import pytest
from whole_files import ods, pieces, resumed, stored, table, unzipped, xlsx, zipped

from taktline.model.batch import RECORD
from taktline.model.errors import InputError
from taktline.model.format import Format
from taktline.model.schema import concat

AT = [datetime(2026, 3, 2, 8, 0, second) for second in range(4)]
REPORT = [
    ["Shift report, press 4"],
    [],
    ["Time", "Force", "Part", "Count"],
    ["", "kN", "", ""],
    [AT[0], 1.5, "007", 1],
    [AT[1], 0.1234567890123, "008", 2],
    [],
    [AT[2], 1e-12, "010", 3],
]
XLS = (Path(__file__).parent / "report.xls").read_bytes()  # REPORT, saved as Excel 97


def column(*cells, **options):
    rows = [["n", "v"], *([n, cell] for n, cell in enumerate(cells))]
    return table({"excel": options}, xlsx(rows)).drop("n").to_dict(as_series=False)


@pytest.mark.parametrize("name", ["a.xlsx", "a.XLSM", "a.ods", "a.xls", "a.export"])
def test_a_report_with_title_units_and_empty_rows_reaches_the_lake(shop, name):
    pipeline = stored(shop, name, {"a.ods": ods(REPORT), "a.xls": XLS}.get(name, xlsx(REPORT)))
    assert "unit: kN" in pipeline
    assert shop.sql("select time, Force, Part, Count from inspected.data order by 1").rows() == [
        (row[0].replace(tzinfo=UTC), *row[1:]) for row in REPORT[4:] if row
    ]


@pytest.mark.parametrize("saved", [xlsx, ods])
def test_records_are_numbered_as_the_sheets_rows(saved):
    rows = [[], [], ["", "a", "b"], ["", 1, "two\nlines"], [], ["", 2, 'a\t"b"']]
    frames = [frame for piece in pieces("excel", saved(rows)) for frame in piece.frames]
    assert concat(frames).select(RECORD, "a", "b").rows() == [
        (4, 1, "two\nlines"),
        (6, 2, 'a\t"b"'),
    ]


@pytest.mark.parametrize(
    "cells",
    [
        [0.1234567890123456, 1e-15, -2.5e-300, 1e300],
        [123456789012345, -1],
        [True, False],
        ["007", "010"],
        ["1.10", "A-1", "1.20", "B-2", "C-3"],
        ["12345678901234567890123456789012345678901", "x", "y"],
        ["a b", "c\nd"],
        ["Öl", "温度"],
    ],
)
def test_values_are_kept(cells):
    assert column(*cells) == {"v": cells}


def test_numbers_stored_as_text_and_formulas_are_numbers():
    assert column("1.5", 2, ("=1+2", 3)) == {"v": [1.5, 2, 3]}
    assert column("1,5", 2.125, "1.234,5") == {"v": [1.5, 2.125, 1234.5]}
    with pytest.raises(InputError, match="decimal"):
        column("1,234", "2,345")
    assert column("1,234", 2.345, decimal=",") == {"v": [1.234, 2.345]}


def test_remarks_and_errors_are_kept_beside_their_column():
    odd = ["broken", ("=1/0", "#DIV/0!"), ("=NA()", "#N/A"), -200]
    found = column(*[1.5] * 40, *odd, missing=[-200])
    assert found["v"] == [1.5] * 40 + [None] * 4
    assert found["v_text"][40:] == ["broken", "#DIV/0!", None, None]


def test_an_error_cell_of_libreoffice_is_kept():
    error = (
        b'<table:table-cell table:formula="of:=1/0" office:value-type="string" office:string-value='
        b'"" calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>'
    )
    rows = [["n", "v"], *[[1, 1.5]] * 40, [2, error]]
    assert table("excel", ods(rows))["v_text"][-1] == "#DIV/0!"


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        ([date(2026, 4, 3)], ["2026-04-03"]),
        ([datetime(2026, 4, 3), AT[1]], ["2026-04-03 00:00:00", "2026-03-02 08:00:01"]),
        ([AT[0].replace(microsecond=123000)], ["2026-03-02 08:00:00.123"]),
        ([time(0), time(23, 59, 59)], ["00:00:00", "23:59:59"]),
        ([timedelta(minutes=5), timedelta(hours=24)], ["00:05:00", "24:00:00"]),
        ([timedelta(hours=-1), timedelta(seconds=1.5)], ["-01:00:00", "00:00:01.500"]),
        ([timedelta(hours=-50), time(8), "off"], ["-50:00:00", "08:00:00", "off"]),
        ([AT[0], time(9)], ["2026-03-02 08:00:00", "09:00:00"]),
        ([timedelta(hours=1500, seconds=1)], ["1500:00:01"]),
    ],
)
def test_dates_times_and_spans_are_text_whatever_their_cells_show(cells, texts):
    assert column(*cells) == {"v": texts}


def test_spans_of_opendocument_are_kept():
    cell = '<table:table-cell office:value-type="time" office:time-value="{}"/>'
    rows = [[1, cell.format(span).encode()] for span in ("PT36H00M01.5S", "-PT01H00M00S", "P2D")]
    found = table("excel", ods([["n", "v"], *rows]))
    assert found["v"].to_list() == ["36:00:01.5", "-01:00:00", "P2D"]


def test_a_line_break_in_a_name_is_a_space():
    rows = [["Line", 4], [], ["Oil\nlevel", "b", "c"], [1, 2, 3], [4, 5, 6]]
    assert table("excel", xlsx(rows)).columns == ["Oil level", "b", "c"]


def test_dates_counted_from_1904_are_the_same_dates():
    data = xlsx([["t", "at", "v"], [AT[1], time(8), 1]], {"date_1904": True})
    assert table("excel", data).rows() == [("2026-03-02 08:00:01", "08:00:00", 1)]


@pytest.mark.parametrize("saved", [xlsx, ods])
def test_date_and_time_may_be_two_columns(shop, saved):
    rows = [["Date", "Time", "v"], *([at.date(), at.time(), 1.5] for at in AT)]
    stored(shop, "a.xlsx" if saved is xlsx else "a.ods", saved(rows))
    assert shop.column("inspected.data", "time") == [at.replace(tzinfo=UTC) for at in AT]


def test_layout_and_types_can_be_stated():
    options = {"skip": 1, "header": False, "columns": ["a", "b"], "types": {"b": "text"}}
    assert table({"excel": options}, xlsx([[0, 0], [1, 2]])).to_dicts() == [{"a": 1, "b": "2"}]


def test_each_filled_sheet_is_a_stream_and_none_is_picked_silently(shop):
    sheets = {"Line 1": [["t", "n"], [AT[0], 1]], "Empty": [], "Öfen": [["t", "n"], [AT[0], 2]]}
    stored(shop, "a.xlsx", data := xlsx(**sheets))
    assert (shop.column("inspected.line_1"), shop.column("inspected.ofen")) == ([1], [2])
    with pytest.raises(InputError, match='"sheet" to one of: Line 1, Öfen'):
        table("excel", data)
    with pytest.raises(InputError, match='Did you mean "Line 1"'):
        table({"excel": "line1"}, data)
    assert pieces({"excel": "Empty"}, data) == []


def test_a_chart_sheet_is_no_table():
    parts = unzipped(xlsx(Log=[["n"], [1]], Chart=[]))
    parts["xl/chartsheets/sheet2.xml"] = b"<chartsheet/>"
    links = parts["xl/_rels/workbook.xml.rels"]
    parts["xl/_rels/workbook.xml.rels"] = links.replace(
        b'worksheet" Target="worksheets/sheet2', b'chartsheet" Target="chartsheets/sheet2'
    )
    assert table("excel", zipped(parts))["n"].to_list() == [1]


def test_reading_goes_on_within_a_sheet():
    data = xlsx([["n", "note"], *([n, "x" * 9000] for n in range(1100))])
    before, after = resumed("excel", data, after=2)
    assert pl.concat([before, after]).select("n", RECORD).rows() == [
        (n, n + 2) for n in range(1100)
    ]


def test_a_message_is_a_workbook():
    payloads = pl.Series([xlsx([["n"], [5]]), b"PK nothing", xlsx([["n"], [6], [7]])])
    decoded = Format.build("excel").decoder().decode_messages(payloads)
    assert concat(decoded.frames).select("n", RECORD).rows() == [(5, 0), (6, 2), (7, 2)]
    assert [unread.record for unread in decoded.unread] == [1]
