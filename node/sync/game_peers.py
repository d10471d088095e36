"""A game's other nodes: finding them, pushing entries straight to them, and noticing what they lack."""

import asyncio
from collections import deque
from collections.abc import Callable
from statistics import median_high
from typing import Any

from crdt.codec import array, blob, integer
from crdt.entry import Entry
from node.dht.directory import JOINING, OUTSIDE, READY
from node.net.address import Contact
from node.net.link import SOME_LOSS, Link, Message
from node.storage.positions import END, TIME_SHIFT, horizon, position
from node.sync.lasting import LastingEntries
from node.sync.peer_services import PeerServices
from node.sync.repair import entry_message, read_spans
from node.tasks import Tasks, wait_for_event
from zomes.api.keys import game_key

MAX_PEERS = 512
WINDOW_MS = 15 * 60 * 1000
"""Players keep this much of the latest play in step. Older entries move by the DHT, or when needed."""
SPANS_MS = (WINDOW_MS, 32_000, 5000, 1200)
SPAN_STEPS_MS = (60_000, 16_000, 1000, 1000)
"""Each span's start moves in such steps, so that a store can remember the fingerprints of old play."""
AHEAD_MS = 2000
EAGER_SUMMARY_S = 0.25
"""While entries are moving, and some may have been missed."""
CALM_SUMMARY_S = 1.0
IDLE_SUMMARY_S = 2.0
BUSY_FOR_S = 6.0
ANNOUNCE_EVERY_S = 60.0
LONELY_ANNOUNCE_S = 10.0
LISTINGS = 4
ECHOES = ((0.015, SOME_LOSS), (0.03, 0.1), (0.045, 0.2))
"""How long after a push each copy follows, and the loss above which a link gets it."""
MAX_PULLS_PER_SPAN = (1, 2, 3, 3)


