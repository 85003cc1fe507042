from shop import stamp

from taktline.testing import run_bytes

STREAM = {
    "format": "csv",
    "time": "ts",
    "key": "machine",
    "steps": [{"window": {"every": "1s"}}, {"stats": {"current": ["max"]}}],
}


def test_a_header_in_another_case_gives_the_result_of_a_clean_one():
    body = f"\n{stamp(0)},a,1\n{stamp(0)},b,2\n".encode()
    clean, shouted = (
        run_bytes(STREAM, h + body) for h in (b"ts,machine,current", b"TS,Machine,CURRENT")
    )
    assert clean.rows["current_max"].to_list() == [1, 2]
    assert shouted.rows.equals(clean.rows)


def test_a_field_that_a_step_only_writes_does_not_displace_its_namesake():
    stream = {"format": "csv", "steps": [{"set": {"line": "L1"}}]}
    rows = run_bytes(stream, f"ts,Line\n{stamp(0)},7\n".encode()).rows
    assert rows.select("Line", "line").row(0) == (7, "L1")


def test_files_whose_headers_differ_in_case_fill_one_column(shop):
    shop.write("in/a.csv", f"ts,count,u\n{stamp(0)},1,5\n")
    shop.write("in/b.csv", f"TS,Count,U\n{stamp(1)},2,6\n")
    shop.write("p.yaml", "streams: {a: {read: {file: in}, time: ts, write: {file: out.csv}}}")
    shop.run()
    assert (shop.cells(column="count"), shop.cells(column="u")) == ([1, 2], [5])


def test_files_under_one_header_are_each_read_as_they_are(shop):
    for n, cell in enumerate(["1,5", "2,5", "3,5;extra", "oops", "4,5"]):
        shop.write(f"in/{n}.csv", f"ts;x\n{stamp(n)};0,5\n{stamp(n)};{cell}\n")
    shop.write("p.yaml", "streams: {a: {read: {file: in}, write: lake}}")
    shop.run()
    assert shop.column("p.a", "x") == [0.5] * 5 + [1.5, 2.5, 4.5, None]
    assert shop.rejects()["position"].item().endswith("2.csv, line 3")
