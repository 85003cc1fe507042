"""Standard output as a sink."""

import os
import sys
import threading
from contextlib import suppress

from pydantic import field_validator

from taktline.connectors.file.text import columns_for, laid_out
from taktline.model.format import Format
from taktline.model.options import Settings
from taktline.model.sink import Entry, Mark, Sink, Target, Writer

_PRINTING = threading.Lock()


class ConsoleSink(Sink):
    """Prints rows to standard output, as JSON lines unless `format` says otherwise.

    When columns are added, CSV gets a new header line. After a crash the last rows may be printed
    again. If the reader goes away, as `head` does, printing ends and the other sinks go on.

    ```yaml
    - console: csv
    ```
    """

    name = "console"
    main = "format"

    class Options(Settings):
        format: Format | None = None
        """A text format; by default `jsonl`."""

        @field_validator("format")
        @classmethod
        def _printable(cls, format: Format | None) -> Format | None:
            if format and format.whole:
                raise ValueError(f'{format.name} cannot be printed. Write it to a "file".')
            return format

    options: Options

    def address(self) -> str:
        return "standard output"

    def open(self, target: Target, mark: Mark | None) -> Writer:
        return _ConsoleWriter(self.options.format or Format.build("jsonl"), target)


class _ConsoleWriter(Writer):
    def __init__(self, format: Format, target: Target) -> None:
        self._format, self._warn = format, target.warn
        self._columns: list[str] = []
        self._opening: bytes | None = None
        self._unread = False

    def write(self, entry: Entry) -> None:
        if self._unread:
            return
        self._columns = columns_for(self._format, self._columns, entry.frame)
        opening = self._format.opening(self._columns)
        lead = self._format.between if opening == self._opening else opening
        self._print(lead + self._format.encode(laid_out(entry.frame, self._columns)))
        self._opening = opening

    def flush(self) -> Mark:
        return {}

    def close(self) -> None:
        if self._format.closing:
            lead = self._format.opening([]) if self._opening is None else b""
            with suppress(OSError, ValueError):
                self._print(lead + self._format.closing)

    def _print(self, data: bytes) -> None:
        with _PRINTING:
            try:
                if hasattr(sys.stdout, "buffer"):
                    sys.stdout.flush()
                    rest = memoryview(data)
                    while rest:  # an unbuffered stream may take less
                        rest = rest[sys.stdout.buffer.write(rest) :]
                else:  # a notebook takes text only
                    sys.stdout.write(data.decode(errors="replace"))
                sys.stdout.flush()
            except BrokenPipeError:
                # Python flushes once more as it exits, and would fail there with a traceback.
                nowhere = os.open(os.devnull, os.O_WRONLY)
                os.dup2(nowhere, sys.stdout.fileno())
                os.close(nowhere)
                self._unread = True
                self._warn("standard output was closed, so no more rows are printed.")
