"""What all formats guarantee that a second process reads."""

import os
import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from servers import wait_until
from whole_files import ods, pieces, table, tdms, unzipped, wave, xlsx, zipped

from taktline.model.errors import InputError
from taktline.model.format import Format

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and /proc")
CELLS = [["n", "part"], [1, "a"], [2.5, "b"]]
ROWS = pl.DataFrame({"n": [1, 2], "part": ["a", None], "curve": [[1.5], []]})
FILES = {
    "xlsx": ("excel", xlsx(CELLS)),
    "ods": ("excel", ods(CELLS)),
    "xls": ("excel", (Path(__file__).parent / "report.xls").read_bytes()),
    "tdms": ("tdms", tdms([wave("a", [1.5, 2.5]), wave("b", [1, 2])])),
    "parquet": ("parquet", Format.build("parquet").encode(ROWS)),
    "arrow": ("arrow", ROWS.write_ipc(None).getvalue()),
    "arrows": ("arrow", ROWS.write_ipc_stream(None).getvalue()),
}


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        data[chance.randrange(len(data))] = chance.choice([0, 127, 255, chance.randrange(256)])
    return bytes(data)


@pytest.mark.parametrize("kind", FILES)
def test_a_damaged_file_gives_rows_or_an_input_error_and_harms_no_later_one(kind):
    (format, data), chance = FILES[kind], random.Random(1)
    sound = table(format, data)
    for size in (0, 3, 30, len(data) // 5, len(data) * 2 // 3 * (kind != "xls")):
        with pytest.raises(InputError):
            pieces(format, data[:size])
    for _ in range(15):
        with suppress(InputError):
            pieces(format, mutated(data, chance))
    assert table(format, data).equals(sound)


def test_a_workbook_with_a_password_is_named_as_such():
    with pytest.raises(InputError, match="password"):
        pieces("excel", FILES["xls"][1][:512] + "EncryptedPackage".encode("utf-16-le"))


def test_a_sheet_that_is_never_closed_is_refused():
    parts = unzipped(ods(CELLS))
    parts["content.xml"] = parts["content.xml"].partition(b"</table:table>")[0]
    with pytest.raises(InputError, match="not a complete Excel file"):
        pieces("excel", zipped(parts))


def test_a_workbook_that_unpacks_too_far_is_refused_unread():
    data = bytearray(xlsx(CELLS))
    at = data.rindex(b"PK\1\2") + 24
    data[at : at + 4] = (2**30).to_bytes(4, "little")
    with pytest.raises(InputError, match="unpacks to more than 256 MiB"):
        pieces("excel", bytes(data))


@linux
@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_a_small_workbook_with_a_vast_sheet_is_refused(kind):
    wide = b'<table:table-cell table:number-columns-repeated="9000" office:value="1"/>'
    far = {0: ["a"], 2**20 - 1: [""] * 9000 + [1]}
    with pytest.raises(InputError, match=r"memory|cells"):
        pieces("excel", xlsx(far) if kind == "xlsx" else ods([[wide]], repeat=10**6))


@pytest.mark.parametrize("format", ["excel", "tdms", "parquet", "arrow"])
def test_too_many_columns_are_refused(format):
    names = [f"c{n}" for n in range(10_001)]
    if format in ("excel", "tdms"):
        data = xlsx([names]) if format == "excel" else tdms([wave(name, [1]) for name in names])
    else:
        data = Format.build(format).encode(pl.DataFrame({name: [1] for name in names}))
    with pytest.raises(InputError, match="more than 10,000 fields"):
        pieces(format, data)


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_nesting_is_read_to_32_levels(format):
    def nested(levels):
        value = 1
        for _ in range(levels):
            value = {"a": value}
        return pl.DataFrame([value])

    assert table(format, Format.build(format).encode(nested(32))).equals(nested(32))
    with pytest.raises(InputError, match="more than 32 levels"):
        pieces(format, Format.build(format).encode(nested(33)))


def test_a_huge_row_and_a_message_that_unpacks_too_far_are_refused():
    parquet = Format.build("parquet")
    with pytest.raises(InputError, match="a row unpacks to more than 128 MiB"):
        pieces("parquet", parquet.encode(pl.DataFrame({"a": [bytes(2**27 + 1)]})))
    bomb = parquet.encode(pl.select(pl.repeat(0, 2 * 10**7, dtype=pl.Int8)))
    [unread] = parquet.decoder().decode_messages(pl.Series([bomb])).unread
    assert "more than 256 MiB" in unread.reason


PARENT = """
import io, os, sys
from taktline.formats.whole import apart
sys.path.insert(0, sys.argv[1])
apart._START = apart._START.replace("apart.serve", "sys.modules[apart.__package__].__path__"
    ".append(sys.path[0]); apart.serve")
for pid in apart.read_apart("stuck:read", "test", io.BytesIO(), sys.argv[2]):
    print(pid, flush=True)
os._exit(0)
"""
READER = """
import os
def read(content, how):
    yield os.getpid()
    if how == "busy":
        sum(range(10**15))  # as compiled readers do, it lets no other thread run
"""


def running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@linux
@pytest.mark.parametrize("how", ["idle", "busy"])
def test_the_reading_process_ends_with_a_parent_that_exits_abruptly_or_is_killed(tmp_path, how):
    (tmp_path / "stuck.py").write_text(READER)
    call = [sys.executable, "-c", PARENT, tmp_path, how]
    with subprocess.Popen(call, stdout=subprocess.PIPE) as parent:
        reader = int(parent.stdout.readline())
        if how == "busy":
            assert running(reader)
            parent.kill()
    try:
        wait_until(lambda: not running(reader), 5)
    finally:
        if running(reader):
            os.kill(reader, 9)
