"""Runs the demo and shows its strokes."""

import os
import shlex
import sys
from pathlib import Path

import numpy as np
import polars as pl

from taktline.cli.output import show
from taktline.cli.report import reported
from taktline.services.demo import prepare_demo
from taktline.services.folder import data_folder
from taktline.services.lake import open_lake
from taktline.services.pipelines import load

WIDTH, HEIGHT = 72, 8


def show_demo(data: Path | None) -> None:
    """Run the demo's pipeline, then print some strokes and a plot of all."""
    folder = data_folder(data)
    pipeline = load(file := prepare_demo(folder))
    print("Three minutes of a simulated packaging machine: position and current at 1 kHz.\n")
    sys.stdout.flush()
    with reported(pipeline):
        pipeline.run(folder)
    strokes = open_lake(folder).sql("select * exclude (_run) from demo.strokes order by time")
    some = strokes.drop("end", "complete", strict=False).gather_every(max(len(strokes) // 10, 1))
    print(f"\n{len(strokes)} strokes, among them:\n")
    show([some.with_columns(pl.selectors.float().round(2))], "table")
    if "current_max" in strokes and len(strokes):
        print(
            "\nPeak current of each stroke, in A. The steps are speed changes; the rise is wear.\n"
        )
        print(bars(strokes["current_max"]))
    where = f" --data {shlex.quote(str(data))}" if data else ""
    print(f'\nNext: taktline query "select * from demo.strokes where current_max > 7"{where}')
    print(f"      or edit {os.path.relpath(file)} and give it to: taktline run{where}")


def bars(values: pl.Series) -> str:
    """A bar chart of the greatest value in each column's share of the series."""
    peaks = np.array([part.max() for part in np.array_split(values, min(WIDTH, len(values)))])
    high = peaks.max()
    low = peaks.min() - (np.ptp(peaks) or 1) / HEIGHT
    eighths = np.rint((peaks - low) / (high - low) * HEIGHT * 8).astype(int)
    glyphs = " ▁▂▃▄▅▆▇█" if "utf" in sys.stdout.encoding.lower() else " ...:::##"
    return "\n".join(
        f"{low + (high - low) * (level + 1) / HEIGHT:5.1f} | "
        + "".join(glyphs[filled] for filled in np.clip(eighths - 8 * level, 0, 8))
        for level in reversed(range(HEIGHT))
    )
