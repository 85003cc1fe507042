import json
import time
from pathlib import Path

import polars as pl
import pytest
from mqtt_rig import MemoryInlet, Relay, both_versions, numbered, receiving, source
from servers import Mosquitto, wait_until

from taktline.connectors.mqtt import packets
from taktline.model.errors import StateError, Unavailable
from taktline.model.source import ORIGIN, PAYLOAD


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def inlet():
    return MemoryInlet()


def drain(broker, reader, inlet, topic="plant/end"):
    """Connect, take all that the broker has for the reader, and stop."""
    with receiving(reader, inlet):
        broker.publish(topic, [end := f"end {len(inlet.entries)}"])
        return [text for text in inlet.through(end) if not text.startswith("end ")]


@both_versions
@pytest.mark.parametrize("qos", [0, 1])
def test_messages_are_stored_in_order_and_equal_ones_are_all_kept(broker, inlet, version, qos):
    sent = [*numbered(2000), "", "same", "same", "same", "x" * 3_000_000, "end"]
    with receiving(source(broker.url, version=version, qos=qos), inlet):
        broker.publish("plant/a", sent)
        assert inlet.through("end") == sent
    assert inlet.unconfirmed() == []
    assert inlet.warnings == []


def test_topic_levels_and_the_whole_topic_become_text_fields(broker, inlet):
    topics = ["plant/{machine}/drive", "lab/{bench no.}/{machine}/#"]
    with receiving(source(broker.url, topics, topic_field="topic"), inlet):
        for topic in "plant/007/drive", "plant/007/oven", "lab//prüf/x/y":
            broker.publish(topic, [topic])
        inlet.through("lab//prüf/x/y")
    assert inlet.frame[ORIGIN, "topic", "machine", "bench no."].rows() == [
        ("plant/007/drive", "plant/007/drive", "007", None),
        ("lab//prüf/x/y", "lab//prüf/x/y", "prüf", ""),
    ]


@both_versions
def test_a_broker_that_starts_late_is_unavailable_until_then(tmp_path, inlet, version):
    broker = Mosquitto(tmp_path)
    reader = source(broker.url, version=version)
    with pytest.raises(Unavailable, match=f"{broker.url}: cannot connect: Connection refused"):
        reader.receive(inlet)
    with broker, receiving(reader, inlet):
        broker.publish("plant/a", ["first"])
        assert inlet.through("first") == ["first"]


@both_versions
def test_stops_in_the_middle_of_a_backlog_lose_and_double_nothing(broker, inlet, version):
    reader, sent = source(broker.url, version=version), numbered(5000)
    drain(broker, reader, inlet)
    broker.publish("plant/a", sent)
    store = inlet.store

    def store_and_stop(messages, memory=None):
        if messages.height:
            inlet.stopping.set()
        return store(messages, memory)

    inlet.store = store_and_stop
    for _ in range(3 if version == "3.1.1" else 1):
        inlet.stopping.clear()
        reader.receive(inlet)
        inlet.confirmed = len(inlet.entries)  # so that any resend would show
    inlet.store = store
    assert drain(broker, reader, inlet) == sent


@both_versions
@pytest.mark.parametrize("fault", ["link", "broker restart"])
def test_what_was_stored_but_not_acknowledged_is_stored_once(broker, inlet, version, fault):
    with Relay(broker.port) as relay:
        reader = source(relay.url, version=version)
        with receiving(reader, inlet) as running:
            relay.loses_requests = True
            broker.publish("plant/a", ["same"] * 10)
            wait_until(lambda: len(inlet.texts) == 10)
            relay.loses_replies = True
            broker.publish("plant/a", ["same"] * 40)
            if fault == "broker restart":
                broker.stop()
                broker.start()
            relay.cut()
            assert isinstance(running.exception(5), Unavailable)
        assert drain(broker, reader, inlet) == ["same"] * 50
    assert inlet.unconfirmed() == []
    assert inlet.warnings == []


