"""Finds a way to each peer that matters, and keeps it open.

Pings hold a router's mapping open, tell a node its outside address, and carry the clock. When one goes
unanswered, every address of the peer and a relay are tried together. Two relayed peers keep trying each
other's addresses, which is what punches a hole through routers that allow it.
"""

import asyncio
from collections.abc import Hashable
from random import Random
from typing import Any

from crdt.codec import Invalid, array, integer
from crdt.entry import MAX_TIME
from node.clock import Clock
from node.net.address import Address, Contact, is_ipv6, is_public, pack_addresses, unpack_addresses
from node.net.link import Link, Message, Relayed, Route
from node.net.rpc import Rpc
from node.net.wire import SILENCE_S
from node.tasks import Tasks

PING_EVERY_S = 2.0
PINGS_AT_FULL_RATE = 10
"""With more links than this, each is pinged less often, so that the total stays level."""
MAX_PING_EVERY_S = 20.0  # Home routers forget a mapping after 30 s.
MOST_PINGS_SKIPPED = 4
"""In a row, on a steady link that carries other datagrams."""
NEWS_AFTER_S = 0.05  # A clock may step several times while its peers' answers come in.
FIRST_PUNCH_S = 0.25
MAX_PUNCH_EVERY_S = 15.0  # Each side's try must come while the other's hole is still open.
SEARCH_EAGERLY_S = 60.0
GIVE_UP_S = 300.0
UNKEPT_LIFE_S = 180.0
TRUST_ROUTE_S = 25.0


