"""Kademlia: the `kademlia` package's routing table and crawl, over sealed links."""

import asyncio
from collections import deque
from collections.abc import Callable
from random import Random
from typing import Any

from cachetools import FIFOCache
from kademlia.crawling import NodeSpiderCrawl
from kademlia.node import Node
from kademlia.routing import RoutingTable

from crdt.codec import HASH_BYTES, array, blob, digest
from node.net.address import Contact
from node.net.link import Link, Message
from node.net.paths import Paths
from node.net.rpc import Rpc
from node.tasks import Tasks

K = 16
"""Holders of each anchor. When half the nodes vanish, 1 anchor in 65,000 loses them all."""
ALPHA = 3
SLOW_S = 0.3  # After this long a silent peer stops holding up the crawl.
MAX_ASKED = 256
SHUN_S = 20.0
HOLDERS_LIFE_S = 60.0
ID_SPACE = 2 ** (8 * HASH_BYTES)


def node_id(agent: bytes) -> bytes:
    return digest(agent)


class Peer(Node):  # type: ignore[misc]
    def __init__(
        self, contact: Contact, link: Link | None = None, via: Link | None = None, hops: int = 1
    ) -> None:
        super().__init__(node_id(contact.agent))
        self.contact = contact
        self.link = link
        self.via = via
        self.hops = hops


class LinkedRoutingTable(RoutingTable):  # type: ignore[misc]
    def peers(self) -> list[Peer]:
        return [peer for bucket in self.buckets for peer in bucket.nodes.values()]

    def find_neighbors(self, node: Node, k: int | None = None, exclude: Node | None = None) -> list[Peer]:
        # The package stops at the first k that it meets, which are seldom the nearest.
        return sorted(self.peers(), key=node.distance_to)[: k or self.ksize]


class Crawl(NodeSpiderCrawl):  # type: ignore[misc]
    """Goes on as each answer comes, where the package waits for the slowest peer of every round."""

    async def _find(self, ask: Callable[[Peer, Node], "asyncio.Task[list[Peer] | None]"]) -> list[Peer]:
        asking: dict[asyncio.Task[list[Peer] | None], Peer] = {}
        width = ALPHA
        while len(self.nearest.contacted) < MAX_ASKED:
            for peer in self.nearest.get_uncontacted()[: max(width - len(asking), 0)]:
                self.nearest.mark_contacted(peer)
                asking[ask(peer, self.node)] = peer
            nearest = self.nearest.get_ids()
            if self.nearest.have_contacted_all() and not any(peer.id in nearest for peer in asking.values()):
                break
            await asyncio.wait(asking, timeout=SLOW_S, return_when=asyncio.FIRST_COMPLETED)
            for task in [task for task in asking if task.done()]:
                peer, found = asking.pop(task), task.result()
                if found is None:
                    self.nearest.remove([peer.id])
                else:
                    self.nearest.push([p for p in found if p.id not in self.nearest.contacted])
            if self.nearest.get_ids() == nearest:
                width = self.ksize
        return [peer for peer in self.nearest if peer.link and peer.id in self.nearest.contacted]


