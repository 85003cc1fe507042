"""Files on a disk or a mounted share, as a source and as a sink."""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from taktline.connectors.file import result
from taktline.connectors.file.disk import compression_of
from taktline.connectors.file.listing import list_files, stands_for
from taktline.connectors.file.live import AppendingWriter, NumberingWriter
from taktline.model.errors import PipelineError
from taktline.model.format import Format, format_of
from taktline.model.options import LocalPath, Settings
from taktline.model.sink import Keeps, Mark, Sink, Target, Writer
from taktline.model.source import FileStore, InputFile
from taktline.model.time import SECOND, Interval


class FileSource(FileStore):
    """Reads a file, the files in a folder, or those that match a pattern with `*`, `?`, `[0-9]`
    and, for all folders below, `**`. A name that exists is never a pattern.

    Files are read in natural order: `part2` comes before `part10`. Those that end in `.gz` or
    `.zst` are decompressed. Folders and patterns leave out hidden files, and temporary ones such
    as `*.tmp`, `*.part` and `~$*`. A file is known by its content, so one that has grown is read
    on from where it ended, and a renamed one is not read again. Pipes cannot be read. A
    compressed file that unpacks to over 64 MiB and over 500 times its size is refused.

    ```yaml
    read: {file: {path: "exports/**/*.csv.gz", follow: true}}
    ```
    """

    name = "file"
    main = "path"

    class Options(Settings):
        path: LocalPath
        """A file, a folder or a pattern."""

        follow: bool = False
        """Keep running, and read what is added: new lines and new files."""

    options: Options

    @property
    def live(self) -> bool:
        return self.options.follow

    def address(self) -> str:
        return str(self.options.path)

    def would_read(self, address: str) -> bool:
        return stands_for(self.options.path, Path(address))

    def files(self) -> list[InputFile]:
        return list_files(self.options.path, required=not self.live)


class FileSink(Sink):
    """Writes each row to a file exactly once, through crashes and a full disk.

    **A finite run** replaces the file with its result, in one step and only after success. Until
    then the rows gather in a hidden file beside it. Parquet needs room for the rows twice.

    **A live run** appends, also to a file that was there before. The file may be deleted or
    rotated at any time; a new one is then begun. After a crash it is cut back to the last safe
    row, so nothing else should append to it until the pipeline has run again. A JSON array is
    valid between writes. Parquet cannot grow: `out.parquet` becomes `out-000001.parquet` and so
    on, each of which appears complete. A small hidden file beside the output records its state.

    When columns are added, a CSV file is rewritten under the wider header. The endings `.gz` and
    `.zst` compress. Folders are created. A second writer on the same path is refused.

    ```yaml
    - file: out/strokes.csv
    ```
    """

    name = "file"
    main = "path"
    keeps = Keeps.LAST_RESULT

    class Options(Settings):
        path: LocalPath
        """The file to write."""

        format: Format | None = None
        """By default, the format that the file's ending names."""

        every: Interval = 10 * SECOND
        """How often a live run adds a Parquet file."""

        @model_validator(mode="after")
        def _writable(self) -> Self:
            try:
                format = self.format or format_of(self.path)
            except PipelineError as error:
                raise ValueError(str(error)) from None
            if format.whole and compression_of(self.path):
                raise ValueError(f'{format.name} compresses itself. Remove "{self.path.suffix}".')
            return self

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._format = options.format or format_of(options.path)
        if self._format.whole:
            self.flush_every = options.every / SECOND  # type: ignore[misc]

    def address(self) -> str:
        return str(self.options.path)

    def open(self, target: Target, mark: Mark | None) -> Writer:
        if not target.live:
            return result.ResultWriter(self._path(), self._format, target, mark)
        writer = NumberingWriter if self._format.whole else AppendingWriter
        return writer(self._path(), self._format, target, mark)

    def shows(self, target: Target, mark: Mark) -> bool:
        return result.shows(self._path(), target, mark)

    def discard(self, target: Target) -> None:
        result.discard(self._path(), target)

    def _path(self) -> Path:
        """A link stays a link: the file behind it is the one that is replaced."""
        return self.options.path.resolve()
