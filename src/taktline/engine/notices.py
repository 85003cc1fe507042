"""What a run tells its user on the way, through the logger `taktline`."""

import logging

from taktline.model.secrets import scrub

log = logging.getLogger("taktline")


def tell(message: str) -> None:
    """Say what happened or was assumed."""
    log.info("%s", scrub(message))


def warn(message: str) -> None:
    """Say what needs attention."""
    log.warning("%s", scrub(message))


def counted(number: int, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cause(error: BaseException) -> str:
    """An error in words, without a closing full stop."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return (str(error) or type(error).__name__).rstrip(".")


class Outage:
    """Something that is tried again and again: says each new cause once, and spaces the tries."""

    def __init__(self, subject: str, consequence: str) -> None:
        self._subject, self._consequence = subject, consequence
        self.cause: str | None = None
        self._said: set[str] = set()
        self._tries = 0

    def failed(self, error: BaseException) -> float:
        """Note a failure, and return the seconds to wait."""
        self.cause = cause(error)
        if self.cause not in self._said and len(self._said) < 20:
            self._said.add(self.cause)
            warn(f"{self._subject}: {self.cause}. {self._consequence}")
        self._tries += 1
        return min(0.1 * 2.0 ** min(self._tries, 10), 5.0)

    def ended(self) -> None:
        """Note a success."""
        if self.cause:
            tell(f"{self._subject}: works again.")
        self.cause, self._tries = None, 0
        self._said.clear()


def printable(text: str) -> str:
    """Text that stays on its line, and cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
