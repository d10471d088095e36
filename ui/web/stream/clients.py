"""A viewer is a person in one game; a client is one of their open pages."""

import asyncio
import struct
from time import monotonic

from aiohttp import WSCloseCode, WSMsgType, web

from node.rate_limit import RateLimit
from zomes.api.game import GoTo, Person, SeatKind

MAX_UNSENT_BYTES = 64 * 1024
FINAL = 0x80
PING = bytes([FINAL | WSMsgType.PING, 0])
BINARY = WSMsgType.BINARY.value


def audience(*, hosts: bool, screen: bool) -> int:
    """Numbers the four kinds of page that see different state blocks."""
    return hosts + 2 * screen


class Viewer:
    __slots__ = (
        *("address", "aid", "came", "chats", "frames", "hints", "id", "joining", "kind"),
        *("last_command", "clients", "name", "remembered", "seq"),
    )

    def __init__(self, seat_id: str, name: str, kind: SeatKind | None) -> None:
        self.id = seat_id
        self.name = name
        self.kind = kind
        """None for a projector, which can only watch."""
        self.clients: list[Client] = []
        self.came = monotonic()
        self.address = ""
        """That of a guest's newest page. Behind a proxy it is hearsay, and only shown to the host."""
        self.aid = 0
        self.last_command: str | None = None
        self.joining: asyncio.Future[str] | None = None
        self.remembered = False
        """Whether it has had a client since the node started."""
        self.seq: int | None = None
        """The last event sent to any of its pages; None before its first."""
        self.frames = RateLimit(60, 300)
        self.chats = RateLimit(0.5, 5)
        self.hints = RateLimit(2, 5)

    @property
    def is_guest(self) -> bool:
        return self.kind is SeatKind.GUEST


class Client:
    """A page that polls: what it is sent waits in `outbox` for the reply."""

    __slots__ = (
        *("audience", "away", "closed", "compact", "heard", "hosts", "lapsed", "move", "outbox"),
        *("owners", "pinged", "seq", "shown", "version", "viewer"),
    )

    def __init__(self, viewer: Viewer, owners: bool, now: float, *, moderates: bool = False) -> None:
        self.viewer = viewer
        self.owners = owners
        """Whether it came through the owner's listener."""
        self.hosts = owners or moderates
        self.audience = audience(hosts=self.hosts, screen=viewer.kind is None)
        self.compact = False
        """Whether it asked for the motion in binary frames."""
        self.heard = self.pinged = now
        self.version = self.seq = 0
        self.shown: Person | str | None = None
        """What its own block was last made from: the seat's person, or a spectator's name."""
        self.move: int | GoTo | None = None
        self.away = self.lapsed = self.closed = False
        self.outbox: list[bytes] = []

    def ready(self) -> bool:
        """Whether frames that it did not ask for can be sent now."""
        return False

    def send(self, *frames: bytes) -> None:
        self.outbox += frames

    def send_binary(self, payload: bytes) -> None:
        raise NotImplementedError("Only a socket can be compact.")

    def ping(self) -> None:
        """Polling is its own sign of life."""

    def close(self, code: int = WSCloseCode.GOING_AWAY) -> None:
        self.closed = True


class SocketClient(Client):
    """Writes straight to the transport. aiohttp's sends would wait for a phone that has stopped reading."""

    __slots__ = ("_socket", "_transport")

    def __init__(
        self,
        viewer: Viewer,
        owners: bool,
        now: float,
        socket: web.WebSocketResponse,
        transport: asyncio.Transport,
        *,
        moderates: bool,
        compact: bool,
    ) -> None:
        super().__init__(viewer, owners, now, moderates=moderates)
        self.compact = compact
        self._socket = socket
        self._transport = transport

    def ready(self) -> bool:
        return not self._transport.get_write_buffer_size()

    def send(self, *frames: bytes) -> None:
        self._write(_wire(frames[0]) if len(frames) == 1 else b"".join(map(_wire, frames)))

    def send_binary(self, payload: bytes) -> None:
        self._write(_wire(payload, BINARY))

    def ping(self) -> None:
        self._write(PING)

    def pong(self, payload: bytes) -> None:
        self._write(_wire(payload, WSMsgType.PONG))

    def close(self, code: int = WSCloseCode.GOING_AWAY) -> None:
        self._write(_wire(code.to_bytes(2), WSMsgType.CLOSE))
        self.closed = True
        if self._transport.get_write_buffer_size():
            self._transport.abort()
        else:
            self._transport.close()

    def _write(self, data: bytes) -> None:
        transport = self._transport
        if transport.is_closing() or self._socket.closed:
            return
        if transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            transport.abort()
        else:
            transport.write(data)


def _wire(payload: bytes, opcode: int = WSMsgType.TEXT.value) -> bytes:
    """One unmasked, unfragmented frame (RFC 6455, section 5.2)."""
    size = len(payload)
    if size < 126:
        return struct.pack("!BB", FINAL | opcode, size) + payload
    if size < 1 << 16:
        return struct.pack("!BBH", FINAL | opcode, 126, size) + payload
    return struct.pack("!BBQ", FINAL | opcode, 127, size) + payload
