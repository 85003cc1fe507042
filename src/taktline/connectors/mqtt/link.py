"""One connection to a broker: socket, TLS and sign-in, with every failure put into words."""

import socket
import ssl
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress

import mqtt5

from taktline.connectors.mqtt import packets
from taktline.connectors.mqtt.options import Connection
from taktline.connectors.mqtt.packets import CONNACK, DISCONNECT, Reader, packet, reason
from taktline.model.errors import Unavailable
from taktline.model.time import SECOND
from taktline.model.tls import tls_cause

GLANCE = 0.1
"""No wait lasts more seconds than this without a look at `stopping`."""

_SIGN_IN = 'Check "username" and "password", and that the broker admits this client.'
_REMEDIES = {
    "bad user name or password": _SIGN_IN,
    "not authorized": _SIGN_IN,
    "unsupported protocol version": 'Change "version".',
    "client id not valid": 'Check "client_id", and that the broker allows "keep_alive".',
    "session taken over": 'Give each client its own "client_id".',
}
_SEE_LOG = "The broker's log may say more."


class LinkError(Unavailable):
    """The connection cannot be made, or has ended."""


class HungUp(LinkError):
    """The connection was ended, and not for a reason that is known to pass."""


class _WrongVersion(LinkError):
    """The broker refused the version, or hung up as some do instead."""


class Stopped(Exception):
    """A wait was given up because `stopping` is set."""


