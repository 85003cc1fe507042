"""What the MQTT tests put around a connector: an inlet in memory, and a network that can fail."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import polars as pl
import pytest
from servers import HOST, wait_until

from taktline.model.source import PAYLOAD, Source

both_versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


class MemoryInlet:
    def __init__(self, linger=0.005):
        self.token, self.linger, self.stopping = "a token", linger, threading.Event()
        self.room, self.subscribed = True, False
        self.entries, self.warnings, self.confirmed = [], [], 0
        self._memory = "{}"

    def has_room(self):
        return self.room

    def store(self, messages, memory=None):
        if memory is not None:
            self._memory = json.dumps(memory)
        if not messages.height:
            return 0
        self.entries.append(messages)
        return len(self.entries)

    def memory(self):
        return json.loads(self._memory)

    def confirm(self, number):
        self.confirmed = number

    def unconfirmed(self):
        return list(enumerate(self.entries, 1))[self.confirmed :]

    def connected(self):
        self.subscribed = True

    def warn(self, message):
        self.warnings.append(message)

    @property
    def frame(self):
        return pl.concat(self.entries, how="diagonal")

    @property
    def texts(self):
        return [data.decode() for frame in list(self.entries) for data in frame[PAYLOAD]]

    def through(self, text):
        """All payloads, once `text` is among them."""
        wait_until(lambda: text in self.texts)
        return self.texts


def source(url, topic="plant/#", **options):
    return Source.build({"mqtt": {"url": url, "topic": topic, **options}})


@contextmanager
def receiving(source, inlet, subscribed=True):
    """Run one connection in a thread, and yield its future. Its error is raised unless read."""
    inlet.stopping.clear()
    inlet.subscribed = False
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(source.receive, inlet)
        try:
            wait_until(lambda: inlet.subscribed or running.done() or not subscribed)
            if running.done():
                running.result()
            yield running
        finally:
            ended_itself = running.done()
            inlet.stopping.set()
        if not ended_itself:
            running.result(5)


def numbered(count):
    return [str(number) for number in range(count)]


class Relay:
    """Passes bytes between clients and a port, unless told to lose them.

    `greet` sees a client's first bytes. If it returns bytes, they are the whole answer.
    """

    def __init__(self, port, greet=lambda hello: None):
        self.loses_requests = self.loses_replies = False
        self._port, self._greet = port, greet
        self._listener = socket.create_server((HOST, 0))
        self.url = f"mqtt://{HOST}:{self._listener.getsockname()[1]}"
        self._links, self._pumps = [], []
        self._accepting = threading.Thread(target=self._accept)

    def __enter__(self):
        self._accepting.start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._accepting.join()
        self.cut()
        for pump in self._pumps:
            pump.join()
        for link in [self._listener, *self._links]:
            link.close()

    def cut(self):
        """End all connections, and pass everything on the next ones."""
        for link in self._links:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
        for pump in self._pumps:
            pump.join()
        self.loses_requests = self.loses_replies = False

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                if (answer := self._greet(hello := client.recv(2**16))) is not None:
                    with client:
                        client.sendall(answer)
                    continue
                server = socket.create_connection((HOST, self._port))
                self._links += [client, server]
                server.sendall(hello)
                for way in (client, server, "loses_requests"), (server, client, "loses_replies"):
                    pump = threading.Thread(target=self._pump, args=way)
                    pump.start()
                    self._pumps.append(pump)

    def _pump(self, sender, receiver, fault):
        with suppress(OSError):
            receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := sender.recv(2**16):
                if not getattr(self, fault):
                    receiver.sendall(data)
            receiver.shutdown(socket.SHUT_WR)
