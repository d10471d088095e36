"""A viewer is a person in one game; a client is one of their open pages."""

import asyncio
from time import monotonic

from aiohttp import WSCloseCode

from node.rate_limit import RateLimit
from ui.web.stream.batches import Batches
from ui.web.stream.websocket import CLOSE, PING, wire
from zomes.api.game import GoTo, Person, SeatKind

MAX_UNSENT_BYTES = 64 * 1024


def audience(*, hosts: bool, screen: bool) -> int:
    """Numbers the four kinds of page that see different state blocks."""
    return hosts + 2 * screen


class Viewer:
    __slots__ = (
        *("address", "aid", "came", "chats", "frames", "hints", "id", "joining", "kind"),
        *("last_command", "clients", "name", "person", "remembered", "seq"),
    )

    def __init__(self, seat_id: str, name: str, kind: SeatKind | None) -> None:
        self.id = seat_id
        self.name = name
        self.kind = kind
        """None for a projector, which can only watch."""
        self.person: Person | None = None
        """Whoever has its seat, as `Presence` keeps it. Asking for each frame would cost a crowd dearly."""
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

    @property
    def side(self) -> str | None:
        return self.person.side if self.person else None

    @property
    def seated(self) -> bool:
        """Or about to be."""
        return bool(self.person or self.joining)


class Client:
    """A page that polls: what it is sent waits in `outbox` for the reply."""

    __slots__ = (
        *("audience", "away", "closed", "compact", "heard", "hosts", "lapsed", "move", "outbox"),
        *("owners", "pinged", "ready", "seq", "served", "shown", "version", "viewer"),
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
        self.served: float | None = None
        """When it last got the state; None unless it takes turns with other phones."""
        self.version = self.seq = 0
        self.shown: Person | str | None = None
        """What its own block was last made from: the seat's person, or a spectator's name."""
        self.move: int | GoTo | None = None
        self.away = self.lapsed = self.closed = False
        self.outbox: list[bytes] = []
        self.ready = False
        """Whether frames that it did not ask for can be sent now."""

    def send(self, *frames: bytes) -> None:
        self.outbox += frames

    def write(self, data: bytes) -> None:
        raise NotImplementedError("Only a socket takes frames as they are on the wire.")

    def ping(self) -> None:
        """Polling is its own sign of life."""

    def close(self, code: int = WSCloseCode.GOING_AWAY) -> None:
        self.closed = True


class SocketClient(Client):
    """Never waits for a phone that has stopped reading."""

    __slots__ = ("_unwritten", "batches", "transport")

    def __init__(
        self,
        viewer: Viewer,
        owners: bool,
        now: float,
        transport: asyncio.Transport,
        batches: Batches,
        *,
        moderates: bool,
        compact: bool,
    ) -> None:
        super().__init__(viewer, owners, now, moderates=moderates)
        self.compact, self.ready = compact, True
        self.transport = transport
        self.batches = batches
        self._unwritten = b""

    def send(self, *frames: bytes) -> None:
        self.write(b"".join(map(wire, frames)))

    def ping(self) -> None:
        self.write(wire(b"", PING))

    def close(self, code: int = WSCloseCode.GOING_AWAY) -> None:
        self.write(wire(code.to_bytes(2), CLOSE))
        self.write_now()
        self.closed = True
        if self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            self.transport.close()

    def write(self, data: bytes) -> None:
        """All that a page is sent in one pass shares a packet, which costs far more than its bytes do."""
        if not self._unwritten:
            self.batches.write_soon(self.write_now)
        elif len(self._unwritten) > MAX_UNSENT_BYTES:
            self.write_now()
        self._unwritten += data

    def write_now(self) -> None:
        transport, data, self._unwritten = self.transport, self._unwritten, b""
        if transport.is_closing():
            return
        if not self.ready and transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            transport.abort()
        else:
            transport.write(data)
