"""The socket's protocol: turns datagrams into links and opened messages, and back."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from cachetools import FIFOCache

from crdt.codec import Invalid, blob, encode
from node.net.address import PEER_BYTES, Address, is_loopback
from node.net.link import MAX_DATAGRAM_BYTES, MAX_SESSIONS, Link, Message, Relayed, Route
from node.net.other_format import OtherFormat
from node.net.own_addresses import OwnAddresses
from node.net.seal import CREDENTIALS_BYTES, ID_BYTES, NONCE_BYTES, WIRE_FORMAT, Hello, Sealer, Session
from node.rate_limit import RateLimit

MAX_LINKS = 2048
MAX_KEPT_OUT = 256
MAX_UNPROVEN_SESSIONS = 1024
HELLOS_PER_SECOND = 2000
ANSWERS_PER_HELLO = 24
"""Enough for every try along every route. A recording of a hello is worth no more."""
MAX_DIALS = 1024
RELAYED_PER_SECOND = 10_000
"""For all peers together, and less than a link's allowance, so that a relay's own messages get through."""
RELAY_WORK = 4
DIAL_WAITS_S = (0.25, 0.35, 0.5)
ADMISSION_S = 1.5
"""How long a call waits for two nodes with different credentials to admit each other."""
SILENCE_S = 4.5
"""A peer unheard for this long, in a game of ordinary size, counts as gone."""


class Wire(asyncio.DatagramProtocol):
    def __init__(self, sealer: Sealer) -> None:
        self._sealer = sealer
        self._loop = asyncio.get_running_loop()
        self.peer = sealer.peer
        self.transport: asyncio.DatagramTransport | None = None
        self.own = OwnAddresses()
        self.loopback_only = False
        """A socket bound to loopback can reach nothing else, whatever peers suggest."""
        self.links: dict[bytes, Link] = {}
        """Those whose ends admit each other. The rest of the node sees no others."""
        self.kept_out: dict[bytes, Link] = {}
        self.credentials = bytes(CREDENTIALS_BYTES)
        self.admits: Callable[[Link], bool] = lambda link: True
        self.is_removed: Callable[[bytes], bool] = lambda agent: False
        self.on_greeted: Callable[[Link], None] = lambda link: None
        """Called after each handshake."""
        self.on_kept_out: Callable[[Link], None] = lambda link: None
        """Called for each datagram on a link that is not usable."""
        self.silence_s = SILENCE_S
        self.traffic: Counter[str] = Counter()
        self.on_message: Callable[[Link, bytes, Route], None] = lambda link, message, route: None
        self.on_heard: list[Callable[[Link], None]] = []
        """Called for a new link, and for one that speaks after a silence."""
        self.on_closed: list[Callable[[Link], None]] = []
        self.other_format = OtherFormat()
        self._sessions: dict[bytes, tuple[Session, Link]] = {}
        self._unproven: FIFOCache[bytes, tuple[Session, Hello]] = FIFOCache(MAX_UNPROVEN_SESSIONS)
        self._dialling: dict[bytes, tuple[asyncio.Future[Link], bytes | None]] = {}
        self._answers: FIFOCache[bytes, list[bytes]] = FIFOCache(MAX_UNPROVEN_SESSIONS)
        self._approached: FIFOCache[str, None] = FIFOCache(MAX_LINKS)
        self._congested = False
        self._hellos = RateLimit(HELLOS_PER_SECOND, HELLOS_PER_SECOND)
        self._relaying = RateLimit(RELAYED_PER_SECOND, RELAYED_PER_SECOND)

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def error_received(self, error: Exception) -> None:
        # Windows reports a departed peer's closed port here. The socket is still good.
        self.traffic["socket errors"] += 1

    def pause_writing(self) -> None:
        # The line is slower than what is asked of it. The loop would queue datagrams without limit.
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False

    def alive(self, link: Link) -> bool:
        return not link.closed and self._loop.time() - link.heard < self.silence_s

    def alive_among(self, links: Iterable[Link]) -> list[Link]:
        since = self._loop.time() - self.silence_s
        return [link for link in links if link.heard > since and not link.closed]

    def send(self, link: Link, message: bytes, route: Route | None = None) -> None:
        if link.closed:
            return
        if route and route is not link.route:
            self._approach(route)
        route = route or link.route
        self._transmit(link.sessions[-1].seal(message, route != link.route), route)

    async def dial(self, routes: Iterable[Route], agent: bytes | None = None) -> Link | None:
        """Say hello along every route. Gives the first to answer, or only `agent` if that is named."""
        if len(self._dialling) >= MAX_DIALS or (agent and self.is_removed(agent)):
            return None
        session_id, routes = self._sealer.new_id(), list(routes)
        hello = self._sealer.seal_hello(
            Hello(WIRE_FORMAT, False, self.peer, session_id, credentials=self.credentials)
        )
        answered: asyncio.Future[Link] = self._loop.create_future()
        self._dialling[session_id] = answered, agent
        try:
            # Most peers answer directly, so a relay is troubled only from the second try.
            due = [route for route in routes if not isinstance(route, Relayed)] or routes
            for wait in DIAL_WAITS_S:
                for route in due:
                    self._approach(route)
                    self._transmit(hello, route)
                due = routes
                await asyncio.wait([answered], timeout=wait)
                if answered.done():
                    return await self._once_usable(answered.result())
            return None
        finally:
            del self._dialling[session_id]

    def find(self, peer: bytes) -> Link | None:
        return self.links.get(peer) or self.kept_out.get(peer)

    def every_link(self) -> list[Link]:
        return [*self.links.values(), *self.kept_out.values()]

    def review(self, link: Link) -> Link:
        """Decide anew on a link. One that may no longer be used is closed, and its successor returned."""
        if link.closed:
            return link
        link.admitted = self.admits(link)
        if link.usable and link.peer not in self.links:
            self.kept_out.pop(link.peer, None)
            self._put_to_use(link)
        elif not link.usable and link.peer not in self.kept_out:
            if link.peer in self.links:
                self.close_link(link)
                link = link.successor()
                self._sessions |= {session.id: (session, link) for session in link.sessions}
            if len(self.kept_out) >= MAX_KEPT_OUT:
                self.close_link(min(self.kept_out.values(), key=lambda other: (other.admitted, other.heard)))
            self.kept_out[link.peer] = link
        return link

    def close_link(self, link: Link) -> None:
        if not link.closed:
            link.closed = True
            for session in link.sessions:
                del self._sessions[session.id]
            self.kept_out.pop(link.peer, None)
            if self.links.pop(link.peer, None):
                for callback in self.on_closed:
                    callback(link)

    def datagram_received(self, data: bytes, address: Address) -> None:
        self.traffic["bytes in"] += len(data)
        if len(data) <= MAX_DATAGRAM_BYTES:
            self._receive(data, address)

    def relay(self, source: Link, args: list[Any]) -> None:
        """Pass a datagram, sealed for another peer, one hop on."""
        peer, datagram = _relay_args(args)
        if (target := self.links.get(peer)) and target.direct and source.direct:
            now = self._loop.time()
            if source.work.take(now, RELAY_WORK) and self._relaying.take(now):
                self.traffic["relayed"] += 1
                self.send(target, encode([Message.RELAYED, 0, source.peer, datagram]))
            else:
                self.traffic["over the rate limit"] += 1

    def relayed(self, via: Link, args: list[Any]) -> None:
        peer, datagram = _relay_args(args)
        if via.direct:
            self._receive(datagram, Relayed(via, peer))

    async def _once_usable(self, link: Link) -> Link | None:
        until = self._loop.time() + ADMISSION_S
        while not (link.usable or link.closed or self.is_removed(link.agent)) and self._loop.time() < until:
            await asyncio.sleep(0.02)
        return link if link.usable else None

    def _approach(self, route: Route) -> None:
        """Sending opens a way back through the router, so a call from there proves nothing."""
        if not isinstance(route, Relayed):
            self._approached[route[0]] = None

    def _transmit(self, datagram: bytes, route: Route) -> None:
        if isinstance(route, Relayed):
            if route.via.direct and not route.via.closed:
                self.send(route.via, encode([Message.RELAY, 0, route.peer, datagram]))
        elif self._congested:
            self.traffic["dropped on a full line"] += 1
        elif self.transport and (not self.loopback_only or is_loopback(route)):
            self.traffic["bytes out"] += len(datagram)
            self.transport.sendto(datagram, route)

    def _receive(self, datagram: bytes, route: Route) -> None:
        session_id = datagram[:ID_BYTES]
        if known := self._sessions.get(session_id):
            session, link = known
            message = session.open(datagram)
        elif unproven := self._unproven.get(session_id):
            session, hello = unproven
            if (message := session.open(datagram)) is not None:
                del self._unproven[session_id]
                if not isinstance(route, Relayed) and route[0] not in self._approached:
                    self.own.called_from(route)
                link = self._establish(hello, session, route)
        else:
            self._greet(datagram, route)
            return
        if message is None:
            self.traffic["forged or replayed"] += 1
            return
        link.loss = session.loss
        # Only the newest datagram shows a move. An older one may be a recording of one that was lost.
        if route != link.route and not isinstance(route, Relayed) and not session.is_newest(datagram):
            route = route if route in link.addresses and not link.direct else link.route
        if self._heard(link, route):
            self.on_message(link, message, route)

    def _heard(self, link: Link, route: Route) -> bool:
        now = self._loop.time()
        revived, link.heard = now - link.heard >= self.silence_s, now
        # A peer that moves is followed at once. A proven route gives way to another kind only by a ping.
        if route != link.route and (
            (link.direct and not isinstance(route, Relayed)) or now - link.route_proven > self.silence_s
        ):
            link.route = route
        if not isinstance(route, Relayed):
            link.seen_at(route)
        if not link.usable:
            self.on_kept_out(link)
        elif revived:
            self._announce(link)
        if link.work.take(now):
            return True
        self.traffic["over the rate limit"] += 1
        return False

    def _greet(self, datagram: bytes, route: Route) -> None:
        hello = self._sealer.open_hello(datagram)
        if hello is None:
            self.traffic["unreadable"] += 1
        elif hello.format != WIRE_FORMAT:
            self.other_format.heard(hello.format)
            if not hello.is_answer:
                self._answer(datagram, route, lambda: Hello(WIRE_FORMAT, True))
        elif hello.is_answer:
            self._answered(hello, route)
        elif hello.peer != self.peer:
            self._answer(datagram, route, lambda: self._accept(hello))

    def _answer(self, datagram: bytes, route: Route, make: Callable[[], Hello | None]) -> None:
        """Copies of one hello share one answer, so a flood of them keeps nobody else out."""
        nonce = datagram[:NONCE_BYTES]
        if nonce not in self._answers and self._hellos.take(self._loop.time()) and (answer := make()):
            self._answers[nonce] = [self._sealer.seal_hello(answer)] * ANSWERS_PER_HELLO
        if left := self._answers.get(nonce):
            self._transmit(left.pop(), route)
        else:
            self.traffic["unanswered hellos"] += 1

    def _accept(self, hello: Hello) -> Hello | None:
        session_id = self._sealer.new_id()
        if (session := self._sealer.session(session_id, hello)) is None:
            return None
        self._unproven[session_id] = (session, hello)
        return Hello(WIRE_FORMAT, True, self.peer, session_id, hello.session, session.proof, self.credentials)

    def _answered(self, hello: Hello, route: Route) -> None:
        answered, agent = self._dialling.get(hello.answers, (None, None))
        if answered and not answered.done() and (agent is None or hello.peer.startswith(agent)):
            session = self._sealer.session(hello.answers, hello)
            if session and session.accepts(hello.proof):
                link = self._establish(hello, session, route)
                self._heard(link, route)
                answered.set_result(link)

    def _establish(self, hello: Hello, session: Session, route: Route) -> Link:
        if link := self.find(hello.peer):
            link.sessions.append(session)
            if len(link.sessions) > MAX_SESSIONS:
                del self._sessions[link.sessions.pop(0).id]
        else:
            link = Link(hello.peer, session, route, self._loop.time())
            link.credentials = hello.credentials
            if not isinstance(route, Relayed):
                link.seen_at(route)
        self._sessions[session.id] = session, link
        self.on_greeted(link := self.review(link))
        return link

    def _put_to_use(self, link: Link) -> None:
        # One socket serves one node, so whoever was at this address has restarted or gone.
        for stale in [other for other in self.links.values() if other.route == link.route]:
            self.close_link(stale)
        if len(self.links) >= MAX_LINKS:
            # Keys are free, so a crowd of new ones must not push out those who are playing.
            quietest = min(self.links.values(), key=lambda other: other.heard)
            self.close_link(next(reversed(self.links.values())) if self.alive(quietest) else quietest)
        self.links[link.peer] = link
        self._announce(link)

    def _announce(self, link: Link) -> None:
        for callback in self.on_heard:
            callback(link)


def _relay_args(args: list[Any]) -> tuple[bytes, bytes]:
    if len(args) != 2 or type(args[1]) is not bytes:
        raise Invalid("bad relay")
    return blob(args[0], "relay", PEER_BYTES), args[1]
