"""The harmonising job in Bytewax, without recovery."""

from datetime import datetime
from pathlib import Path

import bytewax.operators as op
import orjson
from bytewax.connectors.files import FileSink, FileSource
from bytewax.dataflow import Dataflow


def harmonise(line):
    event = orjson.loads(line)
    return "all", orjson.dumps(
        {
            "time": datetime.fromisoformat(event["ts"]),
            "sensor_id": event["sensor"]["id"],
            "temperature": (event["temp_f"] - 32) * 5 / 9,
            "pressure": event["pressure"],
            "status": event["status"],
            "line": "L1",
        }
    ).decode()


def flow(source, target):
    Path(target).write_bytes(b"")
    dataflow = Dataflow("harmonise")
    lines = op.input("read", dataflow, FileSource(source))
    op.output("write", op.map("harmonise", lines, harmonise), FileSink(Path(target)))
    return dataflow
