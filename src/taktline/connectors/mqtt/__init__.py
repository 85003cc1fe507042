"""MQTT 5 and 3.1.1, as a source and as a sink."""

from taktline.connectors.mqtt.sink import MqttSink
from taktline.connectors.mqtt.source import MqttSource

__all__ = ["MqttSink", "MqttSource"]