class Paths:
    def __init__(self, rpc: Rpc, clock: Clock, random: Random, tasks: Tasks) -> None:
        self._rpc = rpc
        self._wire = rpc.wire
        self._clock = clock
        self._random = random
        self._tasks = tasks
        self._loop = asyncio.get_running_loop()
        self._own = rpc.wire.own
        self._kept: dict[Link, set[Hashable]] = {}
        self._connecting: dict[bytes, asyncio.Task[Link | None]] = {}
        self._asking_again: set[Link] = set()
        self._has_news = False
        clock.on_news = self._tell_of_clock
        rpc.handlers[Message.PING] = self._on_ping
        self._wire.on_closed.append(self._forget)

    def keep(self, link: Link, reason: Hashable) -> None:
        if link not in self._kept:
            self._kept[link] = set()
            self._tasks.keep_running(self._maintain, link)
        self._kept[link].add(reason)

    def release(self, link: Link, reason: Hashable) -> None:
        self._kept.get(link, set()).discard(reason)

    def close_unused(self) -> None:
        since = self._loop.time() - UNKEPT_LIFE_S
        for link in [
            link for link in self._wire.links.values() if link.heard < since and link not in self._kept
        ]:
            self._wire.close_link(link)
        pinged = {link.agent for link in self._kept}
        for link in self._wire.links.values():
            if link.agent not in pinged and not self._wire.alive(
                link
            ):  # It may have gone, or been put right.
                self._clock.forget(link.agent)

    async def connect(self, contact: Contact, via: Link | None = None) -> Link | None:
        """A link to a contact, if need be through the peer that named it."""
        link = self._wire.links.get(contact.peer)
        if link and self._loop.time() - link.heard < TRUST_ROUTE_S:
            return link
        if (task := self._connecting.get(contact.peer)) is None:
            task = self._connecting[contact.peer] = self._tasks.spawn(self._connect(contact, via))
            task.add_done_callback(lambda _: self._connecting.pop(contact.peer))
        return await asyncio.shield(task)

    async def ping(
        self, link: Link, route: Route | None = None, tries: int = 1, *, news: bool = False
    ) -> bool:
        """Probing a named route also tells the peer where this node may be found.

        `news` asks the peer to read this node's clock again.
        """
        args = pack_addresses(link.meaningful(self._own.offered)) if route else b"", news
        reply = await self._rpc.exchange(link, Message.PING, args, tries, route)
        if reply is None:
            return False
        pong, round_trip, came_by = reply
        try:
            shared, machine, seen_from, doors = array(pong, "pong", 4)
            self._own.seen(link.peer, next(iter(unpack_addresses(seen_from)), None))
            link.doors = list(filter(is_public, unpack_addresses(doors)))[:2]
            shared = None if shared is None else integer(shared, "pong", 0, MAX_TIME)
            self._clock.notice_jump(self._loop.time())
            self._clock.sample(link.agent, shared, integer(machine, "pong", 0, MAX_TIME), round_trip * 1000)
        except Invalid:
            return False
        now = self._loop.time()
        working_directly = link.direct and now - link.route_proven < PING_EVERY_S / 2
        if not (isinstance(came_by, Relayed) and working_directly):
            link.route, link.route_proven = came_by, now
        return True

    async def _connect(self, contact: Contact, via: Link | None) -> Link | None:
        addresses = via.meaningful(contact.addresses) if via else contact.addresses
        routes: list[Route] = [*addresses]
        if via:
            relay = via.route.via if isinstance(via.route, Relayed) else via
            routes.append(Relayed(relay, contact.peer))
        link = await self._wire.dial(routes, contact.agent)
        if link:
            link.may_be_at(addresses)
        return link

    def _on_ping(self, link: Link, args: list[Any]) -> list[Any]:
        came_by = self._rpc.arrival
        assert came_by is not None
        seen_from = [] if isinstance(came_by, Relayed) else [came_by]
        addresses, news = array(args, "ping", 2)
        link.may_be_at(link.meaningful(unpack_addresses(addresses)))
        if news is True and link in self._kept and link not in self._asking_again:
            self._asking_again.add(link)
            self._tasks.spawn(self._ask_again(link))
        self._clock.notice_jump(self._loop.time())  # Or a jump of this machine's clock would be handed on.
        return [*self._clock.readings(), pack_addresses(seen_from), pack_addresses(self._own.doors)]

    def _tell_of_clock(self) -> None:
        """So that all step together. Nodes that step seconds apart settle different play meanwhile."""

        async def tell() -> None:
            await asyncio.sleep(NEWS_AFTER_S)
            self._has_news = False
            await asyncio.gather(*(self.ping(link, tries=3, news=True) for link in self._kept))

        if not self._has_news:
            self._has_news = True
            self._tasks.spawn(tell())

    async def _ask_again(self, link: Link) -> None:
        try:
            await self.ping(link, tries=3)
        finally:
            self._asking_again.discard(link)

    def _forget(self, link: Link) -> None:
        """What a peer said of the time and of this node's address holds only while it answers."""
        self._clock.forget(link.agent)
        self._own.seen(link.peer, None)

    def _ping_every(self) -> float:
        every = min(PING_EVERY_S * max(len(self._kept) / PINGS_AT_FULL_RATE, 1), MAX_PING_EVERY_S)
        self._wire.silence_s = SILENCE_S * every / PING_EVERY_S
        return every

    async def _maintain(self, link: Link) -> None:
        punch_every, punch_at = FIRST_PUNCH_S, 0.0
        told: list[Address] | None = None
        tried: set[Address] = set()
        while self._kept[link] and not link.closed:
            now = self._loop.time()
            if link.direct or not tried.issuperset(link.addresses):
                punch_every, punch_at = FIRST_PUNCH_S, 0.0
            if not link.direct and now >= punch_at:
                tried = set(link.addresses)
                await self._probe(link, [*link.addresses])
                punch_every = min(punch_every * 1.5, MAX_PUNCH_EVERY_S)
                punch_at = now + punch_every
            offered = self._own.offered
            if await self.ping(link, None if told == offered else link.route, tries=3):
                told = offered
                await self._learn_outside(link)
                every = self._ping_every() * self._random.uniform(0.8, 1.0)
                await asyncio.sleep(every if link.direct else min(every, punch_every))
                await self._wait_while_heard(link, every)
            else:
                self._own.seen(link.peer, None)
                await self._search(link)
                told, tried = None, set()
        del self._kept[link]
        self._forget(link)

    async def _wait_while_heard(self, link: Link, every: float) -> None:
        """Other datagrams show as well as a ping that a peer is there. The other links carry the clock."""
        skipped = min(len(self._kept) - 1, MOST_PINGS_SKIPPED)
        until = self._loop.time() + min(skipped * every, MAX_PING_EVERY_S - every)
        while link.steady and self._clock.agrees_with(link.agent):
            if (wait := min(link.heard + every, until) - self._loop.time()) < every / 4:
                return
            await asyncio.sleep(wait)

    async def _learn_outside(self, link: Link) -> None:
        """Keep one link on IPv4. Only that shows where peers without IPv6 can punch through to this node."""
        if not (isinstance(link.route, Relayed) or self._own.has_witness) and is_ipv6(link.route[0]):
            await self._probe(link, [door for door in link.doors if not is_ipv6(door[0])])

    async def _search(self, link: Link) -> None:
        while self._kept[link] and not link.closed:
            started = self._loop.time()
            silent = started - link.heard
            if silent > GIVE_UP_S:
                self._wire.close_link(link)
                return
            routes: list[Route] = [*link.addresses, *(Relayed(via, link.peer) for via in self._relays(link))]
            if await self._probe(link, routes):
                return
            if silent > self._wire.silence_s:
                self._clock.forget(link.agent)
                if self._random.random() < 0.25:  # The peer may have forgotten the session, or restarted.
                    self._tasks.spawn(self._redial(link, routes))
            pause = self._ping_every() * (0.2 if silent < SEARCH_EAGERLY_S else 2)
            await asyncio.sleep(started + pause - self._loop.time())

    def _relays(self, link: Link) -> list[Link]:
        """A few to try. One that anyone can call is likeliest to reach the peer; another adds variety."""
        others = [o for o in self._kept if o is not link and o.direct and self._wire.alive(o)]
        kinds = [other for other in others if other.doors], [other for other in others if not other.doors]
        return [self._random.choice(kind) for kind in kinds if kind]

    async def _redial(self, link: Link, routes: list[Route]) -> None:
        if found := await self._wire.dial(routes, link.agent):
            await self.ping(found, found.route, tries=3)

    async def _probe(self, link: Link, routes: list[Route]) -> bool:
        return any(await asyncio.gather(*(self.ping(link, route) for route in routes)))
