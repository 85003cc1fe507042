"""XML."""

import re
from collections.abc import Collection
from json import detect_encoding
from typing import Any, BinaryIO

from pydantic import field_validator

from taktline.model.format import Decoder, Format
from taktline.model.options import Names, Settings

_START = re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE|[^\W\d][\w:.-]*(?:\s+[\w:.-]+\s*=|\s*/?>\s*<))")


class Xml(Format):
    """XML files and messages, such as an MTConnect agent's. It is read, not written.

    Each element that `records` names is a row. Without the option, the records are the most
    numerous elements that have a time, or else the outermost that repeat, in a file's first MiB or
    in the first message. The summary names what was chosen, and what is left out.

    - A record's attributes and child elements are fields, and its own text is `value`. Deeper
      ones have dotted names, such as `Force.unit`; a name that repeats gets `_2`, `_3` and so on.
    - `element` is the record's name, if `records` allows several.
    - Enclosing elements add their attributes, and the plain children that come before the record,
      under their own name: `DeviceStream.uuid`. Namespaces are dropped.
    - Values are typed as in CSV, from the first 1,000 records or the first message: a field with
      "007" is text. Among numbers, text such as `UNAVAILABLE` is kept in `<field>_text`.

    The byte-order mark or the declaration gives the encoding. Nothing outside the document is
    loaded, and one that declares entities is refused. Files of any size are streamed; a record
    may have 16 MiB, a tag 1 MiB, a document 32 levels, a stream 10,000 fields. A file that is not
    well-formed, or beyond these limits, is refused with its line; such a message is a reject.

    ```yaml
    format: {xml: {records: [Samples/*, Events/*]}}
    ```
    """

    name = "xml"
    main = "records"
    whole = True
    writes = False
    position = "record"

    class Options(Settings):
        records: Names = ()
        """The elements that are rows: a name such as `Reading`, the end of a path such as
        `Samples/*`, or either with an attribute that it must have, as in `*[@timestamp]`."""

        @field_validator("records")
        @classmethod
        def _are_paths(cls, paths: tuple[str, ...]) -> tuple[str, ...]:
            from taktline.formats.xml.elements import Choice

            for path in paths:
                Choice.of(path)
            return paths

    options: Options

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return bool(_START.match(head.decode(detect_encoding(head), "replace")))

    def survey(self, file: BinaryIO) -> dict[str, dict[str, Any]]:
        from taktline.formats.xml.guess import HEAD, guess_records

        return {"data": {"records": list(self.options.records or guess_records(file.read(HEAD)))}}

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        from taktline.formats.xml.decoder import XmlDecoder

        return XmlDecoder(self.options.records, verbatim)
