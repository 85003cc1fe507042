"""Small workbooks and recordings, and ways to read them."""

import io
import json
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import xlsxwriter
from nptdms import ChannelObject, TdmsWriter
from typer.testing import CliRunner

from taktline.cli import app
from taktline.model.batch import RECORD
from taktline.model.format import Format
from taktline.model.schema import concat

SHOWN = {
    datetime: "dd.mm.yyyy hh:mm:ss",
    date: "mm/dd/yy",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def xlsx(rows=None, options=None, **sheets):
    """A cell that is a pair is a formula and its saved value."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True, **(options or {})}) as book:
        book.set_properties({"created": datetime(2026, 3, 2)})
        styles = {kind: book.add_format({"num_format": code}) for kind, code in SHOWN.items()}
        for name, lines in (sheets or {"Log": rows}).items():
            sheet = book.add_worksheet(name)
            for y, line in lines.items() if isinstance(lines, dict) else enumerate(lines):
                for x, cell in enumerate(line):
                    if isinstance(cell, tuple):
                        sheet.write_formula(y, x, cell[0], None, cell[1])
                    else:
                        sheet.write(y, x, cell, styles.get(type(cell)))
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        for name, data in parts.items():
            stored = zipfile.ZIP_STORED if name == "mimetype" else zipfile.ZIP_DEFLATED
            book.writestr(zipfile.ZipInfo(name), data, stored)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        return {name: book.read(name) for name in book.namelist()}


def ods_cell(value):
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str):
        about = 'office:value-type="string"'
    elif isinstance(value, date):
        about = f'office:value-type="date" office:date-value="{value.isoformat()}"'
    elif isinstance(value, time):
        about = f'office:value-type="time" office:time-value="{value:PT%HH%MM%SS}"'
    else:
        about = f'office:value-type="float" office:value="{value}"'
    return f"<table:table-cell {about}><text:p>{value}</text:p></table:table-cell>"


def ods(rows, repeat=1):
    """A cell in bytes is its own XML. The last row is there `repeat` times."""
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{repeat if row is rows[-1] else 1}">'
        f"{''.join(map(ods_cell, row)) or '<table:table-cell/>'}</table:table-row>"
        for row in rows
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": "<office:document-content><office:body><office:spreadsheet>"
            f'<table:table table:name="Log">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def wave(name, values, step=0.001, start="2026-03-02T08:00:00", group="Press", **more):
    timing = {"wf_increment": step} | (
        {"wf_start_time": np.datetime64(start, "us")} if start else {}
    )
    return ChannelObject(group, name, np.asarray(values), timing | more)


def tdms(*segments):
    with TdmsWriter(file := io.BytesIO()) as writer:
        for segment in segments:
            writer.write_segment(segment)
    return file.getvalue()


def pieces(format, data):
    return list(Format.build(format).decoder().decode_whole(io.BytesIO(data), {}))


def table(format, data):
    return concat([frame for piece in pieces(format, data) for frame in piece.frames]).drop(RECORD)


def resumed(format, data, after=1):
    """The rows of the first pieces, and those that a new decoder reads from their checkpoint."""
    old, new, cursor = Format.build(format).decoder(), Format.build(format).decoder(), {}
    reading = old.decode_whole(io.BytesIO(data), cursor)
    before = [frame for _ in range(after) for frame in next(reading).frames]
    cursor, types = json.loads(json.dumps([cursor, old.snapshot()]))
    reading.close()
    new.restore(types)
    rest = [frame for piece in new.decode_whole(io.BytesIO(data), cursor) for frame in piece.frames]
    return concat(before), concat(rest)


def stored(shop, name, data):
    """Run the pipeline that `inspect --yaml` prints for a file, and return its text."""
    (shop.folder / name).write_bytes(data)
    result = CliRunner().invoke(app, ["inspect", str(shop.folder / name), "--yaml"])
    assert result.exit_code == 0, result.output
    shop.write("p.yaml", result.stdout)
    shop.run()
    return result.stdout
