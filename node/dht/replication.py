"""Keeps each anchor's entries on the nodes nearest to it, and reads them from there.

Nothing is ever overwritten. A node offers a fingerprint, and a holder that differs pulls the difference.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

from crdt.codec import array, integer
from crdt.entry import KEY_BYTES, Anchor, Entry
from node.dht.routing import Dht
from node.net.link import Link, Message
from node.net.rpc import Rpc
from node.storage.positions import END, position
from node.storage.quota import HELD_EXPIRY_MS
from node.storage.store import Store
from node.sync.repair import Repair, entry_message, read_spans
from node.tasks import Tasks
from zomes.api.keys import anchor_key
from zomes.api.network import NETWORK

PUBLISH_AFTER_S = 0.7
SLOW_LOOKUP_S = 0.6
PUBLISH_TRIES = 5
REPUBLISH_EVERY_S = 600.0
HAND_OVER_AFTER_S = 2.0  # A newcomer catches up with the present first.
ANCHORS_PER_SECOND = 10
HAND_OVER_WAITS = 100
MAX_HAND_OVERS = 32
MAX_PULLS = 8
TOLD_AT_ONCE = 2


class Replication:
    def __init__(
        self,
        rpc: Rpc,
        dht: Dht,
        repair: Repair,
        store: Store,
        tasks: Tasks,
        now: Callable[[], int],
        plays: Callable[[Link, bytes], bool],
    ) -> None:
        """`plays` says whether a peer is in a game with this node, and so gets its entries anyway."""
        self._rpc = rpc
        self._dht = dht
        self._repair = repair
        self._store = store
        self._tasks = tasks
        self._now = now
        self._plays = plays
        self._unpublished: dict[Anchor, int] = {}
        self._pulling: set[int] = set()
        self._handing_over: set[Link] = set()
        rpc.handlers[Message.OFFER] = self._on_offer
        dht.on_new = self._on_new_peer

    def publish(self, entry: Entry) -> None:
        """Runs behind play, in batches."""
        if entry.anchor.game == NETWORK:
            self._tasks.spawn(self._deliver(entry))
            return
        since = self._unpublished.get(entry.anchor)
        self._unpublished[entry.anchor] = entry.time if since is None else min(since, entry.time)
        if since is None:
            self._tasks.spawn(self._publish_later(entry.anchor))

    async def read(self, anchor: Anchor, key: int, low: int = 0, newest: int = -1) -> bool:
        """Merge in what the anchor's holders have under a key. True if any of them gave all it has."""
        holders = await self._dht.holders(anchor.id)
        # One goes first, so that the others have little left to send.
        pulled = [await self._repair.pull(link, key, low, END, newest) for link in holders[:1]]
        pulled += await asyncio.gather(
            *(self._repair.pull(link, key, low, END, newest) for link in holders[1:])
        )
        return any(pulled)

    async def republish_forever(self) -> None:
        while True:
            await asyncio.sleep(REPUBLISH_EVERY_S)
            async for anchor in self._current_anchors():
                await self._publish(anchor, 0)
                await asyncio.sleep(1 / ANCHORS_PER_SECOND)

    async def _deliver(self, entry: Entry) -> None:
        """Every node signs under the same anchor, so whole spans would differ at each offer."""

        async def deliver(link: Link) -> None:
            self._rpc.wire.send(link, entry_message([entry.raw]))
            await self._offer(link, entry.anchor, position(entry.time), position(entry.time + 1))

        for link in self._dht.nearest_known(entry.anchor.id)[:TOLD_AT_ONCE]:
            self._rpc.wire.send(link, entry_message([entry.raw]))  # This node may be gone in a moment.
        await asyncio.gather(*map(deliver, await self._dht.holders(entry.anchor.id)))

    async def _publish_later(self, anchor: Anchor) -> None:
        await asyncio.sleep(PUBLISH_AFTER_S)
        await self._publish(anchor, position(self._unpublished.pop(anchor)))

    async def _publish(self, anchor: Anchor, low: int) -> None:
        lookup = self._tasks.spawn(self._dht.holders(anchor.id))
        await asyncio.wait([lookup], timeout=SLOW_LOOKUP_S)
        if not lookup.done():  # Dead peers are holding it up, and this node may be the next to go.
            self._tasks.spawn(self._offer_to(self._dht.nearest_known(anchor.id), anchor, low))
        await self._offer_to(await lookup, anchor, low)

    async def _offer_to(self, links: list[Link], anchor: Anchor, low: int) -> None:
        others = (link for link in links if not self._plays(link, anchor.game))
        await asyncio.gather(*(self._offer(link, anchor, low) for link in others))

    async def _offer(self, link: Link, anchor: Anchor, low: int, high: int = END) -> bool:
        """False if the holder does not answer."""
        key = anchor_key(anchor)
        for attempt in range(PUBLISH_TRIES):
            args = key, [low, high], self._repair.fingerprints(key, [low, high])
            taken = await self._rpc.ask(link, lambda taken: taken is True, Message.OFFER, *args)
            if taken is None:
                self._dht.failed(link.peer)
                return False
            if taken:
                break
            await asyncio.sleep(0.25 * 2**attempt)
        return True

    def _on_offer(self, link: Link, args: list[Any]) -> bool:
        """False asks the peer to offer again later."""
        key, bounds, fingerprints = array(args, "offer", 3)
        low, high, theirs = read_spans(bounds, fingerprints)[0]
        if self._store.fingerprint(integer(key, "key"), low, high) == theirs:
            return True
        if key in self._pulling or len(self._pulling) >= MAX_PULLS:
            return False
        self._pulling.add(key)
        self._tasks.spawn(self._accept(link, key, low, high))
        return True

    async def _accept(self, link: Link, key: int, low: int, high: int) -> None:
        try:
            if not await self._repair.pull(link, key, low, high):
                await self._repair.pull(link, key, low, high)
        finally:
            self._pulling.discard(key)

    def _on_new_peer(self, link: Link) -> None:
        if (
            link not in self._handing_over
            and len(self._handing_over) < MAX_HAND_OVERS
            and self._store.anchors(limit=1)
        ):
            self._handing_over.add(link)
            self._tasks.spawn(self._hand_over(link)).add_done_callback(
                lambda _: self._handing_over.remove(link)
            )

    async def _hand_over(self, link: Link) -> None:
        await asyncio.sleep(HAND_OVER_AFTER_S)
        async for anchor in self._current_anchors():
            if self._dht.is_holder(link.agent, anchor.id):
                for _ in range(HAND_OVER_WAITS):  # Two pulls at once would fetch many entries twice.
                    if not self._repair.feeding(link):
                        break
                    await asyncio.sleep(1 / ANCHORS_PER_SECOND)
                if not await self._offer(link, anchor, 0):
                    return
                await asyncio.sleep(1 / ANCHORS_PER_SECOND)

    async def _current_anchors(self) -> AsyncIterator[Anchor]:
        """Newest first, leaving out those that their holders would let expire."""
        before = END
        while page := self._store.anchors(before, 32):
            before = page[-1][0]
            for _, anchor in page:
                if anchor.game == NETWORK:  # It never expires, and every node has a little of it.
                    if self._dht.is_holder(self._rpc.wire.peer[:KEY_BYTES], anchor.id):
                        yield anchor
                elif (
                    self._store.first(anchor_key(anchor), position(self._now() - HELD_EXPIRY_MS)) is not None
                ):
                    yield anchor
            await asyncio.sleep(0.01)
