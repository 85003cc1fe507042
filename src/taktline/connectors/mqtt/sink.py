"""The MQTT sink."""

from typing import Annotated

from pydantic import AfterValidator, Field

from taktline.connectors.mqtt.options import Connection
from taktline.connectors.mqtt.publisher import Publisher
from taktline.connectors.mqtt.topics import Template
from taktline.model.format import Format
from taktline.model.sink import Mark, Sink, Target, Writer


def _check_template(written: str) -> str:
    Template(written)
    return written


class MqttSink(Sink):
    """Publishes each row as a message to an MQTT 5 or 3.1.1 broker.

    Rows are sent in order, at once, and at least once: after a crash or a broken link, some may
    be sent again. With MQTT 5, each message has the user properties `taktline-token`,
    `taktline-entry` and `taktline-row`. A repeat has the same three values, so a reader can
    drop it.

    A row is a reject if a field in `topic` is null or has `+`, `#`, `/` or a control character
    in it, if its message is too large for the broker, or if the broker refuses it or hangs up on
    it three times running. With MQTT 3.1.1 or at QoS 0, a broker may instead discard a message
    without a word, as Mosquitto does where the user lacks the right to the topic.

    For a subscriber that is absent or slow, Mosquitto queues only 1,000 messages by default.
    `max_queued_messages` in `mosquitto.conf` raises that.

    ```yaml
    - mqtt: {url: "mqtt://127.0.0.1:1883", topic: "results/{machine}/strokes"}
    ```
    """

    name = "mqtt"
    main = "url"

    class Options(Connection):
        topic: Annotated[str, AfterValidator(_check_template)]
        """The topic to publish to. `{name}` stands for the row's value of that field."""

        retain: bool = False
        """Whether the broker keeps each topic's last message for later subscribers."""

        format: Format = Field(default="json", validate_default=True)
        """How a row is spelled."""

    options: Options

    def address(self) -> str:
        return f"{self.options.url}/{self.options.topic}"

    def open(self, target: Target, mark: Mark | None) -> Writer:
        options = self.options
        return Publisher(options, options.topic, options.format, options.retain, target.token)
