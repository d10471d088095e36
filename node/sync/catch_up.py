"""Fetches what a game's present state depends on, and no more: its heads, and whatever they lead to."""

import asyncio
from collections.abc import Callable

from cachetools import FIFOCache

from crdt.entry import MAX_TIME
from crdt.pong.court import LEFT, RIGHT
from node.dht.directory import READY
from node.net.link import Link
from node.runner.attestations import Want
from node.storage.positions import horizon, position
from node.sync.game_peers import WINDOW_MS, GamePeers
from node.sync.peer_services import PeerServices
from node.tasks import Tasks, wait_for_event
from zomes.api.keys import game_key
from zomes.lobby.founding import GAMES
from zomes.voting.attestation import marks_anchor
from zomes.voting.membership import members_anchor

SOURCES = 2
PATIENCE_S = 3.0
PRESENT_MS = 5000
MAX_ROUNDS = 200
MAX_WANTS_AT_ONCE = 16
ASK_AGAIN_S = (0.3, 1.0, 3.0, 10.0, 30.0)
GREETING_S = 0.4  # Peers that take longer to link up join in later.


class CatchUp:
    def __init__(
        self,
        game: bytes,
        network: PeerServices,
        peers: GamePeers,
        tasks: Tasks,
        wants: Callable[[], list[Want] | None],
    ) -> None:
        """`wants` gives None until the game's founding entry has come."""
        self._game, self._net, self._peers, self._tasks, self._wants = game, network, peers, tasks, wants
        self._loop = asyncio.get_running_loop()
        self._asked: FIFOCache[int, tuple[int, float, int]] = FIFOCache(512)
        self._running: asyncio.Task[bool] | None = None
        self.needed = asyncio.Event()
        """Set when the state is seen to depend on something missing."""

    async def attempt(self, *, required: bool) -> bool:
        """True if play can go on. Unless catching up is `required`, it soon can, whatever peers do."""
        bootstrap = self._net.bootstrap
        await bootstrap.tried.wait()
        if bootstrap.peers():
            self._running = self._tasks.spawn(self._run())
            await asyncio.wait([self._running], timeout=None if required else PATIENCE_S)
            if self._running.done() and self._running.result():
                return True
        return not required and bootstrap.tried.is_set()  # A sleep meanwhile clears that.

    async def if_lonely(self) -> None:
        if self._net.bootstrap.peers() and not self._peers.alive():
            await self._from_holders()

    async def _run(self) -> bool:
        """True if the node now holds what some node that knows the game holds."""
        net, peers = self._net, self._peers
        self._asked.clear()
        began = net.clock.now()
        nearest = sorted(peers.alive() or net.bootstrap.peers(), key=lambda link: link.round_trip)[
            : SOURCES + 1
        ]
        exploring = self._tasks.spawn(peers.explore(nearest))
        await asyncio.gather(*(net.paths.ping(link, tries=3) for link in nearest if not net.clock.trusted))
        await asyncio.wait(
            [exploring], timeout=GREETING_S + max((4 * link.round_trip for link in nearest), default=0)
        )
        if not self._sources():
            self._tasks.spawn(self._holders())  # Dead peers slow every lookup, so they all start at once.
            announcing = self._tasks.spawn(peers.announce())
            while not (announcing.done() or self._sources()):
                await asyncio.wait([announcing], timeout=0.05)
        if sources := self._sources():
            whole = any(await asyncio.gather(*map(self._from_player, sources)))
        else:
            whole = await self._from_holders()
        if not whole or self._wants() is None:
            return False
        # What was signed since is being pushed here. Chasing that too would never end on a slow link.
        for _ in range(MAX_ROUNDS):
            if not await self._fetch_wants(before_ms=began, again=False):
                break
        return True

    async def _from_holders(self) -> bool:
        """Read the heads from the DHT, which works with every author gone."""
        net, game = self._net, self._game

        async def pull(link: Link) -> bool:
            await net.repair.get(link, [game])
            return await net.repair.pull_heads(link, game, horizon(net.clock.now()))

        return any(await asyncio.gather(*map(pull, await self._holders())))

    async def _holders(self) -> list[Link]:
        game = self._game
        anchors = GAMES, marks_anchor(game), members_anchor(game, LEFT), members_anchor(game, RIGHT)
        found = await asyncio.gather(*(self._net.dht.holders(anchor.id) for anchor in anchors))
        return list(dict.fromkeys(link for links in found for link in links))

    async def watch(self) -> None:
        """Summaries keep recent play in step. This fetches what lies before it, or is on no peer."""
        while True:
            await wait_for_event(self.needed, 2.0)
            self.needed.clear()
            if self._net.rpc.wire.links and (self._running is None or self._running.done()):
                before_ms = self._net.clock.now() - WINDOW_MS // 2 if self._sources() else MAX_TIME
                while await self._fetch_wants(before_ms, again=True):
                    pass
            await asyncio.sleep(0.1)

    def _sources(self) -> list[Link]:
        peers = self._peers
        ready = [link for link in peers.alive() if peers.parts[link] == READY]
        return sorted(ready, key=lambda link: (round(link.round_trip, 1), -link.heard))[:SOURCES]

    async def _from_player(self, link: Link) -> bool:
        net, game = self._net, self._game
        if not await net.repair.get(link, [game]):
            return False
        present = net.repair.pull(link, game_key(game), position(net.clock.now() - PRESENT_MS))
        whole, _ = await asyncio.gather(net.repair.pull_heads(link, game, horizon(net.clock.now())), present)
        return whole

    async def _fetch_wants(self, before_ms: int, again: bool) -> bool:
        """True if anything was due to be asked for."""
        wants = [want for want in self._wants() or () if want.since < before_ms]
        due = [want for want in wants if self._is_due(want, again)][:MAX_WANTS_AT_ONCE]
        await asyncio.gather(*map(self._fetch, due))
        return bool(due)

    def _is_due(self, want: Want, again: bool) -> bool:
        since, when, times = self._asked.get(want.key, (want.since + 1, 0.0, 1))
        waited = self._loop.time() - when > ASK_AGAIN_S[min(times, len(ASK_AGAIN_S)) - 1]
        return want.since < since or (again and waited)

    async def _fetch(self, want: Want) -> None:
        net, low = self._net, position(want.since)
        times = self._asked.get(want.key, (0, 0.0, 0))[2]
        sources = self._sources()
        if times and sources:
            sources = [net.random.choice(self._peers.alive())]
        await asyncio.gather(*(net.repair.pull(link, want.key, low) for link in sources))
        if not sources or (times and net.store.first(want.key, low) is None):
            await net.replication.read(want.anchor, want.key, low)
        # What was found is asked for again only rarely, in case more has turned up.
        found = net.store.first(want.key, low) is not None
        self._asked[want.key] = (want.since, self._loop.time(), len(ASK_AGAIN_S) if found else times + 1)