def test_a_link_lost_in_a_backlog_beyond_the_window_doubles_nothing(broker, inlet):
    """Some releases of Mosquitto send their whole queue, whatever window they were given."""
    sent = numbered(40_000)
    with Relay(broker.port) as relay:
        drain(broker, reader := source(relay.url), inlet)
        broker.publish("plant/a", sent)

        def store_and_lose_acknowledgements(messages, memory=None):
            relay.loses_requests = len(inlet.entries) > 2
            return MemoryInlet.store(inlet, messages, memory)

        inlet.store = store_and_lose_acknowledgements
        with receiving(reader, inlet, subscribed=False) as running:
            wait_until(lambda: inlet.frame.height > 30_000)
            time.sleep(0.2)
            del inlet.store
            relay.cut()
            assert isinstance(running.exception(5), Unavailable)
        assert drain(broker, reader, inlet) == sent


@both_versions
def test_a_full_disk_acknowledges_nothing(broker, inlet, version):
    def refuse(*_):
        raise Unavailable("the disk is full")

    reader = source(broker.url, version=version)
    with receiving(reader, inlet) as running:
        inlet.store = refuse
        broker.publish("plant/a", numbered(50))
        assert "disk is full" in str(running.exception(5))
    del inlet.store
    assert drain(broker, reader, inlet) == numbered(50)


@both_versions
def test_without_room_nothing_is_stored_or_acknowledged(broker, inlet, version):
    reader, sent = source(broker.url, version=version), [n * 100_000 for n in numbered(60)]
    with receiving(reader, inlet):
        inlet.room = False
        broker.publish("plant/a", sent)
        time.sleep(0.15)
    assert inlet.texts == []
    inlet.room = True
    assert drain(broker, reader, inlet) == sent


def test_the_link_outlasts_a_long_wait_for_room(broker, inlet):
    sent = [n * 100_000 for n in numbered(60)]
    with receiving(source(broker.url, keep_alive="1s"), inlet) as running:
        inlet.room = False
        broker.publish("plant/a", sent)
        time.sleep(2.2)
        inlet.room = True
        assert inlet.through(sent[-1]) == sent
        assert not running.done()


def test_a_link_that_goes_silent_is_given_up(broker, inlet):
    with Relay(broker.port) as relay, receiving(source(relay.url, keep_alive="1s"), inlet) as run:
        relay.loses_replies = True
        assert "no answer for 1 s" in str(run.exception(10))


def test_a_stop_ends_the_wait_for_a_broker_that_never_answers(broker, inlet):
    with Relay(broker.port) as relay:
        relay.loses_replies = True
        with receiving(source(relay.url, keep_alive="1h"), inlet, subscribed=False) as running:
            time.sleep(0.05)
    assert running.result() is None
    assert inlet.entries == []


@both_versions
def test_a_lost_session_is_warned_of_and_subscribed_again(broker, inlet, version):
    reader = source(broker.url, version=version)
    drain(broker, reader, inlet)
    broker.kill()
    broker.start()
    with receiving(reader, inlet):
        broker.publish("plant/a", ["after"])
        inlet.through("after")
    [warning] = inlet.warnings
    assert "lost the session" in warning


def test_a_session_without_expiry_keeps_nothing(broker, inlet):
    reader = source(broker.url, session_expiry="0s")
    drain(broker, reader, inlet)
    broker.publish("plant/a", ["meanwhile"])
    assert drain(broker, reader, inlet) == []
    assert inlet.warnings == []


@both_versions
def test_a_named_session_follows_a_change_of_topics(broker, inlet, version):
    old, new = (source(broker.url, t, client_id="press", version=version) for t in ("#", "b/#"))
    assert old.address() == new.address()
    drain(broker, old, inlet)
    broker.publish("a/1", ["no longer wanted"])
    broker.publish("b/1", ["queued"])
    assert drain(broker, new, inlet, "b/end") == ["queued"]
    inlet.warnings.clear()
    broker.publish("a/1", ["unsubscribed"])
    broker.publish("b/1", ["once"])
    assert drain(broker, new, inlet, "b/end") == ["queued", "once"]
    assert inlet.warnings == []


def test_a_session_that_another_client_made_brings_no_other_topics(broker, inlet):
    drain(broker, source(broker.url, client_id="press"), MemoryInlet())
    broker.publish("plant/a", ["theirs"])
    assert drain(broker, source(broker.url, "b", client_id="press"), inlet, "b") == []
    assert "already had a session" in inlet.warnings[0]


