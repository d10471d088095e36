"""One pretend phone's WebSocket. It reads frames itself: a general client would cost more than the node."""

import asyncio
import base64
import os
import ssl
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, ClassVar

from yarl import URL

TEXT, BINARY, CLOSE, PING, PONG = 0x81, 0x82, 0x88, 0x89, 0x8A


class TurnedBack(Exception):
    """A phone did not get its seat. The argument says why, in words."""


@dataclass
class Readings:
    """What all the phones have seen. Times are in seconds."""

    delays: list[float] = field(default_factory=list)
    """From each input to its acknowledgement."""
    gaps: list[float] = field(default_factory=list)
    """Before each state, since that phone's last."""
    received_bytes: int = 0

    def clear(self) -> None:
        self.delays, self.gaps, self.received_bytes = [], [], 0


def frame(opcode: int, payload: bytes) -> bytes:
    """A short frame, masked with zeros, which leaves the payload as it is."""
    return bytes([opcode, 0x80 | len(payload), 0, 0, 0, 0]) + payload


class Phone(asyncio.Protocol):
    inputs: ClassVar[list[bytes]]
    """One frame for each move."""

    def __init__(self, readings: Readings) -> None:
        self.sent_at = 0.0
        """When the input that is still unacknowledged was sent, or 0."""
        self.closed = False
        self._readings = readings
        self._state_at = 0.0
        self._unread = b""
        self._upgraded = False
        self._seated: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def connect(self, url: URL, cookies: str = "", tls: ssl.SSLContext | None = None) -> None:
        """Returns once the phone has a seat."""
        assert url.raw_host and url.port
        await asyncio.get_running_loop().create_connection(lambda: self, url.raw_host, url.port, ssl=tls)
        headers = {
            "Host": url.host_port_subcomponent,
            "Origin": url.origin(),
            "Cookie": cookies,
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Sec-WebSocket-Version": 13,
            "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
        }
        lines = [f"GET {url.raw_path_qs} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        self.transport.write("\r\n".join([*lines, "", ""]).encode())
        try:
            await self._seated
        except BaseException:
            self.transport.abort()
            raise

    def opened(self) -> None:
        """The WebSocket is open."""

    def read(self, opcode: int, payload: bytes) -> None:
        raise NotImplementedError

    def leave(self) -> None:
        self.transport.close()

    def send(self, data: bytes) -> None:
        self.sent_at = monotonic()
        self.transport.write(data)

    def acknowledged(self) -> None:
        if self.sent_at:
            self._readings.delays.append(monotonic() - self.sent_at)
            self.sent_at = 0.0

    def got_state(self) -> None:
        now = monotonic()
        if self._state_at:
            self._readings.gaps.append(now - self._state_at)
        self._state_at = now

    def settle(self, failure: Exception | None = None) -> None:
        """Ends the wait for a seat, if it is still on."""
        if self._seated.done():
            return
        if failure:
            self._seated.set_exception(failure)
        else:
            self._seated.set_result(None)

    def connection_made(self, transport: Any) -> None:
        self.transport: asyncio.WriteTransport = transport

    def connection_lost(self, error: Exception | None) -> None:
        self.closed = True
        self.settle(TurnedBack("The connection was closed before the phone had a seat."))

    def data_received(self, data: bytes) -> None:
        self._readings.received_bytes += len(data)
        data = self._unread + data
        at, size = 0 if self._upgraded else self._read_handshake(data), len(data)
        while self._upgraded and at + 2 <= size:
            opcode, start, length = data[at], at + 2, data[at + 1]
            if length == 126:
                start, length = at + 4, int.from_bytes(data[at + 2 : at + 4])
            if start + length > size:
                break
            at = start + length
            if opcode == PING:
                self.transport.write(frame(PONG, data[start:at]))
            elif opcode != CLOSE:
                self.read(opcode, data[start:at])
        self._unread = data[at:]

    def _read_handshake(self, data: bytes) -> int:
        """How much of the data it took."""
        head, found, _ = data.partition(b"\r\n\r\n")
        if not found:
            return 0
        status = head[9:12]
        if status != b"101":
            self.settle(NoWebSocket(int(status) if status.isdigit() else 0))
            return len(data)
        self._upgraded = True
        self.opened()
        return len(head) + len(found)


class NoWebSocket(TurnedBack):
    def __init__(self, status: int) -> None:
        super().__init__(f"The WebSocket was answered with status {status}.")
        self.status = status
