"""Real servers for tests and benchmarks, on 127.0.0.1, with clients that share no product code."""

import getpass
import os
import shutil
import socket
import struct
import subprocess
import threading
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import mqtt5
import pytest

HOST = "127.0.0.1"
PATIENCE = 30


def program(name):
    """The path of an installed program. Skips the test if there is none."""
    folders = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
    return shutil.which(name, path=folders) or pytest.skip(
        f"{name} is not installed: run make servers"
    )


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout=PATIENCE):
    """The first true value of `condition()`. Raises TimeoutError if none comes."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {timeout} s")
        time.sleep(0.005)
    return value


class Mosquitto:
    """A broker with persistence and an unlimited queue. It keeps its port across restarts.

    `extra_config` may override any setting, and add listeners. `publish` and `collect` sign in
    with `login`, a pair of user name and password, if that is set.
    """

    def __init__(self, folder, extra_config=""):
        self.program = program("mosquitto")
        self.folder = Path(folder)
        self.extra_config = extra_config
        self.port = free_port()
        self.url = f"mqtt://{HOST}:{self.port}"
        self.log = self.folder / "mosquitto.log"
        self.login = None
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\n"
            "persistence true\n"
            f"persistence_location {self.folder.resolve()}/\n"
            "max_queued_messages 0\n"
            f"listener {self.port} {HOST}\n"
            "allow_anonymous true\n"
            f"{self.extra_config}\n"
        )
        with self.log.open("ab") as log:
            self.process = subprocess.Popen([self.program, "-c", config], stdout=log, stderr=log)
        wait_until(self._answers)
        return self

    def stop(self):
        """Shut down in good order, which saves sessions and queues."""
        self._end(subprocess.Popen.terminate)

    def kill(self):
        """Crash, which forgets all since the last save."""
        self._end(subprocess.Popen.kill)

    def publish(self, topic, payloads, *, retain=False, qos=1):
        """Send texts or bytes in order, and return once the broker has them all."""
        name, payloads = _text(topic), iter(payloads)
        first = bytes([0x30 | qos << 1 | retain])
        # MQTT 3.1.1 sets a publisher no limit on unacknowledged messages.
        login = b"".join(map(_text, self.login or ()))
        hello = _text("MQTT") + bytes([4, 0xC2 if login else 2, 0, 0]) + _text("") + login
        with _dial(self.port) as link, link.makefile("rb") as replies:
            link.sendall(_packet(b"\x10", hello))
            assert replies.read(4) == b"\x20\x02\x00\x00", "the broker refused the publisher"
            while chunk := list(islice(payloads, 10_000)):
                ids = [struct.pack(">H", n + 1) if qos else b"" for n in range(len(chunk))]
                packets = (
                    _packet(first, name + id_ + (data.encode() if isinstance(data, str) else data))
                    for id_, data in zip(ids, chunk, strict=True)
                )
                link.sendall(b"".join(packets) + b"\xc0\x00")
                _acknowledge_promptly(link)
                expected = b"".join(b"\x40\x02" + id_ for id_ in ids if id_) + b"\xd0\x00"
                assert replies.read(len(expected)) == expected, "acknowledgements are missing"
            link.sendall(b"\xe0\x00")

    def collect(self, topic):
        """A subscriber that is listening by the time it is returned. Use it in a `with`."""
        return Collector(self.port, topic, self.login)

    def _answers(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"mosquitto did not start:\n{self.log.read_text()}")
        with suppress(ConnectionError), _dial(self.port) as link:
            # The port opens before the signals are handled; a reply proves the main loop.
            link.sendall(mqtt5.ConnectPacket("probe", clean_start=True).write())
            return link.recv(1)

    def _end(self, signal):
        if self.process:
            signal(self.process)
            self.process.wait(PATIENCE)
            self.process = None


class Collector:
    """Gathers `messages` (mqtt5.PublishPacket) and their `arrivals` (time.time_ns) in a thread.

    It does not outlive a restart of the broker.
    """

    def __init__(self, port, topic, login=None):
        self.messages, self.arrivals = [], []
        self._subscribed = threading.Event()
        self._link = _dial(port)
        self._link.settimeout(None)
        user = {"username": login[0], "password": login[1].encode()} if login else {}
        wanted = [mqtt5.TopicFilter(topic, max_qos=mqtt5.QoS.AT_LEAST_ONCE)]
        self._link.sendall(
            mqtt5.ConnectPacket("", clean_start=True, **user).write()
            + mqtt5.SubscribePacket(1, wanted).write()
        )
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()
        assert self._subscribed.wait(PATIENCE), "the broker refused the subscriber"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def payloads(self):
        return [message.payload for message in self.messages]

    def wait(self, count, timeout=PATIENCE):
        """All payloads so far, once there are at least `count`."""
        wait_until(lambda: len(self.messages) >= count, timeout)
        return self.payloads

    def close(self):
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._link.close()

    def _listen(self):
        rest = b""
        with suppress(OSError):
            while data := self._link.recv(2**18):
                now, rest, acks = time.time_ns(), memoryview(bytes(rest) + data), []
                with suppress(IndexError):
                    while rest:
                        packet, size = mqtt5.read(rest)
                        rest = rest[size:]
                        if isinstance(packet, mqtt5.SubAckPacket):
                            self._subscribed.set()
                        elif isinstance(packet, mqtt5.PublishPacket):
                            self.arrivals.append(now)
                            self.messages.append(packet)
                            if packet.packet_id:
                                acks.append(struct.pack(">BBH", 0x40, 2, packet.packet_id))
                self._link.sendall(b"".join(acks))
                _acknowledge_promptly(self._link)


def _dial(port):
    link = socket.create_connection((HOST, port), PATIENCE)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


def _acknowledge_promptly(link):
    """Mosquitto holds small packets back until TCP has acknowledged the one before."""
    if hasattr(socket, "TCP_QUICKACK"):
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


def _text(text):
    return struct.pack(">H", len(data := text.encode())) + data


def _packet(first, body):
    size = len(body)
    while size > 127:
        first += bytes([size & 127 | 128])
        size >>= 7
    return first + bytes([size]) + body
