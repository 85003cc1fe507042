"""Topics with `{field}` in them: filters that give fields, and templates that take them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import polars as pl

from taktline.connectors.mqtt.packets import MAX_TEXT
from taktline.model.paths import fetch, key_columns, locate

# Brokers may hang up on control characters and non-characters, and Mosquitto does.
_UNSENDABLE = "\x00-\x1f\x7f-\x9f\ufdd0-\ufdef" + "".join(
    chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF)
)


def check_text(text: str) -> str:
    """Text that MQTT can carry as a name. Raises ValueError otherwise."""
    if not 0 < len(text.encode()) <= MAX_TEXT or re.search(f"[{_UNSENDABLE}]", text):
        raise ValueError(f"expected text of 1 to {MAX_TEXT:,} bytes, without control characters")
    return text


def _split(written: str) -> tuple[list[str], list[str]]:
    """The fixed texts, and the field names between them. A doubled brace stands for itself."""
    texts, names = [""], []
    for piece in re.findall(r"\{\{|\}\}|\{[^{}]+\}|[^{}]+|.", written):
        if piece in ("{", "}"):
            raise ValueError(
                f'"{written}" has a stray brace. Write a field as {{name}}, and a brace twice.'
            )
        if piece in ("{{", "}}"):
            texts[-1] += piece[0]
        elif piece.startswith("{"):
            names.append(piece[1:-1].strip())
            texts.append("")
        else:
            texts[-1] += piece
    return texts, names


@dataclass(frozen=True)
class Filter:
    """A subscription: its `pattern` for the broker, and the level that each field is found at.

    `levels` are those of the topics that it matches, so without the `share` prefix.
    """

    share: str
    levels: tuple[str, ...]
    fields: dict[str, int]

    @classmethod
    def parse(cls, written: str) -> "Filter":
        """Raises ValueError for a filter that a broker would refuse."""
        prefix = re.match(r"\$share/[^/+#{}]+/(?=.)|\$queue/(?=.)", check_text(written))
        share = prefix[0] if prefix else ""
        parts = written.removeprefix(share).split("/")
        levels, fields = [], {}
        for index, part in enumerate(parts):
            texts, names = _split(part)
            level = "+".join(texts)
            if ("+" in level or "#" in level) and len(level) > 1:
                raise ValueError(
                    f'"{part}" must be a whole level: write +, # or {{name}} between slashes'
                )
            if level == "#" and index < len(parts) - 1:
                raise ValueError(f'"#" must be the last level of "{written}". Use + for one level.')
            for name in names:
                if name in fields:
                    raise ValueError(f'"{written}" has the field "{name}" twice. Rename one.')
                fields[check_field(name)] = index
            levels.append(level)
        return cls(share, tuple(levels), fields)

    @property
    def pattern(self) -> str:
        return self.share + "/".join(self.levels)

    def covers(self, levels: Sequence[str]) -> bool:
        """Whether this matches a topic, or every topic that another filter's levels match."""
        if self.levels[0] in ("+", "#") and levels[0].startswith("$"):
            return False
        for own, other in zip_longest(self.levels, levels):
            if own == "#":
                return True
            if other in (None, "#") or own not in ("+", other):
                return False
        return True

    def meets(self, other: "Filter") -> bool:
        """False if no topic can match both."""
        for pair in zip_longest(self.levels, other.levels):
            if "#" in pair:
                return True
            if None in pair or ("+" not in pair and pair[0] != pair[1]):
                return False
        return True


def check_field(name: str) -> str:
    """A name for a field that comes from the topic. Raises ValueError otherwise."""
    if not name or name.startswith("__"):
        raise ValueError('expected a field name that does not begin with "__"')
    return name


def fewest(filters: Sequence[Filter]) -> list[Filter]:
    """The filters without those that another one covers."""
    kept: list[Filter] = []
    for new in filters:
        if not any(old.share == new.share and old.covers(new.levels) for old in kept):
            kept = [old for old in kept if old.share != new.share or not new.covers(old.levels)]
            kept.append(new)
    return kept


class Template:
    """A topic to publish to, filled from each row."""

    def __init__(self, written: str) -> None:
        """Raises ValueError for a topic that cannot be published to."""
        self._texts, self._names = _split(check_text(written))
        if re.search("[+#]", "".join(self._texts)):
            raise ValueError(
                f'"{written}" has a wildcard, which only a subscription may. '
                "Write {name} to fill in a field."
            )

    def fill(self, frame: pl.DataFrame) -> tuple[list[bytes], dict[int, str]]:
        """Each row's topic, and by row the reason why it has none."""
        if not self._names:
            return [self._texts[0].encode()] * frame.height, {}
        topics = pl.Series([self._texts[0]]).new_from_index(0, frame.height)
        faults: dict[int, str] = {}

        def refuse(rows: pl.Series, why: str) -> None:
            faults.update(dict.fromkeys(rows.arg_true().to_list(), why) | faults)

        for name, after in zip(self._names, self._texts[1:], strict=True):
            route = locate(frame.schema, name)
            if route and ((dtype := fetch(frame, route).dtype).is_nested() or dtype == pl.Binary):
                why = f'the topic needs text or a number in "{name}"'
                return [b""] * frame.height, dict.fromkeys(range(frame.height), why)
            [values] = key_columns(frame, [name])
            refuse(values.is_null(), f'the topic needs a value in "{name}"')
            refuse(
                values.str.contains(f"[+#/{_UNSENDABLE}]"),
                f'"{name}" would bring +, #, / or a control character into the topic',
            )
            topics = topics + values.fill_null("") + after
        if not self._texts[0]:
            refuse(topics.str.starts_with("$"), "the topic would begin with $, as the broker's do")
        refuse(
            ~topics.str.len_bytes().is_between(1, MAX_TEXT),
            f"the topic would be empty, or longer than {MAX_TEXT:,} bytes",
        )
        return topics.cast(pl.Binary).to_list(), faults
