"""The parts of the MQTT connector that need no broker."""

from itertools import pairwise, product

import mqtt5
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mqtt_rig import source
from paho.mqtt.client import topic_matches_sub

from taktline.connectors.mqtt import pace, packets
from taktline.connectors.mqtt.repeats import PACKET_ID, Copies, Resends
from taktline.connectors.mqtt.topics import Filter, fewest
from taktline.model.options import OptionError
from taktline.model.sink import Sink
from taktline.model.source import ORIGIN, PAYLOAD

SIZES = st.sampled_from([0, 1, 110, 120, 130, 16_370, 16_390, 70_000])


@given(
    st.lists(st.tuples(SIZES, st.integers(0, 2), st.sampled_from([0, 1, 40])), max_size=6),
    st.lists(st.integers(0, 300) | st.integers(0, 200_000), max_size=30),
)
def test_messages_are_read_alike_wherever_the_bytes_are_cut(shapes, cuts):
    sent = [
        mqtt5.PublishPacket(
            f"ü/{index}",
            bytes([index]) * size,
            qos=mqtt5.QoS(qos),
            packet_id=300 + index if qos else None,
            subscription_ids=[2**27] * labels,
        )
        for index, (size, qos, labels) in enumerate(shapes)
    ]
    stream = b"".join(message.write() + mqtt5.PingRespPacket().write() for message in sent)
    reader = packets.Reader(five=True)
    for start, stop in pairwise([0, *sorted(cuts), len(stream)]):
        reader.feed(stream[start:stop])
    got, acks = reader.take(), {1: mqtt5.PubAckPacket, 2: mqtt5.PubRecPacket}
    assert got.topics == [message.topic.encode() for message in sent]
    assert got.payloads == [message.payload for message in sent]
    assert list(map(got.subscriptions, range(len(got)))) == [m.subscription_ids for m in sent]
    assert got.acknowledgements() == b"".join(
        acks[int(message.qos)](message.packet_id).write() for message in sent if message.packet_id
    )
    assert list(reader.packets) == [(packets.PINGRESP, b"")] * len(sent)


def test_filters_match_cover_and_meet_as_the_topics_that_they_match_do():
    def spelled(levels):
        return ["/".join(some) for count in (1, 2, 3) for some in product(levels, repeat=count)]

    topics = [*spelled(["a", "b", "c", "$s"]), "a/a/a/a"]
    patterns = [pattern for pattern in spelled(["a", "b", "+", "#"]) if "#" not in pattern[:-1]]
    matched = {p: {topic for topic in topics if topic_matches_sub(p, topic)} for p in patterns}
    for pattern, expected in matched.items():
        one = Filter.parse(pattern)
        assert {topic for topic in topics if one.covers(topic.split("/"))} == expected
        for other in map(Filter.parse, patterns):
            kept = [matched[each.pattern] for each in fewest([one, other])]
            assert set().union(*kept) == expected | matched[other.pattern]
            assert one.meets(other) == bool(expected & matched[other.pattern])


def resends_of(*stored):
    rows = [(id_, "t", payload) for id_, payload in stored]
    resends = Resends([pl.DataFrame(rows, [PACKET_ID, ORIGIN, PAYLOAD], orient="row")])
    return lambda id_, payload, topic="t": resends.stored(id_.to_bytes(2), topic, payload)


def test_a_resend_needs_the_same_id_topic_and_payload_and_comes_in_order():
    stored = resends_of((1, b"a"), (2, b"b"), (3, b"c"))
    assert [stored(1, b"b"), stored(2, b"x"), stored(2, b"b", "other")] == [False] * 3
    assert [stored(2, b"b"), stored(3, b"c")] == [True, True]
    assert [stored(3, b"c"), stored(1, b"a")] == [False, False]


def test_a_message_is_kept_if_its_broker_reuses_ids_for_equal_ones():
    assert not resends_of((1, b"a"), (1, b"a"))(1, b"a")


def test_equal_messages_are_kept_when_the_ids_have_come_round():
    round_of_ids = [(id_, b"same") for id_ in range(1, 2**16)]
    stored = resends_of(*round_of_ids)
    assert not any(stored(*message) for message in round_of_ids[:5000])
    stored = resends_of(*round_of_ids)
    assert [stored(2**16 - 1, b"same"), stored(1, b"same")] == [True, False]


