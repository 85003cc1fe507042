"""How to reach a broker: the options that source and sink share."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self
from urllib.parse import unquote

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SecretStr,
    WithJsonSchema,
    model_validator,
)

from taktline.connectors.mqtt.packets import MAX_TEXT
from taktline.model.options import OptionError
from taktline.model.time import HOUR, SECOND, Interval
from taktline.model.tls import TlsOptions

# Unlike urlsplit, this never takes part of a password with "/", "?" or "#" in it for the host.
_URL = re.compile(
    r"mqtt(?P<tls>s?)://(?:(?P<username>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>[0-9]{1,5}))?/?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Url:
    """A broker's address. As text it has no credentials."""

    tls: bool
    host: str
    port: int
    username: str = field(repr=False)
    password: str = field(repr=False)

    def __str__(self) -> str:
        return f"mqtt{'s' if self.tls else ''}://{self.host}:{self.port}"


def _parse_url(text: object) -> Url:
    parts = _URL.fullmatch(str(text).strip())
    if not parts or not 0 < int(parts["port"] or 1) < 2**16:
        raise ValueError(
            "expected mqtt://host:port, or mqtts://host:port for TLS. "
            'The port is optional, and the topic goes in "topic".'
        )
    tls = bool(parts["tls"])
    username, password = (unquote(parts[name] or "") for name in ("username", "password"))
    port = int(parts["port"] or (8883 if tls else 1883))
    return Url(tls, parts["host"].lower(), port, username, password)


def _keep_alive(span: int) -> int:
    if span % SECOND or span > 18 * HOUR:
        raise ValueError("expected whole seconds, from 1s to 18h")
    return span


class Connection(TlsOptions):
    """The options of any client of a broker."""

    url: Annotated[
        Url, PlainValidator(_parse_url), PlainSerializer(str), WithJsonSchema({"type": "string"})
    ]
    """`mqtt://host:1883`, or `mqtts://host:8883` for TLS. `user:password@` may precede the host."""

    username: SecretStr | None = None
    """The user to sign in as."""

    password: SecretStr | None = None
    """That user's password, best written as `${env:NAME}`."""

    version: Annotated[
        Literal["auto", "5", "3.1.1"], BeforeValidator(lambda given: str(given).removesuffix(".0"))
    ] = "auto"
    """The protocol version. `auto` is 5, or 3.1.1 where the broker refuses that."""

    qos: Annotated[int, Field(ge=0, le=2)] = 1
    """The quality of service. At 0, messages are lost whenever the link is down."""

    keep_alive: Annotated[Interval, AfterValidator(_keep_alive)] = Field(
        default="20s", validate_default=True
    )
    """For how long the broker may owe an answer before the link counts as dead."""

    @model_validator(mode="after")
    def _agree_with_url(self) -> Self:
        if not self.url.tls:
            self.refuse_tls_files("mqtts")
        for name, value in zip(("username", "password"), self.login(), strict=True):
            if getattr(self, name) and getattr(self.url, name):
                raise OptionError(f'"url" has a {name} as well. Remove one of the two.', (name,))
            if len(value) > MAX_TEXT:
                raise OptionError(f"the {name} is longer than {MAX_TEXT:,} bytes.", (name,))
        return self

    def login(self) -> tuple[bytes, bytes]:
        """User name and password, wherever they were given; empty if nowhere."""
        username = self.username.get_secret_value() if self.username else self.url.username
        password = self.password.get_secret_value() if self.password else self.url.password
        return username.encode(), password.encode()
