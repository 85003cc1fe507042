import pytest
from lake.lakeside import rows
from shop import event, lines

import taktline
from taktline.model.batch import Field


def units(lake, table):
    described = lake.sql(f"describe {table}").select("column_name", "unit")
    return dict(described.drop_nulls().iter_rows())


def test_units_follow_fields_through_the_steps_into_the_lake(shop):
    shop.write("in.jsonl", lines(event(n / 2, f=[32, 212][n % 2], s={"p": 2}) for n in range(8)))
    shop.write(
        "p.yaml",
        """
        streams:
          raw:
            read: {file: in.jsonl}
            time: ts
            fields: {f: {unit: FAH}, s.p: {unit: bar}}
            steps: [{rename: {f: t}}, {convert: {t: degC}}]
            write: [lake]
          slow:
            from: raw
            steps: [{throttle: {every: 1s, keep: mean}}]
            write: [lake]
          seconds:
            from: raw
            steps:
              - window: {every: 1s}
              - stats: {t: [mean, std, range, sum, count, crest, variation], s.p: max}
              - convert: {t_range: delta_degF, t_mean: degF}
            write: [lake]
        """,
    )
    shop.run()
    lake = taktline.open_lake(shop.data)
    assert units(lake, "p.raw") == units(lake, "p.slow") == {"t": "degC", "s": "p: bar"}
    assert units(lake, "p.seconds") == {
        "t_mean": "degF",
        "t_std": "delta_degC",
        "t_range": "delta_degF",
        "s.p_max": "bar",
    }
    assert shop.sql("select distinct t_mean, t_range from p.seconds").rows() == [(122, 180)]
    assert "unit" not in shop.sql("describe select t * 2 as t from p.raw").columns


def add(side, unit, name="v", **columns):
    side.fields = {name: Field(unit=unit)}
    side.job(rows(**columns))


def stored(side):
    fields = {field.name: field.metadata for field in side.delta().schema().fields}
    return {name: notes["unit"] for name, notes in fields.items() if "unit" in notes}


def test_rows_in_another_unit_get_a_column_of_their_own(side):
    for value, unit in enumerate(["degF", "°F", "degC", "CEL", "degF"]):
        add(side, unit, v=[value])
    table = side.read()
    assert sorted(table["v"].drop_nulls()) == [0, 1, 4]
    assert sorted(table["v_degC"].drop_nulls()) == [2, 3]
    assert stored(side) == {"v": "degF", "v_degC": "degC"}
    assert 'the new ones go to the column "v_degC"' in side.warnings[0]


def test_so_does_a_field_inside_an_object(side):
    add(side, "bar", "s.p", s=[{"p": 1}])
    add(side, "kPa", "s.p", s=[{"p": 100}])
    assert side.read()["s"].sort().to_list() == [{"p": None, "p_kPa": 100}, {"p": 1, "p_kPa": None}]


def test_that_column_is_never_one_that_holds_something_else(side):
    add(side, "bar", v=[1], v_kPa=[7])
    add(side, "kPa", v=[100])
    assert stored(side) == {"v": "bar", "v_kPa_2": "kPa"}


@pytest.mark.parametrize("commits", [1, 3])
def test_a_live_run_keeps_to_that_column_and_warns_once(side, commits):
    add(side, "bar", v=[1])
    side.fields = {"v": Field(unit="psi")}
    running = side.open(token="live", live=True)
    for _ in range(commits):
        side.write(running, rows(v=[14]))
    assert side.read()["v_psi"].sum() == 14 * commits
    assert (stored(side), len(side.warnings)) == ({"v": "bar", "v_psi": "psi"}, 1)