class GamePeers:
    def __init__(
        self,
        game: bytes,
        network: PeerServices,
        tasks: Tasks,
        old_heads: Callable[[int], tuple[int, list[bytes]]],
        reconnected: Callable[[], None],
    ) -> None:
        """`old_heads` sums the heads from before a time, and names this node's own among them.

        `reconnected` is for a first peer.
        """
        self._net, self._wire, self._tasks = network, network.rpc.wire, tasks
        self._game = game
        self._key = game_key(game)
        self._old_heads = old_heads
        self._reconnected = reconnected
        self._loop = asyncio.get_running_loop()
        self.parts: dict[Link, int] = {}
        """Each peer's part in the game."""
        self._by_agent: dict[bytes, list[Link]] = {}
        self._rota: deque[Link] = deque()
        self._pulling: list[set[Link]] = [set() for _ in SPANS_MS]
        self._pulling_early: set[Link] = set()
        self._pulling_heads = False
        self.lasting = LastingEntries(game, network, tasks)
        self.on_met: Callable[[bytes], None] = lambda agent: None
        self._stirred = asyncio.Event()
        self._eager_until = self._explored = 0.0
        self.agreed: dict[Link, bool] = {}
        """Whether each peer's last summary matched, apart from its newest moments."""
        self.calm = False
        """Whether every entry has lately been arriving, as far as this node can tell."""
        self.delay_ms = 0.0
        """How long a push typically takes to arrive."""
        self._wire.on_heard.append(self.heard)
        self._wire.on_closed.append(self.lost)

    def close(self) -> None:
        self._wire.on_heard.remove(self.heard)
        self._wire.on_closed.remove(self.lost)
        for link in list(self.parts):
            self.lost(link)

    def alive(self) -> list[Link]:
        return self._wire.alive_among(self.parts)

    def online(self, agent: bytes) -> bool:
        return any(map(self._wire.alive, self._by_agent.get(agent, ())))

    def met(self, link: Link, part: int) -> None:
        if part == OUTSIDE:
            return self.lost(link)
        if link.closed or (link not in self.parts and len(self.parts) >= MAX_PEERS):
            return
        if link not in self.parts:
            self.parts[link] = part
            self._by_agent.setdefault(link.agent, []).append(link)
            self._net.paths.keep(link, self)
            self.on_met(link.agent)
            self.heard(link)
        self.parts[link] = part

    def heard(self, link: Link) -> None:
        """A peer is new, or back after a silence."""
        if link in self.parts:
            self._rota.appendleft(link)
            self._stirred.set()
            self._be_eager()
            if self.parts[link] != READY:
                return  # A newcomer has nothing to catch up from, so play goes on.
            if not any(other is not link and self.parts[other] == READY for other in self.alive()):
                self._reconnected()
            elif link in self.agreed:
                self._pull_heads(link)

    def lost(self, link: Link) -> None:
        if self.parts.pop(link, None) is not None:
            self._net.paths.release(link, self)
            self.agreed.pop(link, None)
            self._by_agent[link.agent].remove(link)
            if not self._by_agent[link.agent]:
                del self._by_agent[link.agent]

    def stored(self, entry: Entry) -> None:
        self.lasting.stored(entry)
        self._stirred.set()

    def _be_eager(self) -> None:
        self.calm, self._eager_until = False, self._loop.time() + BUSY_FOR_S

    def push(self, entry: Entry) -> None:
        """Send an entry to every peer, and again on lossy links, while it can still arrive in time."""
        since = self._loop.time() - 3 * self._wire.silence_s
        message = entry_message([entry.raw])
        links = [link for link in self.parts if link.heard > since]
        self._send(links, message)
        for delay_s, loss in ECHOES:
            if not (links := [link for link in links if link.loss > loss]):
                break
            self._loop.call_later(delay_s, self._send, links, message)

    def _send(self, links: list[Link], message: bytes) -> None:
        for link in links:
            self._wire.send(link, message)

    async def explore(self, links: list[Link]) -> None:
        """Tell some peers of this node, ask a few who else is in the game, and link up with all of those."""
        self._explored = self._loop.time()
        links = self._net.random.sample(links, len(links))
        await asyncio.gather(*(self._explore(link, n < LISTINGS) for n, link in enumerate(links)))

    async def announce(self) -> None:
        await self.explore(await self._net.dht.holders(self._game))

    async def _explore(self, link: Link, with_contacts: bool) -> None:
        if listing := await self._net.directory.ask(link, self._game, with_contacts=with_contacts):
            known = {peer.peer for peer in self.parts} | {self._wire.peer}
            await asyncio.gather(*(self._greet(c, link) for c in listing.contacts if c.peer not in known))

    async def _greet(self, contact: Contact, via: Link) -> None:
        link = await self._net.paths.connect(contact, via)
        if link and link not in self.parts:
            await self._net.directory.ask(link, self._game, with_contacts=False)

    async def keep_announcing(self) -> None:
        await self._net.bootstrap.tried.wait()
        announced = self._loop.time() - ANNOUNCE_EVERY_S
        while True:
            await asyncio.sleep(LONELY_ANNOUNCE_S / 5)
            if self._loop.time() - announced >= (ANNOUNCE_EVERY_S if self.alive() else LONELY_ANNOUNCE_S):
                announced = self._loop.time()
                await self.announce()

    async def keep_summarising(self) -> None:
        busy_until = 0.0
        while True:
            now = self._loop.time()
            if self._stirred.is_set():
                self._stirred.clear()
                busy_until = now + BUSY_FOR_S
            if now < busy_until:
                await self._wait_for_next_summary()
            else:
                await wait_for_event(self._stirred, IDLE_SUMMARY_S)
            if alive := self.alive():
                self.delay_ms = median_high([link.round_trip for link in alive]) * 500
                if not self._rota or len(self._rota) > 2 * len(self.parts):
                    self._rota = deque(self._net.random.sample(alive, len(alive)))
                self._summarise(self._rota.popleft(), answering=False)

    async def _wait_for_next_summary(self) -> None:
        for _ in range(round(CALM_SUMMARY_S / EAGER_SUMMARY_S)):
            await asyncio.sleep(EAGER_SUMMARY_S)
            sound = [link for link in self.alive() if link.loss <= SOME_LOSS]
            self.calm = len(sound) == len(self.parts) and self._loop.time() >= self._eager_until
            if not self.calm:
                return

    def _summarise(self, link: Link, answering: bool) -> None:
        net = self._net
        newest = net.store.links(self._key, 0, position(net.clock.now() - int(self.delay_ms) - 20), 1)
        top = (newest[0][0] >> TIME_SHIFT) + 1 if newest else 0
        starts = [(top - span) // step * step for span, step in zip(SPANS_MS, SPAN_STEPS_MS, strict=True)]
        bounds = [*map(position, starts), position(top)]
        fingerprints = net.repair.fingerprints(self._key, bounds)
        # Entries from a clock that ran fast, and has been put right, lie beyond those spans.
        later = [position(net.clock.now() + AHEAD_MS), END]
        early = [later, net.repair.fingerprints(self._key, later)]
        args = (
            bounds,
            fingerprints,
            early,
            *self._old_heads(bounds[0] >> TIME_SHIFT),
            self.lasting.sums(),
            len(self.alive()),
            net.directory.part(self._game),
            answering,
        )
        net.rpc.tell(link, Message.SUMMARY, self._game, *args)

    def on_summary(self, link: Link, args: list[Any]) -> None:
        bounds, fingerprints, early, old_heads, seats, lasting, peers, part, answering = array(
            args, "summary", 9
        )
        spans = read_spans(array(bounds, "summary", len(SPANS_MS) + 1), fingerprints)
        self.met(link, integer(part, "summary", JOINING, READY))
        if link not in self.parts:
            return
        net, they_lack, agreed = self._net, False, True
        for (low, high, theirs), pulling, most in zip(spans, self._pulling, MAX_PULLS_PER_SPAN, strict=True):
            ours, is_newest = net.store.fingerprint(self._key, low, high), high == bounds[-1]
            if ours == theirs:
                continue
            self._be_eager()
            agreed &= is_newest
            they_lack |= ours.entries >= theirs.entries
            if ours.entries > theirs.entries and not is_newest and net.repair.feeding(link):
                continue  # What it has of its own is far cheaper to find once it has caught up.
            # In the newest moments a peer that has less is most likely just a push behind.
            if theirs.entries > (ours.entries - 1 if is_newest else 0):
                self._pull(link, low, high, pulling, most)
        # Its spans end at its own newest entry, so they match even if nothing has reached it since.
        behind = net.store.links(self._key, bounds[-1], position(net.clock.now() - SPANS_MS[-1]), 1)
        self.agreed[link] = agreed and not behind
        if behind:
            self._be_eager()
        low, high, theirs = read_spans(*array(early, "summary", 2))[0]
        if theirs.entries and theirs != net.store.fingerprint(self._key, low, high):
            self._pull(link, low, high, self._pulling_early, 1)
        if old_heads != self._old_heads(bounds[0] >> TIME_SHIFT)[0]:
            self._pull_heads(link)
        if not all(map(net.store.has, ids := [blob(one, "id") for one in array(seats, "summary", 0, 2)])):
            self._tasks.spawn(net.repair.get(link, ids))
        if net.directory.part(self._game) == READY:  # A newcomer gets into play first.
            self.lasting.compare(link, lasting)
        if answering is False and (they_lack or behind):
            self._summarise(link, answering=True)
        if (
            integer(peers, "summary") > len(self.alive())
            and self._loop.time() - self._explored > LONELY_ANNOUNCE_S / 5
        ):
            self._explored = self._loop.time()
            self._tasks.spawn(self.explore([link]))

    def _pull(self, link: Link, low: int, high: int, pulling: set[Link], most: int) -> None:
        if len(pulling) < most and link not in pulling:
            pulling.add(link)
            pull = self._tasks.spawn(self._net.repair.pull(link, self._key, low, high))
            pull.add_done_callback(lambda _: pulling.discard(link))

    def _pull_heads(self, link: Link) -> None:
        if not self._pulling_heads:
            self._pulling_heads, before = True, horizon(self._net.clock.now())
            pull = self._tasks.spawn(self._net.repair.pull_heads(link, self._game, before))
            pull.add_done_callback(lambda _: setattr(self, "_pulling_heads", False))
