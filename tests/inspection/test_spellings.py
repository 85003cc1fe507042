"""Each file gives the same rows through `inspect --yaml` and through a bare pipeline."""

import pytest

import taktline

BARE = "name: inspected\nstreams: {data: {read: {file: in.csv}, write: lake}}"


@pytest.fixture(params=["inspected", "bare"])
def stored(shop, request):
    def store(text, encoding="utf-8"):
        (path := shop.folder / "in.csv").write_bytes(text.encode(encoding))
        inspected = request.param == "inspected"
        shop.write("p.yaml", shop.command("inspect", path, "--yaml").stdout if inspected else BARE)
        shop.run()
        return shop.sql("select * exclude (_run) from inspected.data order by time")

    return store


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Date;Time", "2026-03-13 00:00:00;09:59:59", "2026-03-13 00:00:00;10:00:00"),
        ("Date;Time", "20260313;95959", "20260313;100000"),
        ("Date;Time", "13.03.2026;095959", "13.03.2026;100000"),
        ("Date;Time", "46094;0,416655093", "46094;0,416666667"),
        (
            "Date;Time",
            "13.03.2026 00:00;30.12.1899 09:59:59",
            "13.03.2026 00:00;30.12.1899 10:00:00",
        ),
        ("Timestamp", "46094,4166550926", "46094,4166666667"),
        ("Timestamp", "134178695990000000", "134178696000000000"),
        ("Time (UTC+01:00)", "13.03.2026 10:59:59", "13.03.2026 11:00:00"),
        ("Time", "2026-03-13 11:59:59 CEST", "2026-03-13 11:00:00 CET"),
    ],
)
def test_a_spelling_of_time(stored, header, first, second):
    rows = stored(f"{header};v\n{first};1\n{second};2\n")
    assert rows["time"].dt.strftime("%F %T%.f").to_list() == [
        "2026-03-13 09:59:59",
        "2026-03-13 10:00:00",
    ]


def test_values_keep_their_kind(stored):
    cells = ["Bad"] * 5 + ["21,5", "21,6", "21,7"]
    lines = (f"2026-03-13 10:00:0{n};{cell};12E{n};Ein\n" for n, cell in enumerate(cells))
    rows = stored("Time;Температура;Batch;Pump\n" + "".join(lines), "cp1251")
    assert rows.select("Температура", "Batch", "Pump").row(-1) == (21.7, "12E7", True)


def test_a_changed_unit_in_a_second_header_is_another_field(stored):
    rows = stored("Time;T [°C]\n13.03.2026 10:00;21,5\nTime;T [°F]\n13.03.2026 10:01;70,7\n")
    assert rows.drop("time").rows() == [(21.5, None), (None, 70.7)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Date;v\n26.03.13;1\n26.03.14;2\n26.03.15;3\n", "which number is the day"),
        ("Time;T\n;°C\n13.03.2026;1\n14.03.2026;2\nTime;T\n;°F\n15.03.2026;3\n", "units change"),
    ],
)
def test_what_a_file_leaves_open_is_refused(shop, text, words):
    shop.write("in.csv", text)
    shop.write("p.yaml", BARE)
    with pytest.raises(taktline.TaktlineError, match=words):
        shop.run()


def test_columns_lined_up_with_spaces(stored):
    rows = stored(
        "Date        Time       Temp  Note\n"
        ' 13-Mar-26  10:00:00   21.5  "door  open"  \n   \n'
        " 13-Mar-26  10:00:01   -9.6  ok\n"
    )
    assert rows.drop("time").rows() == [(21.5, "door  open"), (-9.6, "ok")]


def test_a_question_can_be_answered_on_the_command_line(shop):
    shop.write("in.csv", "Time;v\n2026-03-13 10:00;1,234\n2026-03-13 10:01;2,345\n")
    assert shop.command("inspect", "in.csv", "--yaml").returncode == 2
    done = shop.command("inspect", "in.csv", "--yaml", "--read-as", 'csv: {decimal: "."}')
    shop.write("p.yaml", done.stdout)
    shop.run()
    assert shop.column("inspected.data", "v") == [1234, 2345]
