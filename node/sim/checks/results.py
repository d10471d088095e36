"""A finished match stays: a node lists what it saw end, keeps what it listed, and others get it too."""

from crdt.pong.marks import Mark
from node.sim.checks.check import Check
from node.sim.cluster import Machine
from node.sim.run_state import RunState
from node.storage.store import Store
from zomes.api.errors import Refusal
from zomes.api.keys import anchor_key
from zomes.voting.result import results_anchor

Scores = dict[bytes, tuple[int, int, int]]
"""By each match's id: the two scores, and the winner."""


class Results(Check):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self._owed: dict[Store, Scores] = {}
        self._looked: dict[Machine, object] = {}

    def started(self, machine: Machine) -> None:
        self._owed.setdefault(machine.store, {})

    def moved(self, machine: Machine, settled: Mark, shown: Mark) -> None:
        rally, rules = settled.rally, self.run.scenario.rules
        if settled.ends_match(rules) and (winner := rally.winner(rules)) is not None:
            self._owed[machine.store][settled.id] = rally.score_left, rally.score_right, winner

    async def look(self, live: list[Machine]) -> None:
        key = anchor_key(results_anchor(self.run.game))
        for machine in live:
            state = machine.node, machine.store.count(key), len(self._owed[machine.store])
            if state != self._looked.get(machine):
                self._looked[machine] = state
                await self._listed(machine)

    async def close(self, honest: list[Machine]) -> None:
        lists = [await self._listed(machine) for machine in honest]
        every = {match for scores in lists for match in scores}
        for machine, scores in zip(honest, lists, strict=True):
            if lacking := len(every - scores.keys()):
                self.run.broke(
                    "finished", f"node {machine.number} never got {lacking} of the others' matches"
                )
        # A replay needs its votes, which can be lost with a disk.
        if every and set(self._owed) == {m.store for m in honest} and not self.run.cheaters:
            await self._replay(self.run.random.choice(honest), self.run.random.choice(sorted(every)))

    async def _replay(self, machine: Machine, match: bytes) -> None:
        replays = machine.api.replays(machine.game)
        try:
            whole = (await machine.context.run(machine.node.tasks.spawn, replays.outline(match)))["whole"]
        except Refusal:
            whole = False
        if not whole:
            self.run.broke("finished", f"node {machine.number} cannot replay the whole of a finished match")

    async def _listed(self, machine: Machine) -> Scores:
        owed, node = self._owed[machine.store], machine.node
        before = dict(owed)
        listed = {
            match.mark.id: (match.mark.rally.score_left, match.mark.rally.score_right, match.winner)
            for match in await node.host.finished_matches(self.run.game)
        }
        if not node.tasks.closed:
            if lost := len(before.items() - listed.items()):
                self.run.broke("finished", f"node {machine.number} no longer has {lost} finished matches")
            owed |= listed
        return listed
