import json
import time
from contextlib import closing

import polars as pl
import pytest
from mqtt_rig import MemoryInlet, Relay, both_versions, receiving, source
from servers import Mosquitto, wait_until

from taktline.model.batch import REASON, Shape
from taktline.model.errors import Unavailable
from taktline.model.sink import Entry, Sink, Target


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


def opened(url, topic="out", **options):
    sink = Sink.build({"mqtt": {"url": url, "topic": topic, **options}})
    return closing(sink.open(Target(None, "press", Shape("strokes"), "t0k", True, print), None))


def entry(number=1, **columns):
    return Entry(number, pl.DataFrame(columns), "run", "part")


def values(payloads, name="n"):
    return [json.loads(payload)[name] for payload in payloads]


@both_versions
@pytest.mark.parametrize("qos", [0, 1, 2])
def test_rows_are_published_in_order(broker, version, qos):
    with broker.collect("out") as seen, opened(broker.url, version=version, qos=qos) as writer:
        assert writer.write(entry(n=range(1500))) is None
        assert writer.flush() == {}
        assert values(seen.wait(1500)) == list(range(1500))


@both_versions
def test_qos_2_goes_from_sink_to_source(broker, version):
    inlet = MemoryInlet()
    reader = source(broker.url, "out", qos=2, version=version)
    with receiving(reader, inlet), opened(broker.url, qos=2) as writer:
        writer.write(entry(n=range(100)))
        wait_until(lambda: len(inlet.texts) >= 100)
    assert values(inlet.texts) == list(range(100))


def test_each_message_tells_its_entry_and_row(broker):
    with broker.collect("#") as seen, opened(broker.url, "{m}") as writer:
        writer.write(entry(41, m=["a", None, "b"]))
        seen.wait(2)
    assert [dict(message.user_properties) for message in seen.messages] == [
        {"taktline-token": "t0k", "taktline-entry": "41", "taktline-row": row} for row in "02"
    ]


def test_fields_fill_the_topic_and_rows_that_cannot_are_rejected(broker):
    machines = ["press", None, "a/b", "+", "#", "a\0", "a\n", "\uffff", "$SYS", "x" * 70_000, "ü$"]
    rows = entry(m=machines, axis=[{"no": 7.0}] * len(machines))
    with broker.collect("#") as seen, opened(broker.url, "{m}/axis {axis.no}/{{x}}") as writer:
        rejected = writer.write(rows)
        seen.wait(2)
    assert [message.topic for message in seen.messages] == ["press/axis 7/{x}", "ü$/axis 7/{x}"]
    assert rejected.drop(REASON).equals(rows.frame[1:-1])
    assert rejected[REASON][0] == 'the topic needs a value in "m"'


@pytest.mark.parametrize("columns", [{"other": [1]}, {"m": [[1]]}])
def test_a_missing_or_nested_topic_field_rejects_the_row(broker, columns):
    with opened(broker.url, "out/{m}") as writer:
        assert '"m"' in writer.write(entry(**columns))[REASON].item()


@pytest.mark.parametrize(
    ("config", "options", "reason"),
    [
        ("max_packet_size 500", {}, "the limit is 500"),
        ("message_size_limit 500", {}, "the broker refused the message"),
        ("max_packet_size 500", {"version": "3.1.1"}, "hangs up on this message"),
        ("max_packet_size 500", {"version": "3.1.1", "qos": 0}, "hangs up on this message"),
    ],
)
def test_a_row_that_is_too_large_is_rejected_alone(tmp_path, config, options, reason):
    with (
        Mosquitto(tmp_path, config) as broker,
        broker.collect("out") as seen,
        opened(broker.url, **options) as writer,
    ):
        rejected = writer.write(entry(n=["a", "x" * 1000, "b"]))
        wait_until(lambda: "b" in values(seen.payloads))
    assert set(values(seen.payloads)) == {"a", "b"}
    assert rejected["n"].to_list() == ["x" * 1000]
    assert reason in rejected[REASON].item()


@pytest.mark.parametrize("queue", [0, 1000])  # with 0, some releases hang up after a refusal
def test_rows_that_the_broker_forbids_are_rejected(tmp_path, queue):
    (rights := tmp_path / "rights").write_text("topic readwrite out/open\n")
    config = f"acl_file {rights}\nmax_queued_messages {queue}"
    with Mosquitto(tmp_path, config) as broker, opened(broker.url, "out/{m}") as writer:
        rejected = writer.write(entry(m=["open", "closed", "open"]))
    assert rejected.rows() == [("closed", "the broker refused the message: not authorized")]


def test_a_retained_row_in_another_format_reaches_a_later_subscriber(broker):
    with opened(broker.url, retain=True, format="jsonl") as writer:
        writer.write(entry(n=[1, 2]))
    with broker.collect("out") as seen:
        assert values(seen.wait(1)) == [2]


@pytest.mark.parametrize(
    ("config", "options", "remedy"),
    [("max_qos 0", {}, 'Lower "qos"'), ("retain_available false", {"retain": True}, '"retain"')],
)
def test_what_the_broker_does_not_offer_is_named(tmp_path, config, options, remedy):
    with Mosquitto(tmp_path, config) as broker, pytest.raises(Unavailable, match=remedy):
        opened(broker.url, **options)


@both_versions
def test_a_broker_restart_between_writes_goes_unnoticed(broker, version):
    with opened(broker.url, version=version) as writer:
        broker.stop()
        broker.start()
        writer.flush()
        with broker.collect("out") as seen:
            writer.write(entry(n=[1]))
            assert values(seen.wait(1)) == [1]


def test_a_link_that_idled_past_its_keep_alive_is_not_trusted(broker):
    hellos = []
    with Relay(broker.port, hellos.append) as relay, opened(relay.url, keep_alive="1s") as writer:
        time.sleep(1.05)
        writer.write(entry(n=[1]))
    assert len(hellos) == 2


def test_no_more_is_unacknowledged_than_the_broker_allows(tmp_path):
    with (
        Mosquitto(tmp_path, "max_inflight_messages 5") as broker,
        broker.collect("out") as seen,
        Relay(broker.port) as relay,
        opened(relay.url, keep_alive="1s") as writer,
    ):
        relay.loses_replies = True
        with pytest.raises(Unavailable, match="no answer"):
            writer.write(entry(n=range(50)))
        assert values(seen.payloads) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("qos", [0, 1])
def test_a_broker_that_is_gone_fails_the_write_and_rejects_nothing(broker, qos):
    with opened(broker.url, qos=qos) as writer:
        broker.kill()
        with pytest.raises(Unavailable, match="cannot connect"):
            writer.write(entry(n=[1]))
