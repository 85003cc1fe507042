"""Keeps secrets out of messages and stored pipeline versions, wherever a library echoes them."""

import re

_SHORTEST = 4
"""Anything shorter also occurs in ordinary words and numbers, which masking would garble."""

_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)(?!\$\{)[^\s\"']+@")
_OPTION_PASSWORD = re.compile(
    r"(\bpassword: +[\"']?)[^\s\"',{}$]{1,3}(?=[\"',}]|\s*$)", re.MULTILINE
)

_masks: dict[str, str] = {}


def conceal(secret: str, mask: str = "***") -> None:
    """From now on `scrub` shows `mask` in place of `secret`."""
    if len(secret) >= _SHORTEST:
        _masks.setdefault(secret, mask)


def scrub(text: str) -> str:
    """The text without known secrets, and without the password of any URL."""
    for secret in sorted(_masks, key=len, reverse=True):
        text = text.replace(secret, _masks[secret])
    if "password:" in text:  # far quicker than the pattern, and every reject comes by here
        text = _OPTION_PASSWORD.sub(r"\1***", text)
    return _URL_PASSWORD.sub(r"\1***@", text)
