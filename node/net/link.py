"""What a node knows of one peer, and the messages that peers exchange."""

from collections import deque
from collections.abc import Iterable
from copy import copy
from enum import IntEnum
from math import inf
from typing import NamedTuple

from crdt.entry import KEY_BYTES
from node.net.address import MAX_ADDRESSES, Address, Contact, is_ipv6, is_loopback
from node.net.seal import OVERHEAD_BYTES, Session
from node.rate_limit import RateLimit

MAX_DATAGRAM_BYTES = 1200
RELAY_BYTES = OVERHEAD_BYTES + 48
MAX_MESSAGE_BYTES = MAX_DATAGRAM_BYTES - OVERHEAD_BYTES - RELAY_BYTES
"""So that any message still fits a datagram when it is wrapped for a relay."""
MAX_SESSIONS = 4
SOME_LOSS = 0.003
"""One lost datagram keeps a link's loss above this for about the next hundred."""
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
    TALLIES = 14
    INTRODUCE = 20
    RECORDS = 21
    RECORD = 22


ANYONES_MESSAGES = Message.INTRODUCE, Message.BYE
RECORD_MESSAGES = Message.RECORDS, Message.RECORD
"""For a peer that is admitted here, even if it must read the stewards' records before it admits this node."""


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
        self.doors: list[Address] = []
        """Where the peer says that anyone on the internet can call it."""
        self.heard = now
        self.loss = 0.0
        """That of the session on which the peer was last heard."""
        self.closed = False
        self._round_trips: deque[float] = deque(maxlen=8)
        self.round_trip = 0.0
        """In seconds: the least of late, which leaves out time spent in queues."""
        self.work = RateLimit(WORK_PER_SECOND, WORK_PER_SECOND)
        self.credentials = b""
        self.admitted = False
        """By this node."""
        self.refuses = False
        """Whether the peer has said that it does not admit this node."""

    @property
    def usable(self) -> bool:
        return self.admitted and not self.refuses and not self.closed

    def successor(self) -> "Link":
        """The same sessions, in a link to which no other part of the node has a reference."""
        link = copy(self)
        link.closed = False
        return link

    @property
    def direct(self) -> bool:
        return not isinstance(self.route, Relayed)

    @property
    def steady(self) -> bool:
        """Whether it is direct, loses next to nothing, and is about as quick as it was."""
        slowest = max(self._round_trips, default=inf)
        return self.direct and self.loss <= SOME_LOSS and slowest <= 1.5 * self.round_trip + 0.01

    @property
    def timeout(self) -> float:
        return min(1.5 * max(self._round_trips, default=0.3) + 0.08, 3.0)

    def timed(self, round_trip: float) -> None:
        self._round_trips.append(round_trip)
        self.round_trip = min(self._round_trips)

    @property
    def on_this_machine(self) -> bool:
        return not isinstance(self.route, Relayed) and is_loopback(self.route)

    def contact(self, asker: "Link") -> Contact:
        """Three IPv4 addresses, or one of each family: sixteen such contacts just fit a message."""
        addresses = asker.meaningful(self.addresses)
        ipv4 = tuple(address for address in addresses if not is_ipv6(address[0]))
        ipv6 = tuple(address for address in addresses if is_ipv6(address[0]))
        return Contact(self.peer, ipv4[:1] + ipv6[:1] if ipv6 else ipv4[:3])

    def meaningful(self, addresses: Iterable[Address]) -> tuple[Address, ...]:
        """Those worth passing to or from this peer: loopback means nothing on another machine."""
        local = self.on_this_machine
        return tuple(address for address in addresses if local or not is_loopback(address))

    def seen_at(self, address: Address) -> None:
        if not self.addresses or self.addresses[0] != address:
            self.addresses = [address, *(a for a in self.addresses if a != address)][:MAX_ADDRESSES]

    def may_be_at(self, addresses: tuple[Address, ...]) -> None:
        seen = self.addresses[:1] if self.direct else []
        self.addresses = list(dict.fromkeys([*seen, *addresses, *self.addresses]))[:MAX_ADDRESSES]
