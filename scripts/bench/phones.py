"""Thousands of phones from one core: just enough HTTP and WebSocket to join, send inputs and count frames."""

import asyncio
import json
import re
import time
from typing import ClassVar, Self
from urllib.parse import urlsplit

TEXT, BINARY, PING, PONG = 0x81, 0x82, 0x89, 0x8A
UPGRADE = (
    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
)


def frame(opcode: int, payload: bytes) -> bytes:
    """Masked with zeros, which leaves the payload as it is."""
    return bytes([opcode, 0x80 | len(payload), 0, 0, 0, 0]) + payload


class Phone(asyncio.Protocol):
    inputs: ClassVar[list[bytes]]
    """One frame for each move."""

    def __init__(self, url: str, delays: list[float]) -> None:
        self.url = urlsplit(url)
        self.sent_at = 0.0
        """When the input that is still unacknowledged was sent, or 0."""
        self.states = 0
        self.closed = False
        self._delays = delays
        self._cookies: list[str] = []
        self._unread = b""
        self._response: asyncio.Future[bytes] | None = None

    @classmethod
    async def connect(cls, url: str, game: str, delays: list[float]) -> Self:
        phone = cls(url, delays)
        await asyncio.get_running_loop().create_connection(lambda: phone, "127.0.0.1", phone.url.port or 80)
        await phone.join(game)
        return phone

    async def join(self, game: str) -> None:
        raise NotImplementedError

    def read(self, payload: bytes) -> None:
        raise NotImplementedError

    def leave(self) -> None:
        self.transport.close()

    def send(self, data: bytes) -> None:
        self.sent_at = time.monotonic()
        self.transport.write(data)

    def acknowledged(self) -> None:
        self._delays.append(time.monotonic() - self.sent_at)
        self.sent_at = 0.0

    async def request(self, line: str, headers: str = "", body: str = "") -> bytes:
        self._response = asyncio.get_running_loop().create_future()
        head = (
            f"{line} HTTP/1.1\r\nHost: {self.url.netloc}\r\nCookie: {'; '.join(self._cookies)}\r\n{headers}"
        )
        length = f"Content-Length: {len(body)}\r\n" if body else ""
        self.transport.write(f"{head}{length}\r\n{body}".encode())
        return await self._response

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport: asyncio.WriteTransport = transport  # type: ignore[assignment]

    def connection_lost(self, error: Exception | None) -> None:
        self.closed = True
        if self._response and not self._response.done():
            self._response.set_exception(ConnectionError("The server hung up."))

    def data_received(self, data: bytes) -> None:
        data = self._unread + data
        if self._response and not self._response.done():
            data = self._read_response(self._response, data)
            if not self._response.done():
                self._unread = data
                return
        at, size = 0, len(data)
        while at + 2 <= size:
            start, length = at + 2, data[at + 1]
            if length == 126:
                start, length = at + 4, int.from_bytes(data[at + 2 : at + 4])
            if start + length > size:
                break
            if data[at] == PING:
                self.transport.write(frame(PONG, data[start : start + length]))
            else:
                self.read(data[start : start + length])
            at = start + length
        self._unread = data[at:]

    def _read_response(self, response: asyncio.Future[bytes], data: bytes) -> bytes:
        head, found, rest = data.partition(b"\r\n\r\n")
        if b"chunked" in head:
            length = rest.find(b"0\r\n\r\n") + 5 if b"0\r\n\r\n" in rest else len(rest) + 1
        else:
            length = int(given[1]) if (given := re.search(rb"(?i)content-length: (\d+)", head)) else 0
        if not found or len(rest) < length:
            return data
        self._cookies += re.findall(r"Set-Cookie: ([^;]+)", head.decode())
        if head[9:10] in b"45":
            response.set_exception(ConnectionError(head.decode()))
        else:
            response.set_result(rest[:length])
        return rest[length:]


def _event(name: str, **data: int) -> bytes:
    return frame(TEXT, json.dumps({"event": f"pong/{name}", "data": data}).encode())


class PanoptipongPhone(Phone):
    inputs: ClassVar[list[bytes]] = [_event("vote", move=move) for move in (-1, 0, 1)]

    async def join(self, game: str) -> None:
        await self.request(f"GET /?{self.url.query}")
        await self.request("POST /login", "Content-Type: application/x-www-form-urlencoded\r\n", "name=Guest")
        await self.request(f"GET /game/{game}/ws", UPGRADE)
        self.send(_event("join"))

    def leave(self) -> None:
        self.transport.write(_event("leave"))
        super().leave()

    def read(self, payload: bytes) -> None:
        if payload.startswith(b'{"event":"pong/diff"'):
            self.states += 1
            if self.sent_at and b'"aid"' in payload[-16:]:
                self.acknowledged()


class ColyseusPhone(Phone):
    JOIN_ROOM, ROOM_DATA, STATE_PATCH = 10, 13, 15
    # The code for room data, then "vote" and the move in MessagePack.
    inputs: ClassVar[list[bytes]] = [
        frame(BINARY, b"\x0d\xa4vote" + move) for move in (b"\xff", b"\0", b"\1")
    ]

    async def join(self, game: str) -> None:
        self._joined = asyncio.Event()
        body = await self.request(
            f"POST /matchmake/joinOrCreate/{game}", "Content-Type: application/json\r\n", "{}"
        )
        seat = json.loads(body[body.index(b"{") : body.rindex(b"}") + 1])
        await self.request(
            f"GET /{seat['processId']}/{seat['roomId']}?sessionId={seat['sessionId']}", UPGRADE
        )
        await self._joined.wait()

    def read(self, payload: bytes) -> None:
        if payload[0] == self.STATE_PATCH:
            self.states += 1
        elif payload[0] == self.ROOM_DATA:
            self.acknowledged()
        elif payload[0] == self.JOIN_ROOM:
            self.transport.write(frame(BINARY, payload[:1]))
            self._joined.set()
