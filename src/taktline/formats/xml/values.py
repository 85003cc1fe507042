"""Spells a record's texts as JSON, each by the kind of its field."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

from taktline.formats.csv.values import is_marker
from taktline.formats.xml.elements import ELEMENT, VALUE
from taktline.model.booleans import FALSE, TRUE
from taktline.model.format import MAX_FIELDS
from taktline.model.schema import sibling

_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,37})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?")
_LOOSE = re.compile(r"([+-]?)(?=\.?[0-9])0*([0-9]{0,38})(\.[0-9]*)?([eE][+-]?[0-9]{1,3})?")
_PADDED = re.compile(r"[+-]?0[0-9]+")
_INFINITE = {"inf": "Infinity", "+inf": "Infinity", "-inf": "-Infinity"}
_FLAGS = dict.fromkeys(TRUE, "true") | dict.fromkeys(FALSE, "false")
_quoted = json.encoder.encode_basestring


class Kinds:
    """Each field's kind: number, boolean or text. It has none until it has had a telling value."""

    def __init__(self, verbatim: Collection[str], known: dict[str, str] | None = None) -> None:
        self.known = (known or {}) | dict.fromkeys(verbatim, "text")

    def guess(self, records: Iterable[dict[str, str]]) -> None:
        """Settle the kinds of the fields in the first records."""
        texts = defaultdict(set)
        for record in records:
            for name, text in record.items():
                texts[name].add(text)
        for name, distinct in texts.items():
            self._settle(name, distinct, shared=name == VALUE and len(texts.get(ELEMENT, ())) > 1)

    def spell(self, record: dict[str, str]) -> str:
        """The record as a JSON object."""
        members = []
        for name, text in record.items():
            kind = self.known.get(name) or self._settle(name, [text], shared=False)
            if kind == "text":
                value = _quoted(text) if text else "null"
            elif (value := _literal(kind, text) or "") == "":
                aside = sibling(name)
                while aside in record:
                    aside = sibling(aside)
                value = f"null,{_quoted(aside)}:{_quoted(text)}"
            members.append(f"{_quoted(name)}:{value}")
        return f"{{{','.join(members)}}}"

    def _settle(self, name: str, texts: Collection[str], shared: bool) -> str | None:
        """A field that is `shared` by several tags is a number if any of them is."""
        telling = [text for text in texts if _literal(None, text) is None and not _is_gap(text)]
        if telling and name not in self.known and len(self.known) < 2 * MAX_FIELDS:
            numbers = sum(_literal("number", text) is not None for text in telling)
            padded = any(map(_PADDED.fullmatch, telling))
            if all(_literal("boolean", text) for text in telling):
                self.known[name] = "boolean"
            elif numbers and (shared or (not padded and numbers * 2 >= len(telling))):
                self.known[name] = "number"
            else:
                self.known[name] = "text"
        return self.known.get(name)


def _is_gap(text: str) -> bool:
    return text.upper() == "UNAVAILABLE"


def _literal(kind: str | None, text: str) -> str | None:
    """The text as a JSON value of this kind, if it is one."""
    if kind == "number" and _PLAIN.fullmatch(text):
        return text
    return _unusual(kind, text.strip()) if len(text) < 100 else None


@lru_cache(maxsize=4096)
def _unusual(kind: str | None, text: str) -> str | None:
    if not text or is_marker(text):
        return "null"
    if kind != "number":
        return _FLAGS.get(text.lower()) if kind else None
    if (match := _LOOSE.fullmatch(text)) and not _PADDED.fullmatch(text):
        sign, whole, fraction, exponent = match.groups("")
        return f"{sign.strip('+')}{whole or 0}{fraction and fraction.ljust(2, '0')}{exponent}"
    return _INFINITE.get(text.lower())
