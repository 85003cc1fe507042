"""Files beyond the stated limits, through the real command in a process of its own."""

import gzip
import subprocess
import sys

import pytest

MIB = 2**20
CAP = 500 * MIB
MEASURED = """
import atexit, pathlib
from taktline.cli import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text(), flush=True))
main()
"""


def bomb(start, filler):
    return gzip.compress(start) + gzip.compress(filler * MIB) * 4096


def sparse(line):
    return b"".join(line % (n % 9000) for n in range(40_000))


ROWS = b"ts,v\n" + b"2026-03-14T08:00:00Z,1\n" * 2000
FILES = {
    "first line.csv": (lambda: b"x" * 40 * MIB, "4 MiB"),
    "one line.csv": (lambda: ROWS + b"x" * 40 * MIB, "16 MiB"),
    "line.csv.gz": (lambda: bomb(ROWS, b"x"), "500 times its size"),
    "breaks.csv.gz": (lambda: bomb(ROWS, b"\n"), "500 times its size"),
    "one quote.csv": (lambda: ROWS + b'x,"' + (b"x" * MIB + b"\n") * 40, "quote is not closed"),
    "wide.csv": (lambda: b"a," * MIB + b"\n" + b"1," * MIB, "10000 columns"),
    "wide lines.csv": (lambda: (b"1," * 2**14 + b"\n") * 2000, "10000 columns"),
    "one wide row.csv": (lambda: ROWS + b"1," * 7 * MIB, "cells where the table has 2"),
    "one quoted row.csv": (lambda: ROWS + b' "1",' * 3 * MIB, "cells where the table has 2"),
    "wide header.csv": (lambda: ROWS + b"ts,v" + b",ab" * 5 * MIB, "10000 columns"),
    "line.jsonl.gz": (lambda: bomb(b'{"a":"', b"x"), "500 times its size"),
    "blanks.json.gz": (lambda: bomb(b"[", b" "), "500 times its size"),
    "breaks.json.gz": (lambda: bomb(b"{", b"\n"), "line ends"),
    "deep.json": (lambda: b"[" * 40 * MIB, "32 levels"),
    "deep.jsonl": (lambda: b'[{"a":' + b"[" * 15 * MIB, "1,000,000 objects and lists"),
    "sparse.jsonl": (lambda: sparse(b'{"ts":1772438400,"t%d":1}\n'), "60,000,000 cells"),
    "line.lp.gz": (lambda: bomb(b"m v=", b"1"), "500 times its size"),
    "wide.lp": (lambda: b"m " + b"v=1," * 3 * MIB, "10,000 tags and fields"),
    "sparse.lp": (lambda: sparse(b"m t%d=1 1772438400\n"), "60,000,000 cells"),
    "text.xml": (lambda: b"<r>" + b"x" * 40 * MIB, "16 MiB"),
    "tag.xml": (lambda: b'<t><r a="' + b"x" * 40 * MIB, "1 MiB"),
    "blanks.xml.gz": (lambda: bomb(b"<t>", b" "), "500 times its size"),
    "echo.xml": (lambda: b'<t a="%b">' % (b"x" * 2**16) + b"<r/>" * 2**14, "200 times its size"),
    "deep.xml": (lambda: b"<a>" * MIB, "32 levels"),
    "wide.xml": (lambda: b"<r>" + b"".join(b"<a%d/>" % n for n in range(MIB)), "limit of 10"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("name", FILES)
def test_a_file_beyond_a_limit_is_refused_by_name_in_little_memory(name, shop):
    content, limit = FILES[name]
    (shop.folder / name).write_bytes(content())
    shop.write("p.yaml", f"streams: {{s: {{read: {{file: {name}}}, write: [lake]}}}}")
    call = [sys.executable, "-c", MEASURED, "run", "p.yaml", "--data", shop.data]
    done = subprocess.run(call, cwd=shop.folder, capture_output=True, text=True, timeout=60)
    assert bool(done.returncode) != name.startswith("one ")  # the rows above it go on
    assert "Traceback" not in done.stderr
    assert limit in done.stderr or limit in shop.command("rejects", "--format", "json").stdout
    peak = int(done.stdout.partition("VmHWM:")[2].split()[0]) * 1024
    assert peak < CAP