def test_resends_are_known_however_many_there_are():
    messages = [(n % 65_535 + 1, b"%d" % (n // 7)) for n in range(70_010)]
    stored = resends_of(*messages[:70_000])
    assert [stored(*message) for message in messages[10:]] == [True] * 69_990 + [False] * 10


def test_a_resend_that_was_never_wanted_does_not_hide_the_others():
    stored = resends_of((2, b"a"), (4, b"b"))
    resent = enumerate([b"retained", b"a", b"retained", b"b"], 1)
    assert [stored(*message) for message in resent] == [False, True, False, True]


@pytest.mark.parametrize("labels", [[], [2], [1, 2]])
def test_equal_messages_of_a_broker_that_sends_one_copy_are_all_kept(labels):
    copies = Copies()
    assert not any(copies.stored(b"t", b"same", labels) for _ in range(3))


class Clock:
    now = 1.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def batches_in_ten_seconds(monkeypatch, arrived):
    """The batch sizes, given how many messages are there some seconds after acknowledging."""
    monkeypatch.setattr(pace, "time", clock := Clock())
    pacer, sizes = pace.Pace(), []

    def read(timeout):
        before, deadline = arrived(clock.now - acknowledged), clock.now + timeout
        while clock.now < deadline and arrived(clock.now - acknowledged) == before:
            clock.sleep(0.0001)
        return arrived(clock.now - acknowledged)

    while (acknowledged := clock.now) < 11:
        pacer.gather(read, read(1), 0.05)
        sizes.append(read(0))
    return sizes


@pytest.mark.parametrize("window", [1, 20, 1000])
def test_a_small_window_is_not_held_up_by_the_linger(monkeypatch, window):
    sizes = batches_in_ten_seconds(monkeypatch, lambda after: min(int(after * 1e5), window))
    assert sum(sizes) > 10 * min(window / 0.001, 50_000)


@pytest.mark.parametrize("rate", [100, 10_000])
def test_a_steady_flow_gathers_for_the_whole_linger(monkeypatch, rate):
    assert len(batches_in_ten_seconds(monkeypatch, lambda after: int(after * rate))) <= 10 / 0.05


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("mqtt://Broker", "mqtt://broker:1883/a/+"),
        ("MQTTS://u:p@broker/", "mqtts://broker:8883/a/+"),
        ("mqtt://[::1]:1884", "mqtt://[::1]:1884/a/+"),
    ],
)
def test_an_address_has_one_spelling(url, address):
    assert source(url, "a/{machine}").address() == address


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "http://u:hunter2@broker"}, "expected mqtt://host:port"),
        ({"url": "mqtt://u:hunter2"}, "expected mqtt://host:port"),
        ({"url": "mqtt://broker:99999"}, "expected mqtt://host:port"),
        ({"url": "mqtt://u:hunter2@broker/plant"}, 'the topic goes in "topic"'),
        ({"url": "mqtt://u:hunter2@broker", "password": 1234}, "has a password as well"),
        ({"ca": "ca.pem"}, "Begin it with mqtts://"),
        ({"url": "mqtts://broker", "key": "my.key"}, 'Add "cert"'),
        ({"topic": "a/#/b"}, "must be the last level"),
        ({"topic": ["a", "a/m{machine}"]}, "must be a whole level"),
        ({"topic": "{m}/{m}"}, "twice"),
        ({"topic": "a/{m"}, "stray brace"),
        ({"topic": "{__payload}"}, 'does not begin with "__"'),
        ({"topic": "{m}", "topic_field": "m"}, "Rename one"),
        ({"topic": ""}, "expected text of 1 to"),
        ({"topic": []}, "at least one"),
        ({"version": 4}, "3.1.1"),
        ({"qos": 3}, "qos"),
        ({"keep_alive": "500ms"}, "whole seconds"),
    ],
)
def test_a_wrong_option_is_named_without_its_secrets(options, message):
    with pytest.raises(OptionError, match=message) as error:
        source(**{"url": "mqtt://broker"} | options)
    assert "hunter2" not in str(error.value)


def test_a_sink_topic_has_no_wildcards():
    with pytest.raises(OptionError, match="has a wildcard"):
        Sink.build({"mqtt": {"url": "mqtt://broker", "topic": "out/+"}})
