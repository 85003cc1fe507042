"""The MQTT source."""

import hashlib
from contextlib import closing, suppress
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from taktline.connectors.mqtt.link import Link, LinkError, Stopped
from taktline.connectors.mqtt.options import Connection
from taktline.connectors.mqtt.session import MEMORY_VERSION, Session
from taktline.connectors.mqtt.subscriptions import Subscriptions
from taktline.connectors.mqtt.topics import Filter, check_field, check_text
from taktline.model.errors import StateError
from taktline.model.options import Names, OptionError
from taktline.model.source import Inlet, PushSource
from taktline.model.time import SECOND, Duration


class MqttSource(PushSource):
    """Subscribes to topics of an MQTT 5 or 3.1.1 broker.

    A message is acknowledged only once it is on disk, and the broker keeps the session while
    Taktline is away. So at QoS 1 or 2, if the publisher uses that too, a restart, a crash or a
    broken link loses nothing. What the broker then sends again is stored once; where that cannot
    be told from a new message, it is kept. Equal messages that were published twice are stored
    twice. A retained message is stored once, not at every connect.

    **Mosquitto queues only 1,000 messages for an absent client by default, and drops the rest
    without telling it.** In `mosquitto.conf`, raise `max_queued_messages`, say to 1000000, and
    set `persistence true` so that the queue outlasts a restart of the broker.

    Limits:

    - A message above 64 MiB is acknowledged and left out, with a warning.
    - Retained messages are remembered for 100,000 topics. One that arrived live and was followed
      by unretained ones on its topic comes once more if it has QoS 0 or the session was lost.
    - A filter that lies within another adds no copies. Where two overlap in part, a broker may
      send a copy for each. Those are stored once with MQTT 5, unless the link ends between them.
    - A broker that crashes goes back to its last save, and may repeat or lose what came since.
    - A `topic` that differs by a parameter is another source, with a session of its own, unless
      `client_id` is set. One that is edited in the file keeps the session.

    ```yaml
    read:
      mqtt: {url: "mqtt://127.0.0.1:1883", topic: "plant/{machine}/drive"}
    ```
    """

    name = "mqtt"
    main = "url"

    class Options(Connection):
        topic: Annotated[Names, Field(min_length=1)]
        """One topic filter, or a list. `+` is any one level and `#` all further ones; `{name}` is
        a `+` whose level becomes the text field `name`."""

        topic_field: Annotated[str, AfterValidator(check_field)] | None = None
        """A field to hold each message's whole topic."""

        client_id: Annotated[str, AfterValidator(check_text)] | None = None
        """The session's name on the broker, which no other client may use. By default a random
        one is made, and kept in the data folder."""

        session_expiry: Duration = Field(default="30d", validate_default=True)
        """For how long the broker is to keep messages while Taktline is away; `0s` for not at
        all. With MQTT 3.1.1, any other span is up to the broker."""

        @model_validator(mode="after")
        def _check_filters(self) -> Self:
            for index, written in enumerate(self.topic):
                try:
                    if self.topic_field in Filter.parse(written).fields:
                        raise ValueError(f'"{self.topic_field}" is "topic_field" too. Rename one')
                except ValueError as error:
                    message = f"topic: {str(error).rstrip('.')}."
                    raise OptionError(message, ("topic", index)) from None
            return self

    options: Options

    def address(self) -> str:
        # A named session outlasts a change of topics, so what is known about it must as well.
        if self.options.client_id:
            return f"{self.options.url} as {self.options.client_id}"
        patterns = sorted({one.pattern for one in self._filters()})
        return f"{self.options.url}/{', '.join(patterns)}"

    def receive(self, inlet: Inlet) -> None:
        options = self.options
        if inlet.memory().get("version", MEMORY_VERSION) > MEMORY_VERSION:
            raise StateError(f"{self.address()} was last read by a newer Taktline. Upgrade.")
        # Every broker must accept 23 letters and digits.
        own_id = "taktline" + hashlib.sha256(inlet.token.encode()).hexdigest()[:15]
        expiry = -(-options.session_expiry // SECOND)
        try:
            with (
                suppress(Stopped),
                closing(
                    Link.open(options, options.client_id or own_id, expiry, inlet.stopping)
                ) as link,
            ):
                self._warn_of_terms(link, inlet, expiry)
                subscriptions = Subscriptions(self._filters(), self._former(link, inlet))
                Session(link, inlet, subscriptions, options.qos, options.topic_field).run()
        except LinkError:
            if not inlet.stopping.is_set():
                raise

    def _filters(self) -> list[Filter]:
        return [Filter.parse(written) for written in self.options.topic]

    def _warn_of_terms(self, link: Link, inlet: Inlet, expiry: int) -> None:
        if self.options.version == "auto" and not link.five:
            inlet.warn('the broker did not take MQTT 5, so 3.1.1 is used. "version" can say so.')
        if (granted := link.welcome.session_expiry_interval) is not None and granted < expiry:
            inlet.warn(f"the broker keeps messages for only {granted} s while Taktline is away.")
        if expiry and inlet.memory() and not link.welcome.session_present:
            inlet.warn(
                "the broker has lost the session, and with it what was published meanwhile. "
                'Turn its persistence on, and check "session_expiry".'
            )

    def _former(self, link: Link, inlet: Inlet) -> list[str]:
        """The filters that the broker's session may have."""
        if not link.welcome.session_present:
            return []
        if memory := inlet.memory():
            return [*memory["former"], *memory["filters"]]
        if not self.options.client_id:
            return []
        inlet.warn(
            f'the broker already had a session "{self.options.client_id}", whose subscriptions '
            'may bring messages twice. If another client made it, change "client_id".'
        )
        return ["#"]
