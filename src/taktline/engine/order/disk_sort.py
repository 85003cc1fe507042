"""A stable sort by time for more rows than memory holds."""

import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from taktline.model.batch import TIME
from taktline.model.instants import nanoseconds
from taktline.model.schema import concat
from taktline.model.state import pack, unpack

RUN_BYTES = 24 * 2**20
BLOCKS_PER_RUN = 64
BATCH_BYTES = 4 * 2**20


class DiskSort:
    """Sorts runs in memory, keeps them in one nameless file, and merges them block by block."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._frames: list[pl.DataFrame] = []
        self._size = 0.0
        self._runs: list[deque[tuple[int, int]]] = []

    def add(self, frame: pl.DataFrame) -> None:
        """Take more rows."""
        self._frames.append(frame)
        self._size += frame.estimated_size()
        if self._size >= RUN_BYTES:
            self._spill()

    def sorted(self) -> Iterator[pl.DataFrame]:
        """All rows by time; those of equal time in the order in which they were added."""
        self._spill()
        pieces: list[pl.DataFrame] = []
        size = 0.0
        for piece in self._merged():
            pieces.append(piece)
            size += piece.estimated_size()
            if size >= BATCH_BYTES:
                yield concat(pieces).rechunk()
                pieces, size = [], 0
        yield concat(pieces).rechunk()

    def close(self) -> None:
        """Free the disk."""
        self._file.close()

    def _spill(self) -> None:
        run = concat(self._frames).sort(TIME, maintain_order=True)
        self._frames, self._size = [], 0
        blocks: deque[tuple[int, int]] = deque()
        for block in run.iter_slices(max(run.height // BLOCKS_PER_RUN, 256)):
            blocks.append((self._file.tell(), self._file.write(pack({"rows": block}))))
        self._runs.append(blocks)

    def _load(self, run: int) -> pl.DataFrame:
        offset, length = self._runs[run].popleft()
        self._file.seek(offset)
        rows: pl.DataFrame = unpack(self._file.read(length))["rows"]
        return rows

    def _merged(self) -> Iterator[pl.DataFrame]:
        heads = {run: self._load(run) for run, blocks in enumerate(self._runs) if blocks}
        times = {run: nanoseconds(head) for run, head in heads.items()}
        while heads:
            limit, first = min((stamps[-1], run) for run, stamps in times.items())
            due = []
            for run in list(heads):
                if times[run][0] > limit:
                    continue
                count = int(np.searchsorted(times[run], limit, "right" if run <= first else "left"))
                due.append(heads[run][:count])
                if count < len(times[run]):
                    heads[run], times[run] = heads[run][count:], times[run][count:]
                elif self._runs[run]:
                    heads[run] = self._load(run)
                    times[run] = nanoseconds(heads[run])
                else:
                    del heads[run], times[run]
            yield concat(due).sort(TIME, maintain_order=True)
