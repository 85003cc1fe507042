"""Files as plants save them, against clean ones; and `inspect` on very large files."""

import numpy as np
import polars as pl

from benchmarks.measuring import TAKTLINE, WORK, Timed, report, taktline
from taktline import open_lake

ROWS = 2_000_000
LARGE = 5 * 10**9
_LINE = pl.col("line")
_CUT, _JOINED, _NOISE = _LINE.str.head(29), _LINE + _LINE, pl.lit("logger restarted")
_NO_TIME = _LINE.str.replace(r"2026-[^Z]*Z", "unknown")
FAULTS = {
    "csv": [_CUT, _JOINED, _NOISE, _NO_TIME, _LINE.str.replace(",", ',"')],
    "jsonl": [_CUT, _JOINED + "}", _NOISE, _NO_TIME, _LINE.str.replace(',"', ",")],
}


def readings(count):
    random, numbers = np.random.default_rng(0), np.arange(count)
    raw = {
        "ts": 1_773_446_400_000 + 3 * numbers,
        "station": random.integers(0, 50, count),
        "temperature": random.normal(21, 5, count).round(1),
        "pressure": random.normal(1, 0.05, count).round(3),
        "counter": numbers,
    }
    return pl.DataFrame(raw).with_columns(pl.col("ts").cast(pl.Datetime("ms")))


def spelled(frame, ending):
    """The header and the lines of a clean file."""
    frame = frame.with_columns(pl.col("ts").dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"))
    if ending == "csv":
        header, line = ",".join(frame.columns) + "\n", pl.concat_str(pl.all(), separator=",")
    else:
        header, line = "", pl.struct(pl.all()).struct.json_encode()
    return header, frame.select(line=line)


def text(lines):
    return lines.write_csv(include_header=False, quote_style="never")


def load(path, expected):
    """Time one run into the lake, which must then hold these rows and no others."""
    usage = taktline("exports.yaml", input=path).wait()
    path.unlink()
    sums = "count(*), sum(counter), sum(round(pressure * 1000)), max(epoch_ms(time))"
    stored = open_lake(WORK / "data").sql(f"select {sums} from exports.rows").row(0)
    thousandths, last = (expected["pressure"] * 1000).round(), expected["ts"].dt.epoch("ms")
    assert stored == (len(expected), expected["counter"].sum(), thousandths.sum(), last.max())
    return usage


def compare(job, usage, clean):
    share = min(clean.wall / usage.wall, clean.cpu / usage.cpu)
    report(job, f"{usage}: {share:.2f}x the clean speed", "0.5x", share >= 0.5)


def exports():
    frame = readings(ROWS)
    fault = pl.Series(np.random.default_rng(1).integers(0, 500, ROWS))
    for ending, name in (("csv", "CSV"), ("jsonl", "JSON")):
        header, lines = spelled(frame, ending)
        (path := WORK / f"export.{ending}").write_text(header + text(lines))
        report(f"2M clean {name} lines into the lake", clean := load(path, frame))
        spoilt = [pl.when(fault == i).then(line) for i, line in enumerate(FAULTS[ending])]
        path.write_text(header + text(lines.select(pl.coalesce(*spoilt, _LINE))))
        compare("The same with 1% bad lines", load(path, frame.filter(fault >= len(spoilt))), clean)
        if ending == "csv":
            day_first = "%d.%m.%Y %H:%M:%S,%3f"
            frame.write_csv(path, separator=";", decimal_comma=True, datetime_format=day_first)
            compare("The same with semicolons, decimal commas, day first", load(path, frame), clean)


def inspect():
    for ending in FAULTS:
        header, lines = spelled(readings(100_000), ending)
        block, path = text(lines).encode(), WORK / f"large.{ending}"
        try:
            with path.open("wb") as file:
                file.write(header.encode())
                while file.tell() < LARGE:
                    file.write(block)
            with (shown := WORK / "inspected.txt").open("wb") as out:
                usage = Timed(TAKTLINE, "inspect", path, stdout=out).wait()
        finally:
            path.unlink(missing_ok=True)
        assert "pressure" in shown.read_text()
        report(f"Inspect a 5 GB .{ending} file", usage, "2 s", usage.wall <= 2)
