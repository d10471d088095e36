"""Fetches what a game's present state depends on, and no more: its heads, and whatever they lead to."""

import asyncio
from typing import TYPE_CHECKING

from crdt.court import LEFT, RIGHT
from crdt.entry import MAX_TIME
from node.directory import READY
from node.mesh import WINDOW_MS
from node.net.link import Link
from node.positions import position
from node.recent import Recent
from node.world import wait_for_event
from zomes.attestation import marks_anchor
from zomes.founding import GAMES
from zomes.host import Want
from zomes.keys import game_key
from zomes.membership import members_anchor

if TYPE_CHECKING:
    from node.room import Room

SOURCES = 2
PRESENT_MS = 5000
MAX_ROUNDS = 200
MAX_WANTS_AT_ONCE = 16
ASK_AGAIN_S = (0.3, 1.0, 3.0, 10.0, 30.0)
GREETING_S = 0.4  # Peers that take longer to link up join in later.


class CatchUp:
    def __init__(self, room: "Room") -> None:
        self._room = room
        self._node = room.node
        self._loop = asyncio.get_running_loop()
        self._asked: Recent[int, tuple[int, float, int]] = Recent(512)
        self.needed = asyncio.Event()
        """Set when the state is seen to depend on something missing."""

    async def run(self) -> bool:
        """True if the node now holds what some node that knows the game holds."""
        node, mesh = self._node, self._room.mesh
        self._asked.clear()
        began = node.now()
        nearest = sorted(mesh.alive() or node.seeds.peers(), key=lambda link: link.round_trip)[: SOURCES + 1]
        exploring = node.tasks.spawn(mesh.explore(nearest))
        await asyncio.gather(*(node.paths.ping(link, tries=3) for link in nearest if not node.clock.trusted))
        await asyncio.wait(
            [exploring], timeout=GREETING_S + max((4 * link.round_trip for link in nearest), default=0)
        )
        if not self._sources():
            node.tasks.spawn(self._holders())  # Dead peers slow every lookup, so they all start at once.
            announcing = node.tasks.spawn(mesh.announce())
            while not (announcing.done() or self._sources()):
                await asyncio.wait([announcing], timeout=0.05)
        if sources := self._sources():
            whole = any(await asyncio.gather(*map(self._from_player, sources)))
        else:
            whole = await self.from_holders()
        if not whole or not self._room.table:
            return False
        # What was signed since is being pushed here. Chasing that too would never end on a slow link.
        for _ in range(MAX_ROUNDS):
            if not await self._fetch_wants(before_ms=began, again=False):
                break
        return True

    async def from_holders(self) -> bool:
        """Read the heads from the DHT, which works with every author gone."""
        node, game = self._node, self._room.id

        async def pull(link: Link) -> bool:
            await node.repair.get(link, [game])
            return await node.repair.pull_heads(link, game, node.horizon())

        return any(await asyncio.gather(*map(pull, await self._holders())))

    async def _holders(self) -> list[Link]:
        game = self._room.id
        anchors = GAMES, marks_anchor(game), members_anchor(game, LEFT), members_anchor(game, RIGHT)
        found = await asyncio.gather(*(self._node.dht.holders(anchor.id) for anchor in anchors))
        return list(dict.fromkeys(link for links in found for link in links))

    async def watch_forever(self) -> None:
        """Summaries keep recent play in step. This fetches what lies before it, or is on no peer."""
        while True:
            await wait_for_event(self.needed, 2.0)
            self.needed.clear()
            if self._room.caught_up and self._node.wire.links:
                before_ms = self._node.now() - WINDOW_MS // 2 if self._sources() else MAX_TIME
                while await self._fetch_wants(before_ms, again=True):
                    pass
            await asyncio.sleep(0.1)

    def _sources(self) -> list[Link]:
        mesh = self._room.mesh
        ready = [link for link in mesh.alive() if mesh.peers[link] == READY]
        return sorted(ready, key=lambda link: (round(link.round_trip, 1), -link.heard))[:SOURCES]

    async def _from_player(self, link: Link) -> bool:
        node, game = self._node, self._room.id
        if not await node.repair.get(link, [game]):
            return False
        present = node.repair.pull(link, game_key(game), position(node.now() - PRESENT_MS))
        whole, _ = await asyncio.gather(node.repair.pull_heads(link, game, node.horizon()), present)
        return whole

    async def _fetch_wants(self, before_ms: int, again: bool) -> bool:
        """True if anything was due to be asked for."""
        if not self._room.table:
            return False
        wants = [want for want in self._room.table.game.wants() if want.since < before_ms]
        due = [want for want in wants if self._is_due(want, again)][:MAX_WANTS_AT_ONCE]
        await asyncio.gather(*map(self._fetch, due))
        return bool(due)

    def _is_due(self, want: Want, again: bool) -> bool:
        since, when, times = self._asked.get(want.key, (want.since + 1, 0.0, 1))
        waited = self._loop.time() - when > ASK_AGAIN_S[min(times, len(ASK_AGAIN_S)) - 1]
        return want.since < since or (again and waited)

    async def _fetch(self, want: Want) -> None:
        node, low = self._node, position(want.since)
        times = self._asked.get(want.key, (0, 0.0, 0))[2]
        sources = self._sources()
        if times and sources:
            sources = [node.world.random.choice(self._room.mesh.alive())]
        await asyncio.gather(*(node.repair.pull(link, want.key, low) for link in sources))
        if not sources or (times and node.store.first(want.key, low) is None):
            await node.holding.read(want.anchor, want.key, low)
        # What was found is asked for again only rarely, in case more has turned up.
        found = node.store.first(want.key, low) is not None
        self._asked.put(want.key, (want.since, self._loop.time(), len(ASK_AGAIN_S) if found else times + 1))
