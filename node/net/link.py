"""What a node knows of one peer, and the messages that peers exchange."""

from collections import deque
from enum import IntEnum
from typing import NamedTuple

from crdt.entry import KEY_BYTES
from node.net.address import MAX_ADDRESSES, Address, Contact, is_loopback
from node.net.seal import OVERHEAD_BYTES, Session

MAX_DATAGRAM_BYTES = 1200
RELAY_BYTES = OVERHEAD_BYTES + 48
MAX_MESSAGE_BYTES = MAX_DATAGRAM_BYTES - OVERHEAD_BYTES - RELAY_BYTES
"""So that any message still fits a datagram when it is wrapped for a relay."""
MAX_SESSIONS = 4
WORK_PER_SECOND = 20_000
"""What one peer may ask of this node. A datagram costs 1, and each entry sent for it 1 more."""


class Message(IntEnum):
    """docs/formats.md lists what each carries."""

    REPLY = 0
    PING = 1
    BYE = 2
    RELAY = 3
    RELAYED = 4
    FIND_NODE = 5
    PLAYERS = 6
    ENTRIES = 7
    GET = 8
    HEADS = 9
    COMPARE = 10
    FETCH = 11
    OFFER = 12
    SUMMARY = 13


class Relayed(NamedTuple):
    via: "Link"
    peer: bytes


Route = Address | Relayed


class Link:
    def __init__(self, peer: bytes, session: Session, route: Route, now: float) -> None:
        self.peer = peer
        self.agent = peer[:KEY_BYTES]
        self.sessions = [session]
        """The last is the one in use. Two peers that call each other at once have two."""
        self.route = route
        self.route_proven = 0.0
        """When a ping last came back along the route."""
        self.addresses: list[Address] = []
        """Where the peer may be found, likeliest first."""
        self.heard = now
        self.closed = False
        self._round_trips: deque[float] = deque(maxlen=8)
        self._work = 0
        self._work_second = 0

    @property
    def direct(self) -> bool:
        return not isinstance(self.route, Relayed)

    @property
    def loss(self) -> float:
        return self.sessions[-1].loss

    @property
    def round_trip(self) -> float:
        """In seconds: the least of late, which leaves out time spent in queues."""
        return min(self._round_trips, default=0.0)

    @property
    def timeout(self) -> float:
        return min(1.5 * max(self._round_trips, default=0.3) + 0.08, 3.0)

    def timed(self, round_trip: float) -> None:
        self._round_trips.append(round_trip)

    def contact(self, asker: "Link") -> Contact:
        """A loopback address means nothing to a node on another machine."""
        local = not isinstance(asker.route, Relayed) and is_loopback(asker.route)
        usable = [address for address in self.addresses if local or not is_loopback(address)]
        return Contact(self.peer, tuple(usable[:3]))

    def seen_at(self, address: Address) -> None:
        if not self.addresses or self.addresses[0] != address:
            self.addresses = [address, *(a for a in self.addresses if a != address)][:MAX_ADDRESSES]

    def may_be_at(self, addresses: tuple[Address, ...]) -> None:
        seen = self.addresses[:1] if self.direct else []
        self.addresses = list(dict.fromkeys([*seen, *addresses, *self.addresses]))[:MAX_ADDRESSES]

    def charge(self, work: int, now: float) -> bool:
        """False if the peer has used up this second's allowance."""
        if (second := int(now)) != self._work_second:
            self._work_second, self._work = second, 0
        self._work += work
        return self._work <= WORK_PER_SECOND
