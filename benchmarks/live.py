"""Jobs on a Mosquitto that the benchmark starts."""

import gc
import json
import shutil
import socket
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from multiprocessing import get_context

import numpy as np
import polars as pl
from servers import HOST, Mosquitto, program, wait_until

from benchmarks.events import assert_same_rows, count_lines, events_file
from benchmarks.files import bytewax
from benchmarks.measuring import WORK, Timed, report, taktline

MESSAGES = 2_000_000
RATE, SECONDS = 10_000, 20


@contextmanager
def fresh_broker():
    shutil.rmtree(WORK / "broker", ignore_errors=True)
    with Mosquitto(WORK / "broker") as broker:
        yield broker


@contextmanager
def listening(broker, pipeline, variant=None):
    with taktline(pipeline, variant, url=broker.url) as run:
        wait_until(lambda: "connected" in run.log.read_text())
        yield run


def mqtt():
    source = events_file(MESSAGES)
    payloads = source.read_bytes().splitlines()
    with fresh_broker() as broker, listening(broker, "harmonise.yaml", "mqtt") as run:
        broker.publish("in", payloads)
        while not (WORK / "out.jsonl").exists() or count_lines(WORK / "out.jsonl") < MESSAGES:
            time.sleep(1)
        own = run.stop()
    with fresh_broker() as broker, (WORK / "received.jsonl").open("wb") as received:
        words = "-h", HOST, "-p", broker.port, "-t", "in", "-q", 1, "-C", MESSAGES, "-i", "peer"
        with Timed(program("mosquitto_sub"), *words, stdout=received) as run:
            wait_until(lambda: "as peer" in broker.log.read_text())
            time.sleep(0.5)
            broker.publish("in", payloads)
            peer = run.wait()
    bytewax(WORK / "received.jsonl")
    assert_same_rows(WORK / "out.jsonl", WORK / "bytewax.jsonl")
    share = own.cpu / peer.cpu
    measured = f"{own.cpu:.1f} CPU s, {own.mib:.0f} MiB; mosquitto_sub {peer.cpu:.1f}: {share:.2f}"
    report("Harmonise 2M messages from MQTT, QoS 1", measured, "0.5 of its CPU", share <= 0.5)


def publish_steadily(port):
    """Ten messages each millisecond, each stamped with the moment at which it was due."""
    rest = '","sensor":{"id":"s17","site":"ulm"},"temp_f":71.3,"pressure":1.013,"counter":1,'
    rest += '"status":"ok"}'
    with socket.create_connection((HOST, port)) as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.sendall(b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00")
        start, burst = time.time() + 0.1, RATE // 1000
        for tick in range(SECONDS * 1000):
            time.sleep(max((due := start + tick / 1000) - time.time(), 0))
            payload = f'{{"ts":"{datetime.fromtimestamp(due, UTC).isoformat()}{rest}'.encode()
            size = len(payload) + 6
            head = bytes([0x32, size & 127 | 128, size >> 7]) + b"\x00\x02in"
            ids = ((tick * burst + n) % 65535 + 1 for n in range(burst))
            link.sendall(b"".join(head + id_.to_bytes(2) + payload for id_ in ids))
            if tick % 100 == 99:
                link.recv(2**16)
        time.sleep(1)


def latency():
    jobs = {
        "Publish to result": ("harmonise.yaml", "relay", "time", RATE * SECONDS),
        "End of a 10 ms window to its result": ("windows.yaml", None, "end", 100 * SECONDS - 1),
    }
    for job, (pipeline, variant, field, count) in jobs.items():
        with (
            fresh_broker() as broker,
            listening(broker, pipeline, variant),
            broker.collect("out") as results,
            ProcessPoolExecutor(1, get_context("spawn")) as publisher,
        ):
            gc.disable()  # the subscriber's own pauses are not what is measured
            publisher.submit(publish_steadily, broker.port).result()
            stamps = [json.loads(payload)[field] for payload in results.wait(count)]
            gc.enable()
        sent = pl.Series(stamps).str.to_datetime("%+", time_unit="ns").to_physical().to_numpy()
        middle, high = np.percentile((results.arrivals[: len(sent)] - sent) / 1e6, [50, 99])
        measured = f"p99 {high:.0f} ms, median {middle:.0f} ms"
        report(f"{job}, 10,000 messages/s", measured, "p99 50 ms", bool(high <= 50))


def idle():
    with fresh_broker() as broker, listening(broker, "windows.yaml") as run:
        broker.publish("in", events_file(1000).read_bytes().splitlines())
        time.sleep(65)  # until its key is quiet, and follows the clock
        before = run.cpu_so_far()
        time.sleep(20)
        share = (run.cpu_so_far() - before) / 20
    report("An idle live pipeline", f"{share:.2%} of a core", "1%", share <= 0.01)