@both_versions
@pytest.mark.parametrize("qos", [0, 1])
@pytest.mark.parametrize("expiry", ["1d", "0s"])
def test_retained_messages_are_stored_once(broker, inlet, version, qos, expiry):
    reader = source(broker.url, version=version, session_expiry=expiry)
    broker.publish("plant/before", ["before"], retain=True, qos=qos)
    broker.publish("plant/away", ["old"], retain=True, qos=qos)
    with receiving(reader, inlet):
        broker.publish("plant/before", ["unretained"])
        broker.publish("plant/live", ["live", "live"], retain=True, qos=qos)
        wait_until(lambda: len(inlet.texts) == 5)
    broker.publish("plant/away", ["new"], retain=True, qos=qos)
    drain(broker, reader, inlet)
    assert sorted(drain(broker, reader, inlet)) == [
        *("before", "live", "live", "new", "old", "unretained")
    ]


@both_versions
def test_a_retained_message_is_known_behind_later_ones_on_its_topic(broker, inlet, version):
    reader = source(broker.url, version=version)
    with receiving(reader, inlet):
        broker.publish("plant/a", ["retained"], retain=True)
        broker.publish("plant/a", ["later"])
        inlet.through("later")
    assert drain(broker, reader, inlet) == ["retained", "later"]


@both_versions
def test_overlapping_filters_store_each_publication_once(broker, inlet, version):
    topics = ["plant/{machine}/drive", "plant/press/{part}", "plant/press/drive"]
    broker.publish("plant/press/drive", ["retained"], retain=True)
    with receiving(source(broker.url, topics, version=version), inlet):
        broker.publish("plant/press/drive", ["same"] * 3)
        broker.publish("plant/press/oven", ["end"])
        inlet.through("end")
    assert inlet.frame[PAYLOAD, "machine", "part"].rows() == [
        (b"retained", "press", "drive"),
        *[(b"same", "press", "drive")] * 3,
        (b"end", None, "oven"),
    ]


def test_a_shared_subscription_gives_fields_too(broker, inlet):
    with receiving(source(broker.url, "$share/line/plant/{machine}"), inlet):
        broker.publish("plant/press", ["shared"])
        inlet.through("shared")
    assert inlet.frame["machine"].to_list() == ["press"]


@both_versions
def test_an_oversize_message_is_told_of_and_never_comes_again(broker, inlet, version):
    reader = source(broker.url, version=version)
    with receiving(reader, inlet):
        broker.publish("plant/a", ["before", bytes(packets.MAX_MESSAGE + 1), "after"])
        inlet.through("after")
    assert drain(broker, reader, inlet) == ["before", "after"]
    [warning] = inlet.warnings
    assert '"plant/a" is left out: the limit is 64 MiB' in warning


@both_versions
def test_a_refused_subscription_is_named(tmp_path, inlet, version):
    plugin = next(Path("/usr/lib").glob("**/mosquitto_dynamic_security.so"), None)
    if not plugin:
        pytest.skip("mosquitto's security plugin is not installed: run make servers")
    allowed = [{"acltype": "subscribePattern", "topic": "open/#", "allow": True}]
    rights = {
        "defaultACLAccess": {"subscribe": False},
        "roles": [{"rolename": "reader", "acls": allowed}],
        "groups": [{"groupname": "guests", "roles": [{"rolename": "reader"}]}],
        "anonymousGroup": "guests",
    }
    (file := tmp_path / "rights.json").write_text(json.dumps(rights))
    with Mosquitto(tmp_path, f"plugin {plugin}\nplugin_opt_config_file {file}") as broker:
        reader = source(broker.url, ["open/a", "closed/{x}"], version=version)
        with pytest.raises(Unavailable, match=r'refused the subscription to "closed/\+"'):
            reader.receive(inlet)
    assert not inlet.subscribed


def test_a_lower_qos_than_asked_for_is_warned_of(tmp_path, inlet):
    with Mosquitto(tmp_path, "max_qos 0") as broker, receiving(source(broker.url), inlet):
        [warning] = inlet.warnings
    assert '"plant/#" only QoS 0' in warning


def test_memory_of_a_newer_release_is_refused(broker, inlet):
    inlet.store(pl.DataFrame(), {"version": 2})
    with pytest.raises(StateError, match="newer"):
        source(broker.url).receive(inlet)
