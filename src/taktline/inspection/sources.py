"""From what a user types to the `read` entry of a pipeline."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from taktline.model import registry
from taktline.model.errors import PipelineError, nearest
from taktline.model.options import OptionError, Scope
from taktline.model.secrets import conceal
from taktline.model.source import Source

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+]+)://(?P<rest>.*)", re.IGNORECASE | re.DOTALL)


class Variable(str):
    """The name of an environment variable that stands in a pipeline in place of a secret."""


def source_at(where: str, topic: str | None) -> tuple[Source, dict[str, Any]]:
    """The source to sample, which leaves nothing behind, and the entry for a pipeline."""
    if not (url := _URL.fullmatch(where)):
        if topic:
            raise PipelineError("--topic is for a broker, as in mqtt://host:1883. Remove it.")
        entry = {"file": str(Path(where).expanduser().absolute())}
        return Source.build(entry), entry
    scheme, known = url["scheme"].lower(), registry.installed("source")
    kind = scheme if scheme in known else scheme.removesuffix("s")
    if kind == "file":
        return source_at(unquote(url["rest"]), topic)
    if kind not in known:
        raise PipelineError(f'there is no source for "{scheme}://". {nearest(scheme, known)}')
    plugin: Any = registry.find("source", kind, Scope())
    accepted = plugin.Options.model_fields
    authority, _, path = url["rest"].partition("/")
    if "@" in path:  # the end of a password, or part of a topic?
        raise PipelineError('in a URL, write "/" in a password as %2F, and "@" in a topic as %40.')
    login, _, host = authority.rpartition("@")
    username, _, password = map(unquote, login.partition(":"))
    options: dict[str, Any] = {"url": f"{scheme}://{host}"}
    if "topic" not in accepted:
        options["url"] += f"/{path}" * bool(path)
    elif topic and path:
        raise PipelineError("the URL has a topic, and --topic names another. Remove one.")
    else:
        options["topic"] = topic or unquote(path) or "#"
        if "topic_field" in accepted and {"+", "#"} & set(options["topic"].split("/")):
            options["topic_field"] = "topic"
    own = {"session_expiry": "0s"} if "session_expiry" in accepted else {}
    if username:
        options["username"] = username
    if password:
        conceal(password)
        options["password"], own["password"] = Variable(f"{kind.upper()}_PASSWORD"), password
    try:
        return Source.build({kind: options | own}), {kind: options}
    except OptionError as error:
        raise PipelineError(str(error)) from None
