"""What standard error shows of a run: notes, progress and the summary."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple

from taktline.engine.notices import counted, log
from taktline.engine.summary import Summary
from taktline.services.pipelines import Pipeline

_CLEAR = "\r\x1b[K"
_COLUMNS = ("stream", "stage", "in", "used", "filtered", "late", "rejected", "held", "out")


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(f"{'warning: ' * (record.levelno >= logging.WARNING)}{record.getMessage()}")


def _say(text: str, end: str = "\n") -> None:
    """A full or closed standard error must not stop a run."""
    with suppress(OSError):
        print(_CLEAR * sys.stderr.isatty() + text + end, end="", file=sys.stderr, flush=True)


@contextmanager
def notices_shown() -> Iterator[None]:
    """Print notes and warnings as they come."""
    log.addHandler(notices := _Notices())
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(notices)


@contextmanager
def reported(pipeline: Pipeline) -> Iterator[None]:
    """Show progress while the pipeline runs, and its summary if it succeeds."""
    done = threading.Event()
    progress = threading.Thread(target=_show_progress, args=(pipeline, done), daemon=True)
    with notices_shown():
        progress.start()
        try:
            yield
        finally:
            done.set()
            progress.join()
            _say("", end="")
    _say(summary_text(pipeline.summary))


def _show_progress(pipeline: Pipeline, done: threading.Event) -> None:
    """On a terminal one line is redrawn. A log gets lines, ever more rarely, if they differ."""
    began, terminal, shown = time.monotonic(), sys.stderr.isatty(), ""
    while not done.wait(0.5 if terminal else min(max(time.monotonic() - began, 5), 600)):
        summary = pipeline.summary
        share = "" if summary.share_done is None else f"{summary.share_done:.0%}, "
        line = f"{summary.pipeline}: {share}{_totals(summary)}"
        if terminal or line != shown:
            _say(shown := line, end="" if terminal else "\n")


def _totals(summary: Summary) -> str:
    return (
        f"{counted(summary.rows_in, 'row')} in, {summary.rows_out:,} out, "
        f"{summary.filtered:,} filtered, {summary.late:,} late, {summary.rejected:,} rejected"
    )


def summary_text(summary: Summary) -> str:
    """A line for each stage, grouped by stream, and the totals."""
    streams = list(dict.fromkeys(tally.stream for tally in summary.stages))
    stages = sorted(summary.stages, key=lambda tally: streams.index(tally.stream))
    rows = [
        [f"{v:,}" if isinstance(v, int) else v for v in astuple(tally)[:-1]] for tally in stages
    ]
    widths = [max(map(len, column)) for column in zip(_COLUMNS, *rows, strict=True)]
    lines = [
        "  ".join(f"{c:{'<' if i < 2 else '>'}{widths[i]}}" for i, c in enumerate(row))
        for row in ([_COLUMNS, *rows] if rows else [])
    ]
    lines.append(f"{summary.pipeline}: {_totals(summary)}, in {summary.seconds:.1f} s")
    if aside := summary.late + summary.rejected:
        lines.append(f'warning: {counted(aside, "record")} set aside. "taktline rejects" says why.')
    if summary.nulled:
        values = counted(summary.nulled, "value")
        lines.append(f'warning: {values} could not be converted. "taktline rejects" quotes them.')
    return "\n".join(lines)
