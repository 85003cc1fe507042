"""Expat, in any encoding, without entities or namespaces and within limits."""

import codecs
import re
from abc import ABC, abstractmethod
from functools import lru_cache
from json import detect_encoding
from typing import NoReturn
from xml.parsers import expat

from taktline.model.errors import InputError
from taktline.model.format import MAX_DEPTH, MAX_FIELDS, MAX_RECORD

_DECLARED = re.compile(rb"""\s*<\?xml[^>]{0,80}?encoding\s*=\s*["']([\w.:-]+)""")
_PLUMBING = re.compile(r"xmlns(?::.*)?|.+:(?:nil|schemaLocation|noNamespaceSchemaLocation)")
_UNKNOWN = re.compile(rb"<[^<]*?&(?!#|(?:amp|lt|gt|quot|apos);)")
_MAX_NAMES = 10 * MAX_FIELDS
_MAX_TAG = 2**20


class Parser(ABC):
    """Reports the elements of one document, which starts with `head`. Faults are InputErrors."""

    def __init__(self, head: bytes) -> None:
        self._encoding = _encoding(head)
        self._decode = codecs.getincrementaldecoder(self._encoding)("surrogateescape").decode
        self._names: dict[str, str] = {}
        self._expat = parser = expat.ParserCreate("utf-8", intern=self._names)
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self.text
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._entity
        parser.NotStandaloneHandler = parser.AttlistDeclHandler = self._foreign
        self.path: list[str] = []
        self._held, self._offset = bytearray(), 0
        self._foreign_rules = False
        self.needed: int | None = None
        """The place from which `since` must still have the bytes."""

    @abstractmethod
    def start(self, name: str, attributes: dict[str, str]) -> None:
        """An element starts, and is the last of `path`."""

    @abstractmethod
    def text(self, text: str) -> None:
        """Some of the text of the last element of `path`."""

    @abstractmethod
    def end(self) -> None:
        """The last element of `path` ends."""

    @property
    def place(self) -> int:
        """Where the current tag starts, in bytes of UTF-8."""
        return self._expat.CurrentByteIndex

    def since(self, place: int) -> bytes:
        """The document from a place to the end of the element that ends now."""
        end = self.place - self._offset
        if self._held.startswith(b"</", end) and not self._held.endswith(b"/>", 0, end):
            end = self._held.find(b">", end) + 1
        return bytes(self._held[place - self._offset : end])

    def feed(self, data: bytes, last: bool) -> None:
        """Parse the next bytes."""
        try:
            text = self._decode(data, last)
            data = (text if self._offset or self._held else text.lstrip()).encode(
                errors="surrogatepass"
            )
            self._held += data
            self._expat.Parse(data, last)
        except UnicodeError:
            self.refuse(f"it is not valid {self._encoding}. Save it as UTF-8.")
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            if error.code == expat.errors.codes[expat.errors.XML_ERROR_NO_ELEMENTS]:
                cause = "it ends early"
            self.refuse(
                f"not well-formed XML at column {error.offset + 1}: {cause}. Check that it is "
                f"complete, and in {self._encoding} unless it declares another encoding."
            )
        parsed = max(self.place, self._offset) if self.needed is None else self.needed
        del self._held[: parsed - self._offset]
        self._offset = parsed
        if len(self._held) > MAX_RECORD:
            self.refuse(
                f"a record is longer than the limit of {MAX_RECORD >> 20} MiB. "
                'Name smaller elements in "records".'
            )
        if self._offset + len(self._held) - max(self.place, 0) > _MAX_TAG and not last:
            self.refuse(f"a tag or comment is longer than the limit of {_MAX_TAG >> 20} MiB.")
        if len(self._names) > _MAX_NAMES:
            self.refuse(f"it has more than the limit of {_MAX_NAMES:,} different names.")

    def refuse(self, cause: str) -> NoReturn:
        """Give up on the document, at the current line."""
        raise InputError(f"line {self._expat.CurrentLineNumber}: {cause}") from None

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self.path) == MAX_DEPTH:
            self.refuse(f"elements are nested deeper than the limit of {MAX_DEPTH} levels.")
        self.path.append(name := name.rpartition(":")[2])
        if self._foreign_rules and _UNKNOWN.match(self._held, self.place - self._offset):
            self._entity("in an attribute")
        plain: dict[str, str] = {}
        for key, value in attributes.items():
            if local := _local(key):
                plain[key if local in plain or local in attributes else local] = value
        self.start(name, plain)

    def _end(self, _: str) -> None:
        self.end()
        self.path.pop()

    def _entity(self, name: str, *_: object) -> None:
        self.refuse(f"entities ({name}) are never expanded or loaded. Save it without them.")

    def _foreign(self, *_: object) -> int:
        """Under a DTD that is not loaded, expat drops unknown entities from attributes silently.
        Defaults for attributes are ignored, as they would multiply like entities."""
        self._foreign_rules = self._expat.specified_attributes = True
        return 1


@lru_cache(maxsize=1024)
def _local(attribute: str) -> str:
    return "" if _PLUMBING.fullmatch(attribute) else attribute.rpartition(":")[2]


def _encoding(head: bytes) -> str:
    """What the first bytes show, or else declare. A declaration legible as ASCII is not UTF-16."""
    if not (declared := _DECLARED.match(head)):
        return detect_encoding(head)
    name = declared[1].decode()
    try:
        return name if "<?xml".encode(name) == b"<?xml" else "utf-8"
    except (LookupError, UnicodeError):
        raise InputError(f'line 1: the encoding "{name}" is unknown. Save it as UTF-8.') from None
