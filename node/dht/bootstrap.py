"""Gets a node into its network and back in after any outage, from an invite and remembered peers."""

import asyncio
import logging
from collections.abc import Iterable

from cachetools import FIFOCache

from node.dht.routing import Dht
from node.net.address import Address, callable_at, is_literal, spelled
from node.net.link import Link
from node.net.paths import Paths
from node.net.wire import Wire
from node.tasks import Tasks, wait_for_event
from node.world import World

log = logging.getLogger(__name__)

MAX_REMEMBERED = 24
KNOCK_AGAIN_S = 30.0
"""Even with peers: a long partition ends when somebody knocks on the other side."""
REFRESH_S = 90.0
FAR_REFRESH_S = 900.0
LIFELINES = 2
ASK_THE_DOCTOR = "`panoptipong doctor INVITE` can say why."


class Bootstrap:
    def __init__(self, wire: Wire, paths: Paths, dht: Dht, world: World, tasks: Tasks) -> None:
        self._wire = wire
        self._paths = paths
        self._dht = dht
        self._world = world
        self._tasks = tasks
        self._loop = asyncio.get_running_loop()
        self._given: dict[Address, None] = {}
        self.remembered: list[Address] = []
        self.tried = asyncio.Event()
        """Set once a peer has answered, or all have had their first chance."""
        self.unanswered = False
        """Whether there is anyone to call, and nobody answers."""
        self._changed = asyncio.Event()
        self._lifelines: list[Link] = []
        self._knocking: set[Address] = set()
        self._named: FIFOCache[Address, Link] = FIFOCache(MAX_REMEMBERED)
        wire.on_heard.append(self._on_heard)
        wire.own.on_moved.append(self._changed.set)

    def add(self, addresses: Iterable[Address]) -> None:
        """Addresses or host names to call. Those of remembered peers never crowd them out."""
        self._given = dict.fromkeys([*addresses, *self._given][:MAX_REMEMBERED])
        self._changed.set()

    def knock_again(self) -> None:
        self.tried.clear()
        self._changed.set()

    @property
    def given(self) -> list[Address]:
        return list(self._given)

    @property
    def names(self) -> list[Address]:
        """The host names that lead to a peer now. In an invite they outlast its address."""
        return [name for name, link in self._named.items() if self._wire.alive(link)]

    def peers(self) -> list[Link]:
        return self._wire.alive_among(self._wire.links.values())

    async def run(self) -> None:
        knocked = refreshed = far_refreshed = -FAR_REFRESH_S + self._loop.time() - 1
        alone_since = self._loop.time()
        while True:
            now, asked = self._loop.time(), self._changed.is_set()
            self._changed.clear()
            if asked or not self.peers() or now - knocked > KNOCK_AGAIN_S:
                knocked = now
                due = [address for address in self._uncalled() if address not in self._knocking]
                self._knocking.update(due)
                knocks = [self._tasks.spawn(self._knock(address)) for address in due]
                if knocks and not self.peers():
                    await self._first_answer(knocks)
            self.tried.set()
            if peers := self.peers():
                self._hold_on(peers)
                if self.unanswered:
                    log.info("A peer answered.")
                if self.unanswered or now - refreshed > REFRESH_S:
                    far = now - far_refreshed > FAR_REFRESH_S
                    refreshed, far_refreshed = now, now if far else far_refreshed
                    self._tasks.spawn(self._dht.refresh(far_buckets=far))
                self.unanswered, alone_since = False, now
            elif not self.unanswered and (uncalled := self._uncalled()):
                self.unanswered = True
                where = ", ".join(map(spelled, uncalled[:3]))
                if not self._wire.other_format.advice:
                    log.warning(f"No answer from {where}; still trying. {ASK_THE_DOCTOR}")
            await wait_for_event(self._changed, 0.5 if self.unanswered and now - alone_since < 120 else 3.0)

    def _uncalled(self) -> list[Address]:
        since = self._loop.time() - KNOCK_AGAIN_S
        refusing = [link for link in self._wire.kept_out.values() if link.heard > since]
        reached = {link.route for link in self.peers() + refusing}.union(self._wire.own.local)
        return [
            address for address in dict.fromkeys([*self._given, *self.remembered]) if address not in reached
        ]

    async def _first_answer(self, knocks: list[asyncio.Task[None]]) -> None:
        pending = set(knocks)
        while pending and not self.peers():
            done, pending = await asyncio.wait(pending, timeout=1.5, return_when=asyncio.FIRST_COMPLETED)
            if not done:  # A name server is slow; its knock goes on by itself.
                return

    async def _knock(self, address: Address) -> None:
        host, port = address
        try:
            hosts = [host] if is_literal(host) else await self._world.resolve(host)
            routes = callable_at(hosts, port)
            link = next((link for link in self.peers() if link.route in routes), None)
            dialled = await self._wire.dial(routes) if routes and not link else None
        finally:
            self._knocking.discard(address)
        if (link := link or dialled) and not is_literal(host):
            self._named[address] = link
        if dialled:
            await self._paths.ping(dialled, dialled.route, tries=3)

    def _hold_on(self, peers: list[Link]) -> None:
        """Keep a few links warm even outside any game, so that others can reach this node through them."""
        for link in self._lifelines:
            if not self._wire.alive(link):
                self._paths.release(link, self)
        direct = sorted((link for link in peers if link.direct), key=lambda link: not link.doors)
        self._lifelines = list(dict.fromkeys([*filter(self._wire.alive, self._lifelines), *direct]))[
            :LIFELINES
        ]
        for link in self._lifelines:
            self._paths.keep(link, self)
        # Those that anyone can call come first: the others' routers will not let a restarted node in.
        present = [door for link in direct for door in link.doors]
        present += [link.addresses[0] for link in direct if link.addresses and not link.doors]
        if not set(present[:MAX_REMEMBERED]) <= set(self.remembered):
            self.remembered = list(dict.fromkeys(present + self.remembered))[:MAX_REMEMBERED]

    def _on_heard(self, _: Link) -> None:
        if not any(map(self._wire.alive, self._lifelines)):
            self._changed.set()