class Dht:
    def __init__(self, rpc: Rpc, paths: Paths, agent: bytes, random: Random, tasks: Tasks) -> None:
        self._rpc = rpc
        self._paths = paths
        self._random = random
        self._tasks = tasks
        self._loop = asyncio.get_running_loop()
        self.own = Node(node_id(agent))
        self.router = LinkedRoutingTable(self, K, self.own)
        self.on_new: Callable[[Link], None] = lambda link: None
        self.hops: deque[int] = deque(maxlen=100)
        """How many steps the latest lookups took."""
        self._failed: FIFOCache[bytes, float] = FIFOCache(1024)
        self._checked: FIFOCache[bytes, float] = FIFOCache(256)
        self._lookups: FIFOCache[bytes, tuple[float, asyncio.Task[list[Link]]]] = FIFOCache(256)
        self._whole_network_until = 0.0
        rpc.handlers[Message.FIND_NODE] = self._on_find_node
        rpc.wire.on_heard.append(self._welcome)

    async def holders(self, key: bytes) -> list[Link]:
        """The nodes nearest to a key, other than this one."""
        now = self._loop.time()
        if now < self._whole_network_until and len(peers := self.router.peers()) < K:
            # Everyone holds everything, and a newcomer introduces itself to all as it joins.
            links = [peer.link for peer in peers if peer.link and not peer.link.closed]
            if len(links) == len(peers):
                return links
        started, lookup = self._lookups.get(key, (0.0, None))
        if lookup is None or now - started > HOLDERS_LIFE_S or (lookup.done() and not lookup.result()):
            _, lookup = self._lookups[key] = now, self._tasks.spawn(self.lookup(key))
        return [
            link for link in await asyncio.shield(lookup) if not link.closed and not self._shunned(link.peer)
        ]

    async def lookup(self, key: bytes) -> list[Link]:
        target = Node(key)
        start = [Peer(p.contact, p.link) for p in self.router.find_neighbors(target, 2 * K)]
        found: list[Peer] = await Crawl(self, target, start, K, ALPHA).find()
        if found:
            self.hops.append(max(peer.hops for peer in found))
            if len(found) < K:
                self._whole_network_until = self._loop.time() + 2 * HOLDERS_LIFE_S
        return [peer.link for peer in found if peer.link]

    async def refresh(self, *, far_buckets: bool) -> None:
        """Meet this node's neighbours and, in a network too large for that to be everyone, some others."""
        self._lookups.clear()
        await self.lookup(self.own.id)
        if far_buckets and len(self.router.buckets) > 1:
            for bucket in list(self.router.buckets):
                if len(bucket) < K // 2:
                    low, high = bucket.range
                    await self.lookup(self._random.randint(low, min(high, ID_SPACE - 1)).to_bytes(HASH_BYTES))

    def nearest_known(self, key: bytes) -> list[Link]:
        """The best guess at a key's holders without asking anyone."""
        return [p.link for p in self.router.find_neighbors(Node(key)) if p.link and not p.link.closed]

    def is_holder(self, agent: bytes, key: bytes) -> bool:
        """Whether, of the nodes that this one knows, a node is among the nearest to a key."""
        target = Node(key)
        distance = target.distance_to(Node(node_id(agent)))
        return sum(target.distance_to(peer) < distance for peer in self.router.peers()) < K

    def failed(self, contact_peer: bytes) -> None:
        """Drop a peer that did not answer, and for a while do not take others' word for it."""
        self._failed[contact_peer] = self._loop.time()
        gone = Peer(Contact(contact_peer, ()))
        known = self.router.buckets[self.router.get_bucket_for(gone)][gone.id]
        if known and known.contact.peer == contact_peer:
            self.router.remove_contact(known)

    def call_find_node(self, peer: Peer, target: Node) -> "asyncio.Task[list[Peer] | None]":
        """Called by the crawl."""
        return self._tasks.spawn(self._find_node(peer, target.id))

    def call_ping(self, peer: Peer) -> "asyncio.Task[None]":
        """Called by the routing table, for the oldest of a full bucket."""
        return self._tasks.spawn(self._check(peer))

    async def reach(self, peer: Peer) -> Link | None:
        contact = Contact(peer.contact.peer, tuple(peer.link.addresses)) if peer.link else peer.contact
        return await self._paths.connect(contact, peer.via)

    async def _check(self, peer: Peer) -> None:
        now = self._loop.time()
        if (
            now - max(self._checked.get(peer.id, -HOLDERS_LIFE_S), peer.link.heard if peer.link else 0)
            > HOLDERS_LIFE_S
        ):
            self._checked[peer.id] = now
            link = await self.reach(peer)
            if not link or not await self._paths.ping(link, tries=3):
                self.failed(peer.contact.peer)

    async def _find_node(self, peer: Peer, key: bytes) -> list[Peer] | None:
        link = peer.link = await self.reach(peer)
        contacts = await self._rpc.ask(link, _read_contacts, Message.FIND_NODE, key) if link else None
        if link is None or contacts is None:
            peer.link = None
            self.failed(peer.contact.peer)
            return None
        self._welcome(link)
        found = (
            Peer(contact, via=link, hops=peer.hops + 1)
            for contact in contacts
            if not self._shunned(contact.peer)
        )
        return [other for other in found if other.id != self.own.id]

    def _shunned(self, peer: bytes) -> bool:
        return peer in self._failed and self._loop.time() - self._failed[peer] < SHUN_S

    def _welcome(self, link: Link) -> None:
        self._failed.pop(link.peer, None)
        peer = Peer(Contact(link.peer, ()), link)
        known = self.router.buckets[self.router.get_bucket_for(peer)][peer.id]
        if peer.id != self.own.id and not (known and known.link is link):
            for ghost in self.router.peers():
                if ghost.link and ghost.link.closed and ghost.link.route == link.route:
                    self.router.remove_contact(ghost)
            self.router.add_contact(peer)
            if not self.router.is_new_node(peer):
                self.on_new(link)

    def _on_find_node(self, link: Link, args: list[Any]) -> list[bytes]:
        target = Node(blob(array(args, "lookup", 1)[0], "lookup"))
        self._welcome(link)
        nearest = (peer.link for peer in self.router.find_neighbors(target, K + 1))
        return [other.contact(link).pack() for other in nearest if other and other is not link][:K]


def _read_contacts(value: object) -> list[Contact]:
    return [Contact.unpack(packed) for packed in array(value, "contacts", 0, K)]
