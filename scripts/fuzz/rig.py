"""Real nodes in a game in virtual time, one of which sends whatever the fuzzer likes. No socket is opened."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine
from typing import Any

from crdt.codec import decode, encode
from crdt.entry import Entry
from crdt.pong.court import LEFT
from crdt.pong.cues import CueKind
from crdt.pong.tallies import Tally
from node.net.link import MAX_MESSAGE_BYTES, Link, Message, Route
from node.sim.cluster import Cluster, until
from node.sim.loop import VirtualLoop
from node.storage.positions import horizon
from scripts.fuzz.damage import Dice, damage
from zomes.api.game import OWNER
from zomes.api.keys import anchor_key, game_key
from zomes.api.results import Lineup
from zomes.cues import CUE, cue_body, cues_anchor
from zomes.lobby.founding import GAMES
from zomes.network.member import MEMBERS
from zomes.voting.result import RESULT, Signature, results_anchor

SPECIMENS_OF_A_KIND = 16
STEP_S = 0.003


class Rig:
    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=VirtualLoop)
        self._failures: list[BaseException] = []
        self._runner.get_loop().set_exception_handler(
            lambda _, context: self._failures.append(
                context.get("exception") or RuntimeError(context["message"])
            )
        )
        self.messages: defaultdict[int, list[Any]] = defaultdict(list)
        """Honest messages of every kind, to start from."""
        self.datagrams: list[bytes] = []
        self.entries: list[Entry] = []
        self.spoil_replies: Dice | None = None
        self.run(self._set_up())

    def run(self, work: Coroutine[Any, Any, object]) -> None:
        """Raises whatever any node's callbacks or tasks have raised meanwhile."""
        self._runner.get_loop().run_until_complete(work)
        if self._failures:
            raise self._failures.pop(0)

    def close(self) -> None:
        async def stop() -> None:
            for machine in self._cluster.running:
                machine.crash()

        self.run(stop())
        self._runner.close()

    async def link(self) -> Link:
        """The rogue's link to the victim, made anew if the fuzzer has said goodbye, or refused it."""
        rogue, victim = self.rogue.node.wire, self.victim.node.wire
        if rogue.peer not in victim.links or victim.peer not in rogue.links:
            for wire, peer in ((rogue, victim.peer), (victim, rogue.peer)):
                if refused := wire.kept_out.get(peer):
                    wire.close_link(refused)
            assert await rogue.dial([self.victim.address])
            await self.rogue.node.directory.ask(rogue.links[victim.peer], self.game)
        return rogue.links[victim.peer]

    async def send(self, message: object) -> None:
        self._send(await self.link(), encode(message), None)
        await asyncio.sleep(STEP_S)

    async def victim_works(self) -> None:
        """A newcomer can still get the game from it."""
        newcomer = self._cluster.join(self.victim)
        await until(lambda: newcomer.game.status()["link"] == "live")
        await newcomer.game.call("voting", "getState", {})
        newcomer.quit()

    async def _set_up(self) -> None:
        cluster = self._cluster = Cluster(seed=1, latency_ms=1)
        self.victim = cluster.found(fills=True)
        self.game = self.victim.runner.id
        self.rogue = cluster.join(self.victim)
        node = self.rogue.node
        self._send = node.wire.send
        node.wire.send = self._intercept  # type: ignore[method-assign]
        cluster.network.filters.append(self._record)
        await until(lambda: self.rogue.game.status()["link"] == "live")
        bystander = cluster.join(self.victim).node.wire.peer
        await self.rogue.game.call("voting", "register", {"name": "rogue"})
        await self.rogue.game.call("anchors", "anchor", {"anchorType": "a", "anchorText": "b"})
        await self.rogue.game.call("lobby", "createGame", {"name": "another"})
        await self.rogue.game.call("chat", "say", {"text": "hello"})
        await self.rogue.game.call("chat", "hint", {"y": 50})
        await self.victim.game.call("network", "addSteward", {"agentHash": node.agent.hex()})
        for turn in range(40):
            await self.rogue.game.call("voting", "vote", {"move": turn % 3 - 1, "hold": 5})
            await asyncio.sleep(0.15)
        await self.rogue.game.unsay([OWNER])
        node.signer.commit(
            cues_anchor(self.game, CueKind.PAUSE), CUE.name, cue_body(CueKind.PAUSE, 1, 0, None)
        )
        state = self.rogue.state
        end = state.root.child(
            state.root.rally._replace(score_left=state.rules.points, start=2), 1, state.root.court
        )
        result = Signature(end, 0, node.agent, LEFT, (Lineup(node.agent, LEFT, 1, "rogue"),))
        node.signer.commit(results_anchor(self.game), RESULT.name, result.to_wire())
        link, key = await self.link(), game_key(self.game)
        node.rpc.tell(link, Message.TALLIES, self.game, Tally(1), Tally())
        bounds = [0, horizon(node.clock.now())]
        node.rpc.tell(link, Message.COMPARE, key, bounds, node.repair.fingerprints(key, bounds))
        for kind in (Message.RELAY, Message.RELAYED):
            node.rpc.tell(link, kind, bystander, self.datagrams[0])
        self.messages[Message.BYE].append([Message.BYE, 0])
        self.history = node.replica.query(key)
        self.founded_ms = node.clock.now()
        own = [
            entry
            for entry in self.history
            + [e for a in (GAMES, MEMBERS) for e in node.replica.query(anchor_key(a))]
            if entry.author == node.agent
        ]
        self.entries = list({(entry.type, entry.id[0] % 4): entry for entry in own}.values())
        cluster.network.filters.remove(self._record)

    def _record(self, source: object, target: object, datagram: bytes) -> bool:
        if target == self.victim.address and len(self.datagrams) < 200:
            self.datagrams.append(datagram)
        return False

    def _intercept(self, link: Link, message: bytes, route: Route | None = None) -> None:
        fields = decode(message)
        if fields[0] == Message.REPLY and self.spoil_replies:
            message = encode([*fields[:2], damage(fields[2], self.spoil_replies)])[:MAX_MESSAGE_BYTES]
        elif len(kept := self.messages[fields[0]]) < SPECIMENS_OF_A_KIND:
            kept.append(fields)
        self._send(link, message, route)
