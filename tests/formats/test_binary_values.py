"""Bytes that are no text, from a file to every output."""

import csv
import io
import json
from datetime import timedelta

import polars as pl
from shop import START, ramp

from taktline.cli.output import show
from taktline.services.inspecting import inspect
from taktline.services.records import printable_rejects

CODE, SPELT = b"\xff\0\xfe", "/wD+"
PIPELINE = """
streams:
  parts:
    read: {file: in.parquet}
    key: code
    steps:
      - dedupe: 10s
      - rename: {blob: image}
    write: [lake, {file: out.csv}, {file: out.json}]
  windows:
    from: parts
    steps:
      - window: {every: 1min}
      - cast: {code: integer}
    write: [lake]
"""


def test_bytes_stay_whole_and_are_base64_in_all_text(shop, capfdbinary):
    rows = [
        {"ts": START + timedelta(seconds=n), "code": CODE, "blob": CODE, "box": {"*": [CODE]}}
        for n in (0, 0, 1)
    ]
    pl.DataFrame(rows).write_parquet(shop.folder / "in.parquet")
    sample = inspect(shop.folder / "in.parquet").tables[0].plain()["sample"][0]
    assert (sample["code"], json.loads(sample["box"])) == (SPELT, {"*": [SPELT]})

    shop.write("p.yaml", PIPELINE)
    shop.run()
    stored = shop.sql("select code, image, box from p.parts")
    assert stored.rows() == [(CODE, CODE, {"*": [CODE]})] * 2
    assert shop.sql("select image from p.windows").rows() == [([CODE, CODE],)]
    [reject] = shop.rejects().to_dicts()
    assert json.loads(reject["raw"])["image"] == [SPELT, SPELT]

    def printed(format):
        capfdbinary.readouterr()
        show([stored], format)
        return capfdbinary.readouterr().out

    assert pl.read_parquet(printed("parquet")).equals(stored)
    assert printed("table").decode().split()[-3:] == [SPELT, SPELT, f'{{"*":["{SPELT}"]}}']
    for text in (printed("csv").decode(), (shop.folder / "out.csv").read_text()):
        row = next(csv.DictReader(io.StringIO(text)))
        assert (row["image"], json.loads(row["box"])) == (SPELT, {"*": [SPELT]})
    for text in (printed("json"), (shop.folder / "out.json").read_text()):
        row = json.loads(text)[0]
        assert (row["image"], row["box"]) == (SPELT, {"*": [SPELT]})


def test_a_reject_that_is_no_text_can_be_had_back_whole(shop):
    (shop.folder / "in.jsonl").write_bytes(ramp(0, 3).encode() + b"junk\n" + CODE + b"\n")
    shop.write("p.yaml", "streams: {s: {read: {file: in.jsonl}, write: [lake]}}")
    shop.run()
    assert pl.concat(printable_rejects(shop.data, None))["raw_base64"].to_list() == [None, SPELT]
