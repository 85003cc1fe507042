"""The contract of a format: bytes to frames, and frames to bytes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import PurePath
from typing import Any, BinaryIO, ClassVar, NamedTuple, TypeAlias

import polars as pl

from taktline.model import registry
from taktline.model.batch import Field, State
from taktline.model.errors import InputError, PipelineError
from taktline.model.options import OptionError, Scope
from taktline.model.plugin import Plugin

GUESS_FROM = 1000
"""Types are guessed from this many first records of a file, or from the first message."""

HEAD = 2**16
"""So many first bytes tell a format."""

MAX_RECORD = 16 * 2**20
MAX_DEPTH = 32
MAX_FIELDS = 10_000

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}

Cursor: TypeAlias = dict[str, Any]
"""A decoder's place in one input, such as line number and header: JSON, empty at first."""


class Supply(Enum):
    """What follows the bytes at hand."""

    MORE = auto()
    PAUSE = auto()
    """Nothing for now: the file may grow, and its last record may be half written."""
    END = auto()


class Unread(NamedTuple):
    """A record that is not a row."""

    record: int
    raw: bytes
    reason: str


@dataclass
class Decoded:
    """The records in some bytes.

    `frames` are in input order, and a new one starts at exactly the record at which the stream's
    columns change. Their `RECORD` column is a file's line (or row) number from 1, or a message's
    index from 0; `raw` gives the bytes of such a record. `notes` tell the user what was guessed.
    `fields` has what the input itself says of its fields, such as units, at least with its first
    rows.
    """

    frames: list[pl.DataFrame] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    consumed: int = 0
    raw: Callable[[int], bytes] = lambda record: b""
    notes: list[str] = field(default_factory=list)
    fields: dict[str, Field] = field(default_factory=dict)


class Decoder(ABC):
    """Reads all inputs of one stream, and keeps its column types from one to the next.

    The result never depends on where the bytes were cut. A bad record is `unread` and its
    neighbours go on; InputError, with line, cause and remedy, is for an input that is bad as a
    whole. The engine puts the input's name in front.
    """

    def decode(self, data: bytes, cursor: Cursor, supply: Supply) -> Decoded:
        """Read the whole records at the start of `data`, and move `cursor` past them.

        Bytes beyond `consumed` come again, with more behind them. At END all are consumed.
        """
        raise NotImplementedError

    def decode_whole(self, file: BinaryIO, cursor: Cursor) -> Iterator[Decoded]:
        """For a `whole` format: read a seekable file in pieces, moving `cursor` before each."""
        raise NotImplementedError

    @abstractmethod
    def decode_messages(self, payloads: pl.Series) -> Decoded:
        """Read Binary payloads, each of which holds any number of whole records."""

    @abstractmethod
    def snapshot(self) -> State:
        """The types so far, as JSON that later calls leave unchanged. Cheap to take."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Go on from a snapshot."""


class Format(Plugin, ABC):
    """A way to spell rows as bytes.

    A text file is `opening`, then the output of `encode` with `between` between any two, then
    `closing`. Times are ISO 8601 with an offset and all significant digits.
    """

    role = "format"
    whole: ClassVar[bool] = False
    """Whether a file can only be read and written in one piece."""

    position: ClassVar[str] = "line"
    """What the record numbers of a file count."""

    endings: ClassVar[tuple[str, ...]] = ()
    """Those of its files, in lower case and without the dot, besides its name."""

    timed: ClassVar[bool] = False
    """Whether its records have a place for their time, which it gives as the column `time`."""

    writes: ClassVar[bool] = True
    """Whether sinks can use it. If not, `encode` and `encode_messages` are never called."""

    between: ClassVar[bytes] = b""
    closing: ClassVar[bytes] = b""

    @abstractmethod
    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        """A new decoder. The `verbatim` fields hold stamps, and must not lose a digit to a float:
        give them as text, unless the format has exact types of its own."""

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        """Whether a file or message that starts with these 64 KiB is evidently in this format."""
        return False

    def written(self) -> dict[str, Any]:
        """The options that were given, as a pipeline would write them."""
        return dict(self.options.model_dump(mode="json", by_alias=True, exclude_unset=True))

    def survey(self, file: BinaryIO) -> dict[str, dict[str, Any]]:
        """For each table in a file, by a name for its stream: the options that read it, with all
        that would be guessed written out. A sole table is `data`. Reads no more than it must.

        Where there are several, such as sheets or clocks, decoding without a choice is an
        InputError that names the option.
        """
        return {"data": self.written()}

    def opening(self, columns: list[str]) -> bytes:
        """What a file starts with. If it depends on the columns, it fixes them for all rows."""
        return b""

    def encode(self, frame: pl.DataFrame) -> bytes:
        """One or more rows; for a `whole` format, a complete file."""
        raise NotImplementedError

    def encode_messages(self, frame: pl.DataFrame) -> list[bytes]:
        """One payload for each row."""
        raise NotImplementedError

    def write_whole(self, frames: Callable[[], Iterator[pl.DataFrame]], file: BinaryIO) -> None:
        """For a `whole` format: write one or more frames with equal columns as a complete file.
        `frames` may be called again. Override this where memory need not hold them all."""
        file.write(self.encode(pl.concat(frames())))

    def widen_file(self, old: BinaryIO, new: BinaryIO, columns: list[str], rows: int) -> None:
        """Where `opening` fixes the columns: copy the first `rows` rows of a file that this
        format wrote, under the opening for `columns`. Cells that both have keep their bytes."""
        raise NotImplementedError


def format_of(path: PurePath, content: Callable[[], BinaryIO] | None = None) -> Format:
    """The format that a file's ending names, looking past `.gz` and `.zst`.

    `content` opens the file. It decides where the ending is not the very name of a format, and
    is either unknown or at odds with what the file holds, as with JSON in a `.txt`.
    """
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    ending = plain.suffix.lower().removeprefix(".")
    if ending in (known := registry.installed("format")):
        return _built(ending, path)
    named = next((one for one in _formats() if ending in one.endings), None)
    head = b""
    if content:
        with suppress(InputError, EOFError, OSError), content() as file:  # reading says why
            head = file.read(HEAD)
    if head and not (named and named.recognises(head)):
        named = format_in(head) or named
    if not named:
        nor = ", nor does its content show one" if content else ""
        raise PipelineError(
            f'the ending of "{path.name}" names no format{nor}. '
            f'Add "format" with one of: {", ".join(sorted(known))}.'
        )
    return _built(named.name, path)


def format_in(head: bytes) -> type[Format] | None:
    """The format that a file or message with these first bytes is evidently in."""
    found = [one for one in _formats() if one.recognises(head)]
    # Much that is more definite would also pass for separated cells.
    return min(found, key=lambda one: "separator" in one.Options.model_fields, default=None)


def _built(name: str, path: PurePath) -> Format:
    try:
        return Format.build(name)
    except OptionError as error:
        raise PipelineError(f'"{path.name}" needs "format": {error}') from None


def _formats() -> Iterator[type[Format]]:
    for name in sorted(registry.installed("format"), key=lambda name: (name != "csv", name)):
        with suppress(OptionError):
            yield registry.find("format", name, Scope())
