"""Tables whose columns are lined up with spaces."""

import re
from collections import Counter

_NUMBER = re.compile(rb"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_WORD = re.compile(rb'"[^"]*"|\S+')
_RUNS = re.compile(rb'("[^"\r\n]*")|(?<![^\r\n]) +(?=[^ \r\n])|(?<=[^ \r\n]) +(?=[\r\n])|( ) +')


def is_aligned(head: bytes) -> bool:
    """Whether lines have no other separator, and mostly equally many words, numbers among them."""
    if re.search(rb"[\t;|]", head):
        return False
    rows = [words for line in head.splitlines() if (words := _WORD.findall(line))]
    if any(b"," in word and not _NUMBER.fullmatch(word) for words in rows for word in words):
        return False
    widths = Counter(len(words) for words in rows if any(map(_NUMBER.fullmatch, words)))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return width > 1 and count >= max(2, len(rows) / 2)


def squeezed(text: bytes) -> bytes:
    """The same lines with one space between cells, and none around them. Quoted text stays."""
    return _RUNS.sub(lambda found: found[1] or found[2] or b"", text)
