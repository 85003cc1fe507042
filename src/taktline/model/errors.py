"""Every error that Taktline raises on purpose. A message names place, cause and way out."""

from collections.abc import Iterable
from difflib import get_close_matches

from taktline.model.secrets import scrub


class TaktlineError(Exception):
    """The base of Taktline's errors; its message is complete without a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(scrub(message))


class PipelineError(TaktlineError):
    """A mistake in a pipeline, which only an edit can mend.

    A plugin gives cause and remedy; the engine puts file, line and plugin name in front.
    """


class InputError(TaktlineError):
    """An input that cannot be read as a whole. A single bad record is a reject instead."""


class Unavailable(TaktlineError):
    """A broker, disk or folder that does not serve now, and may later."""


class OutputLost(TaktlineError):
    """What a sink wrote earlier was deleted or changed, so it cannot be continued."""


class StateError(TaktlineError):
    """The data folder is in use, from a newer release, or at odds with this run."""


class QueryError(TaktlineError):
    """SQL that the lake cannot answer."""


def nearest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest valid name, or else lists the valid ones."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[close[0]]}"?'
    if not by_folded:
        return "There are none."
    names = sorted(by_folded.values())
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}."
