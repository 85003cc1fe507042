import json
import logging
import random
import signal
import threading
import time

import pytest
from servers import Mosquitto, wait_until
from shop import event, ramp, said

from taktline import Unavailable

RECEIVING = """
    params: {{machine: a}}
    streams:
      rows:
        read: {{mqtt: {{url: "{url}", topic: "plant/${{machine}}", version: "{version}"}}}}
        time: ts
        write: [lake, {{file: "out-${{machine}}.csv"}}]
"""
SENDING = """
    outbox: {cap}
    streams:
      rows:
        read: {{file: {{path: in.jsonl, follow: {follow}}}}}
        time: ts
        write: [{{file: out.csv}}, {{mqtt: {{url: "{url}", topic: out}}}}]
"""
versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


@pytest.fixture
def broker(tmp_path, caplog):
    caplog.set_level(logging.INFO, "taktline")
    with Mosquitto(tmp_path / "broker") as broker:
        yield broker


def events(start, stop):
    return [event(n / 100, n=n) for n in range(start, stop)]


def await_rows(shop, count, machine="a"):
    wait_until(lambda: len(shop.cells(f"out-{machine}.csv")) >= count)


@versions
def test_killing_taktline_loses_and_doubles_nothing(shop, broker, version):
    shop.write("p.yaml", RECEIVING.format(url=broker.url, version=version))
    chance, process = random.Random(1), shop.start()
    shop.hear(process, "connected")
    for start in range(0, 60_000, 10_000):
        sender = threading.Thread(
            target=broker.publish, args=["plant/a", events(start, start + 10_000)]
        )
        sender.start()
        time.sleep(chance.uniform(0.02, 0.3))
        assert shop.end(process, signal.SIGKILL) == -signal.SIGKILL, said(process)
        sender.join()
        process = shop.start()
        shop.hear(process, "connected")
    broker.publish("plant/a", events(60_000, 60_001))
    wait_until(lambda: 60_000 in shop.cells("out-a.csv"))
    assert shop.end(process) == 0
    assert shop.column("p.rows") == shop.cells("out-a.csv") == list(range(60_001))


@versions
def test_restarting_the_broker_loses_and_doubles_nothing(shop, broker, caplog, version):
    shop.write("p.yaml", RECEIVING.format(url=broker.url, version=version))
    broker.stop()
    with shop.running():
        wait_until(lambda: "Trying again" in caplog.text)
        broker.start()
        wait_until(lambda: "connected" in caplog.text)
        for start in range(0, 15_000, 5000):
            broker.publish("plant/a", events(start, start + 5000))
            broker.stop()
            broker.start()
        broker.publish("plant/a", events(15_000, 15_001))
        wait_until(lambda: 15_000 in shop.cells("out-a.csv"))
    assert shop.column("p.rows") == shop.cells("out-a.csv") == list(range(15_001))
    assert len(json.loads(shop.command("gaps", "--format", "json").stdout)) >= 2


def test_two_machines_run_from_one_file_into_one_table(shop, broker, caplog):
    shop.write("p.yaml", RECEIVING.format(url=broker.url, version=5))
    with shop.running(), shop.running(machine="b"):
        wait_until(lambda: caplog.text.count("connected") == 2)
        broker.publish("plant/a", [*events(0, 5), "junk"])
        broker.publish("plant/b", events(5, 10))
        await_rows(shop, 5), await_rows(shop, 5, "b")
        wait_until(lambda: shop.rejects().height)
    assert shop.column("p.rows") == list(range(10))
    assert shop.rejects().select("position", "raw").rows() == [("plant/a", b"junk")]


def test_an_edited_topic_keeps_the_session(shop, broker, caplog):
    text = RECEIVING.format(url=broker.url, version=5)
    shop.write("p.yaml", text)
    with shop.running():
        wait_until(lambda: "connected" in caplog.text)
    broker.publish("plant/a", events(0, 3))
    shop.write("p.yaml", text.replace("plant/${machine}", "plant/#"))
    with shop.running():
        await_rows(shop, 3)
    assert shop.column("p.rows") == [0, 1, 2]


def test_no_password_reaches_the_log_or_the_data_folder(shop, broker):
    url = broker.url.replace("//", "//user:open-sesame@")
    shop.write("p.yaml", RECEIVING.format(url=url, version=5))
    broker.stop()
    process = shop.start()
    shop.hear(process, "Trying again")
    assert shop.end(process) == 0
    stored = b"".join(file.read_bytes() for file in shop.data.rglob("*") if file.is_file())
    assert b"open-sesame" not in stored + said(process).encode()


def numbers(collector, count):
    return [json.loads(payload)["n"] for payload in collector.wait(count)]


def test_a_dead_sink_fills_its_outbox_to_the_cap_while_others_go_on(shop, broker, caplog):
    dead = Mosquitto(shop.folder / "dead").url
    shop.write("p.yaml", SENDING.format(cap="1kB", follow=True, url=dead))
    shop.write("in.jsonl", ramp(0, 500))
    with shop.running():
        wait_until(lambda: "outbox is full" in caplog.text and len(shop.cells()) == 500)
        shop.append("in.jsonl", ramp(500, 600))
        time.sleep(0.6)
    assert len(shop.cells()) == 500
    assert "The outbox keeps 500 rows" in caplog.text
    shop.write("p.yaml", SENDING.format(cap="1kB", follow=True, url=broker.url))
    with broker.collect("out") as collector:
        with shop.running():
            collector.wait(600)
        assert numbers(collector, 600) == shop.cells() == list(range(600))


def test_a_finite_run_with_a_dead_sink_fails_and_the_next_delivers(shop, broker, monkeypatch):
    monkeypatch.setattr("taktline.engine.finite.sweep.PATIENCE", 0.3)
    shop.write("p.yaml", SENDING.format(cap="1GB", follow=False, url=broker.url))
    shop.write("in.jsonl", ramp(0, 50))
    broker.stop()
    with pytest.raises(Unavailable, match="The outbox keeps 50 rows"):
        shop.run()
    assert shop.cells() == list(range(50))
    with broker.start().collect("out") as collector:
        assert [shop.run().rows_out, shop.run().rows_out] == [50, 0]
        assert numbers(collector, 50) == list(range(50))


def test_a_renamed_stream_keeps_the_session(shop, broker, caplog):
    text = RECEIVING.format(url=broker.url, version=5)
    shop.write("p.yaml", text)
    with shop.running():
        wait_until(lambda: "connected" in caplog.text)
    broker.publish("plant/a", events(0, 3))
    shop.write("p.yaml", text.replace("rows:", "drive:"))
    with shop.running():
        await_rows(shop, 3)
    assert shop.column("p.drive") == [0, 1, 2]
