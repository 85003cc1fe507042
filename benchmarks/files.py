"""Jobs over finished files."""

import polars as pl

from benchmarks.events import assert_same_rows, count_lines, events_file
from benchmarks.measuring import HERE, PEERS, WORK, Timed, median, report, settle, taktline
from taktline import open_lake

REPEATS = 5


def bytewax(source):
    (target := WORK / "bytewax.jsonl").unlink(missing_ok=True)
    settle()
    flow = f"bytewax_harmonise:flow({str(source)!r}, {str(target)!r})"
    return Timed(PEERS, "-m", "bytewax.run", flow, cwd=HERE / "peers").wait()


def harmonise():
    source = events_file(2_000_000)
    rounds = [
        (taktline("harmonise.yaml", input=source).wait(), bytewax(source)) for _ in range(REPEATS)
    ]
    assert_same_rows(WORK / "out.jsonl", WORK / "bytewax.jsonl")
    own, peer = map(median, zip(*rounds, strict=True))
    ratio, peak = peer.wall / own.wall, max(usage.mib for usage, _ in rounds)
    measured = f"{own}; Bytewax {peer}: {ratio:.1f}x"
    report("Harmonise 2M JSON lines", measured, "3x, 250 MiB", ratio >= 3 and peak <= 250)


def large():
    usage = taktline("harmonise.yaml", input=events_file(20_000_000)).wait()
    assert count_lines(WORK / "out.jsonl") == 20_000_000
    (WORK / "out.jsonl").unlink()
    report("Harmonise 20M JSON lines", usage, "250 MiB", usage.mib <= 250)


def small():
    for variant, sink in ((None, "a file"), ("lake", "the lake")):
        runs = [
            taktline("harmonise.yaml", variant, input=events_file(1000)).wait() for _ in range(5)
        ]
        usage = median(runs)
        report(f"1,000 rows into {sink}", usage, "1 CPU s", usage.cpu <= 1)


def lake():
    source = events_file(2_000_000)
    usage = median([taktline("harmonise.yaml", "lake", input=source).wait() for _ in range(3)])
    stored = open_lake(WORK / "data").sql("select count(*), max(pressure) from harmonise.events")
    assert stored.row(0) == (2_000_000, pl.read_ndjson(source)["pressure"].max())
    report("Harmonise 2M JSON lines into the lake", usage)