class Link:
    """A connection that the broker has accepted. What arrives is found in `reader`.

    `welcome` has the broker's limits, `keep_alive` the seconds agreed on, and `heard` the
    monotonic time of the last bytes from the broker.
    """

    def __init__(self, options: Connection, five: bool, stopping: threading.Event) -> None:
        self.five = five
        self.reader = Reader(five)
        self.welcome = mqtt5.ConnAckPacket()
        self.keep_alive = options.keep_alive // SECOND
        self._url = options.url
        self._stopping = stopping
        self._buffer = memoryview(bytearray(2**20))
        self._socket = self._dial(options)
        self.heard = time.monotonic()

    @classmethod
    def open(
        cls, options: Connection, client_id: str, expiry: int, stopping: threading.Event
    ) -> "Link":
        """Connect and sign in, for a session that outlasts the link by `expiry` seconds."""

        def attempt(five: bool) -> Link:
            link = cls(options, five, stopping)
            try:
                link._greet(
                    packets.connect(five, client_id, options.login(), link.keep_alive, expiry)
                )
            except BaseException:
                link._socket.close()
                raise
            return link

        if options.version == "auto":
            with suppress(_WrongVersion):
                return attempt(True)
        return attempt(options.version == "5")

    def error(self, message: str, kind: type[LinkError] = LinkError) -> LinkError:
        """An error that names this broker."""
        return kind(f"{self._url}: {message}")

    def silence(self) -> LinkError:
        """The error for a broker that has stopped answering."""
        return self.error(
            f"no answer for {self.keep_alive} s. Check the network and the broker, "
            'or raise "keep_alive".'
        )

    def read(self, timeout: float) -> None:
        """Feed `reader` what has arrived, after waiting up to `timeout` for the first byte."""
        try:
            size = self._receive(timeout)
        except (TimeoutError, BlockingIOError, ssl.SSLWantReadError):
            return
        except OSError as error:
            raise self._broken(error) from error
        if not size:
            raise self.error(f"the broker closed the connection. {_SEE_LOG}", HungUp)
        self.heard = time.monotonic()
        try:
            self.reader.feed(bytes(self._buffer[:size]))
        except ValueError as error:
            raise self._foreign(str(error)) from error
        if self.reader.packets and self.reader.packets[-1].kind == DISCONNECT:
            why = reason((self.reader.packets[-1].body or b"\x80")[0])
            kind = LinkError if why in packets.PASSING else HungUp
            raise self.error(f"the broker hung up: {why}. {_REMEDIES.get(why, _SEE_LOG)}", kind)

    def next_packet(self) -> packets.Packet:
        """Wait for a packet that the broker owes."""
        asked = time.monotonic()
        while not self.reader.packets:
            if self._stopping.is_set():
                raise Stopped
            if time.monotonic() - asked > self.keep_alive:
                raise self.silence()
            self.read(GLANCE)
        return self.reader.packets.popleft()

    def send(self, data: bytes) -> None:
        """Hand all of `data` to the network at once."""
        rest, moved = memoryview(data), time.monotonic()
        while rest:
            try:
                self._socket.settimeout(GLANCE)
                rest, moved = rest[self._socket.send(rest) :], time.monotonic()
                self._acknowledge_promptly()
            except TimeoutError:
                if self._stopping.is_set():
                    raise Stopped from None
                if time.monotonic() - moved > self.keep_alive:
                    raise self.silence() from None
            except OSError as error:
                raise self._broken(error) from error

    def close(self) -> None:
        """Say goodbye if that takes no waiting. Never raises."""
        with suppress(OSError), self._socket:
            self._socket.settimeout(0)
            self._socket.send(packet(DISCONNECT))

    def _dial(self, options: Connection) -> socket.socket:
        context = options.tls_context() if self._url.tls else None
        host = self._url.host.strip("[]")
        dialled: Future[socket.socket] = Future()

        def dial() -> None:
            try:
                plain = socket.create_connection((host, self._url.port), self.keep_alive)
                plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                dialled.set_result(
                    context.wrap_socket(plain, server_hostname=host) if context else plain
                )
            except Exception as error:
                dialled.set_exception(error)

        # A name look-up cannot be interrupted, only left behind.
        threading.Thread(target=dial, name="mqtt-dial", daemon=True).start()
        while not wait([dialled], GLANCE).done:
            if self._stopping.is_set():
                dialled.add_done_callback(_hang_up)
                raise Stopped
        try:
            return dialled.result()
        except ssl.SSLError as error:
            raise self._broken(error) from error
        except (OSError, UnicodeError) as error:
            cause = tls_cause(error) if isinstance(error, OSError) else "the host name is invalid"
            raise self.error(
                f'cannot connect: {cause}. Check "url", and that the broker runs'
                f"{' and speaks TLS on this port' if context else ''}."
            ) from error

    def _greet(self, hello: bytes) -> None:
        try:
            self.send(hello)
            kind, body = self.next_packet()
        except HungUp as error:
            need = 'a client certificate in "cert"' if self._url.tls else "mqtts://"
            raise self.error(
                "the server hung up without an answer. Check that it is an MQTT broker, "
                f'and whether it needs {need} or another "version".',
                _WrongVersion,
            ) from error
        if kind != CONNACK:
            raise self._foreign("it did not answer the sign-in")
        try:
            self.welcome = packets.read_connack(body)
        except ValueError as error:
            raise self._foreign(str(error)) from error
        if code := int(self.welcome.reason_code):
            why = reason(code)
            failure = _WrongVersion if why == "unsupported protocol version" else LinkError
            remedy = _REMEDIES.get(why, _SEE_LOG)
            raise self.error(f"the broker refused the sign-in: {why}. {remedy}", failure)
        self.keep_alive = self.welcome.server_keep_alive or self.keep_alive

    def _receive(self, timeout: float) -> int:
        self._socket.settimeout(timeout)
        size = more = self._socket.recv_into(self._buffer)
        if self._url.tls:
            # TLS yields one record at a time. A failure behind good bytes shows at the next read.
            self._socket.settimeout(0)
            with suppress(OSError):
                while more and size < len(self._buffer):
                    size += (more := self._socket.recv_into(self._buffer[size:]))
        self._acknowledge_promptly()
        return size

    def _acknowledge_promptly(self) -> None:
        """Brokers hold small packets back until TCP acknowledges, which it delays by 40 ms."""
        if hasattr(socket, "TCP_QUICKACK"):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _foreign(self, cause: str) -> LinkError:
        return self.error(f'the server does not speak MQTT: {cause}. Check the port in "url".')

    def _broken(self, error: OSError) -> LinkError:
        cause = tls_cause(error)
        if isinstance(error, ssl.SSLCertVerificationError):
            return self.error(
                f"the broker's certificate is not trusted: {cause}. "
                'Let "ca" name its authority, and "url" a host that the certificate is for.'
            )
        if isinstance(error, ssl.SSLError) and "alert" in cause:
            return self.error(
                f"the broker refused this client's TLS: {cause}. "
                'Check that "cert" and "key" name a certificate that it trusts.'
            )
        check = "the network and the broker"
        if isinstance(error, ssl.SSLError):
            check = "that the broker runs, and speaks TLS on this port"
        return self.error(f"the connection broke: {cause}. Check {check}.", HungUp)


def _hang_up(dialled: Future[socket.socket]) -> None:
    if not dialled.exception():
        dialled.result().close()
