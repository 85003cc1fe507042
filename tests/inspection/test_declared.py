import pytest
from shop import ramp, stamp

import taktline
from taktline.spec.loading import load_graph


def pipeline(shop, options="", read="in"):
    return shop.write(
        "p.yaml", f"streams:\n  s: {{read: {{file: {read}}}, write: lake, {options}}}"
    )


def export(shop, name, unit, second=0):
    shop.write(f"in/{name}.csv", f"ts,t\n,{unit}\n{stamp(second)},212\n")


def test_a_unit_in_a_header_can_be_converted_and_makes_no_new_version(shop):
    shop.write("in/a.csv", f"ts,t [degF]\n{stamp(0)},212\n")
    path = pipeline(shop, 'steps: [convert: {"t [degF]": degC}]')
    assert shop.load().graph.version == load_graph(path).version
    shop.run()
    assert shop.column("p.s", '"t [degF]"') == [100]


def test_a_unit_row_reaches_the_lake(shop):
    export(shop, "a", "°F")
    pipeline(shop)
    shop.run()
    [log] = shop.data.glob("**/_delta_log/*0.json")
    assert "degF" in log.read_text()


def test_the_unit_of_the_time_field_is_not_missed_afterwards(shop, caplog):
    shop.write("in/a.csv", "Timestamp [ms],n\n1772438400000,1\n")
    pipeline(shop)
    shop.run()
    assert shop.column("p.s") == [1]
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_what_the_pipeline_says_wins(shop):
    export(shop, "a", "degF")
    pipeline(shop, "fields: {t: {unit: K}}, steps: [convert: {t: degC}]")
    shop.run()
    assert shop.column("p.s", "t") == [pytest.approx(-61.15)]


def test_files_that_declare_different_units_are_refused(shop):
    export(shop, "a", "degF")
    export(shop, "c", "°F", 2)
    pipeline(shop)
    loaded = shop.load()
    export(shop, "b", "degC", 1)
    with pytest.raises(taktline.InputError, match=r'"t" is in degF in .*a\.csv, but in degC'):
        loaded.run(shop.data)


@pytest.mark.parametrize("name", ["in.ndjson", "in.txt", "in.2026", "in"])
def test_a_run_finds_the_format_by_another_ending_or_by_content(shop, name):
    shop.write(name, ramp(0, 3))
    pipeline(shop, read=name)
    shop.run()
    assert shop.column("p.s") == [0, 1, 2]


@pytest.mark.parametrize("sink", ["file: out.tdms", "file: {path: out, format: tdms}"])
def test_a_sink_refuses_a_format_that_can_only_be_read(shop, sink):
    shop.write("p.yaml", f"streams:\n  s:\n    read: {{file: in.csv}}\n    write: [{sink}]")
    with pytest.raises(taktline.PipelineError, match=r"p\.yaml:4: .*tdms.*(not written|only)"):
        shop.load()
