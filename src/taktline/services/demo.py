"""The demo: a recording of a simulated machine, and the pipeline that reads it."""

from importlib.resources import files
from pathlib import Path

from taktline.engine.notices import cause
from taktline.model.errors import Unavailable
from taktline.model.format import format_of
from taktline.simulate.packaging import drive


def prepare_demo(data: Path) -> Path:
    """Put the recording and the pipeline file in the data folder, and return the latter.

    A pipeline file that is there already stays, as the user may have edited it.
    """
    pipeline, recording = data / "demo" / "demo.yaml", data / "demo" / "drive.csv"
    rows, format = drive(), format_of(recording)
    try:
        pipeline.parent.mkdir(parents=True, exist_ok=True)
        recording.write_bytes(format.opening(rows.columns) + format.encode(rows))
        if not pipeline.exists():
            pipeline.write_bytes(files("taktline.simulate").joinpath("demo.yaml").read_bytes())
    except OSError as error:
        raise Unavailable(f"cannot write the demo: {cause(error)}. Try another --data.") from error
    return pipeline
