"""The sink that writes a stream to its Delta table."""

import shutil

from taktline.lake.writers import FiniteWriter, LiveWriter, stage_folder
from taktline.model.options import Settings
from taktline.model.sink import Keeps, Mark, Sink, Target, Writer
from taktline.model.time import Interval


class LakeSink(Sink):
    """Writes a stream to the table `pipeline.stream`, for `taktline query` and any Delta reader.

    The table is the folder `lake/<pipeline>/<stream>` of the data folder. Each row is stored
    exactly once, whenever the process dies. A live run commits every two seconds, and several
    may write to one table. A finite run shows all its rows at once, at its end. The column
    `_run` names the run that made a row.

    A new field becomes a new column. When integers turn into decimals the column widens, which
    rewrites its files once. A value that its column cannot hold exactly is kept as text in
    `<name>_text`. Units, concepts, descriptions and lineage are kept as column metadata. A field
    whose unit differs from that of its column's earlier rows goes to `<name>_<unit>`.

    Small files are merged as they gather. Replaced files stay for an hour, for the queries that
    read them. No row is ever removed for its age unless `keep` is set.

    Other Delta readers see times in microseconds, with the remaining nanoseconds in
    `<name>__ns`; names with `_` in place of odd characters; 128-bit integers as text; and the
    column `_part`, by which a run's rows are replaced. Of two names that differ only in case,
    SQL knows the later one as `<name>_2`. The data folder's disk must support hard links.

    ```yaml
    - lake: {keep: 90d}
    ```
    """

    name = "lake"
    keeps = Keeps.EVERY_INPUT
    flush_every = 2.0

    class Options(Settings):
        keep: Interval | None = None
        """Remove rows whose `time` is longer ago than this, whenever the table is written to.
        A row may stay up to an hour more. By default all rows are kept."""

    options: Options

    def address(self) -> str:
        return "lake"

    def open(self, target: Target, mark: Mark | None) -> Writer:
        if target.live:
            return LiveWriter(target, mark, self.options.keep)
        writer = FiniteWriter(target, mark, self.options.keep)
        writer.resume()
        return writer

    def shows(self, target: Target, mark: Mark) -> bool:
        return FiniteWriter(target, mark, self.options.keep).is_shown()

    def discard(self, target: Target) -> None:
        shutil.rmtree(stage_folder(target), ignore_errors=True)
