"""The node as its zomes see it. Large reads come in pages, between which play goes on."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import TypeVar

from crdt.entry import Anchor, Entry
from node.dht.directory import OUTSIDE
from node.net.invite_addresses import invite_addresses
from node.net.link import Link
from node.results.stored import StoredResults
from node.runner.readiness import Readiness
from node.runner.signing import Signer
from node.storage.replica import Replica
from node.sync.peer_services import PeerServices
from node.tasks import Tasks
from zomes.api.errors import Refusal
from zomes.api.keys import anchor_key
from zomes.api.network import Members
from zomes.registry import ENTRY_TYPES

T = TypeVar("T")

READ_PATIENCE_S = 3.0


class ZomeHost:
    def __init__(
        self, replica: Replica, signer: Signer, network: PeerServices, members: Members, tasks: Tasks
    ) -> None:
        self._replica, self._store, self._network, self._tasks = replica, replica.store, network, tasks
        self.agent, self.salt, self.commit = signer.agent, signer.salt, signer.commit
        self.get, self.count = replica.get, replica.store.count
        self.anchor_texts = replica.store.anchor_texts
        self.results = StoredResults(replica)
        self.finished_matches = self.results.finished
        self.members = members
        self.is_steward, self.is_removed = network.stewardship.is_steward, network.stewardship.is_removed

    def invite(self, game: bytes) -> str:
        net = self._network
        addresses = invite_addresses(net.rpc.wire.own, net.bootstrap.peers(), net.bootstrap.names)
        return str(net.stewardship.invite(game, addresses))

    async def arrivals(self, game: bytes, type: str, after: bytes | None, limit: int) -> AsyncIterator[Entry]:
        if after is None:
            for raw in self._store.arrived_last(game, type, limit):
                yield self._replica.load(raw)
            return
        async for seq in self._pausing(self._store.search(game, type, after)):
            if seq:
                break
        else:
            raise Refusal("NotFound", f"This node holds no {type} with that hash in this game.")
        async for page in self._pausing(self._store.arrived_after(game, type, seq, limit)):
            for raw in page:
                yield self._replica.load(raw)

    async def fetch_links(self, anchor: Anchor, newest: int = -1) -> None:
        key, held = anchor_key(anchor), -1
        reading = self._tasks.spawn(self._network.replication.read(anchor, key, 0, newest))
        while not reading.done() and held != (held := self.count(key)):  # Wait only while links arrive.
            await asyncio.wait([reading], timeout=READ_PATIENCE_S)

    async def get_links(
        self, anchor: Anchor, newest: int = -1, *, unknown: bool = False
    ) -> AsyncIterator[Entry]:
        await self.fetch_links(anchor, newest)
        async for page in self._pausing(self._store.pages(anchor_key(anchor), newest)):
            for entry in map(self._replica.load, page):
                if self._replica.counts(entry) and (unknown or entry.type in ENTRY_TYPES):
                    yield entry

    def games_in_use(self) -> dict[bytes, int]:
        directory, alive = self._network.directory, self._network.rpc.wire.alive
        return {
            game: sum(map(alive, directory.players(game))) + (directory.part(game) != OUTSIDE)
            for game in directory.games()
        }

    async def agents_in(self, game: bytes) -> set[bytes]:
        directory = self._network.directory
        if directory.part(game) != OUTSIDE:
            alive = filter(self._network.rpc.wire.alive, directory.players(game))
            return {self.agent, *(link.agent for link in alive)}
        agents = {link.agent for link in directory.players(game)}

        async def ask(link: Link) -> None:
            if listing := await directory.ask(link, game):
                agents.update(contact.agent for contact in listing.contacts)
                agents.update([link.agent] * (listing.part != OUTSIDE))

        async def ask_holders() -> None:
            await asyncio.gather(*map(ask, await self._network.dht.holders(game)))

        await asyncio.wait([self._tasks.spawn(ask_holders())], timeout=READ_PATIENCE_S)
        return set(agents)

    async def _pausing(self, pages: Iterator[T]) -> AsyncIterator[T]:
        while not self._tasks.closed:
            if (page := next(pages, None)) is None:
                return
            yield page
            await asyncio.sleep(0)
        raise Readiness.CLOSED.refusal()
