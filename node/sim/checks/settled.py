"""What is settled stays: no node drops a mark whose backers outnumber all who could be against it."""

from collections import Counter
from functools import partial

from crdt.entry import Entry
from crdt.pong.marks import Mark
from crdt.pong.rules import RECENT_MS
from node.sim.checks.check import Check
from node.sim.cluster import Machine
from node.sim.run_state import RunState
from node.storage.store import Store
from zomes.voting.attestation import ATTESTATION

PRESENT_MS = 9 * 60_000
"""Players who left longer ago than about this defend only their own match."""


class Settled(Check):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self.undone: dict[bytes, Mark] = {}
        """Returns and points that were dropped in breach of the promise."""
        self._held: dict[Store, Mark] = {}
        """The deepest mark that the node on each disk has taken as settled."""
        self._attested: dict[Machine, list[Entry]] = {}
        self._played_ms: dict[Machine, int] = {}
        """When each last signed anything, in true time."""

    def started(self, machine: Machine) -> None:
        machine.node.signer.on_signed.append(partial(self._signed, machine))

    def moved(self, machine: Machine, settled: Mark, shown: Mark) -> None:
        history, held = self.run.history, self._held.get(machine.store)
        lost = history.only_in(held, shown) if held else []
        if lost and "settled" not in self.run.waived and self._is_promised(machine, lost[-1], shown):
            self.undone.update((mark.id, mark) for mark in lost if history.is_event(mark))
            self.run.broke("settled", f"node {machine.number} dropped {len(lost)} settled marks")
        if lost or held is None or settled.depth > held.depth:
            self._held[machine.store] = settled

    def _signed(self, machine: Machine, entry: Entry) -> None:
        self._played_ms[machine] = self.run.cluster.true_ms()
        if entry.type == ATTESTATION.name:
            self._attested.setdefault(machine, []).append(entry)

    def _is_promised(self, machine: Machine, mark: Mark, shown: Mark) -> bool:
        """Whether more keys stand on a mark, as far as a node was told, than play on or stand against it.

        A node that has stopped counts as playing for a while, since no other can tell it from a slow one.
        """
        run, history, rules = self.run, self.run.history, self.run.scenario.rules
        now = run.cluster.true_ms()
        latest = max((self._played_ms[m] for m in self._attested), default=now)
        since = self._backed_ms(machine) - RECENT_MS
        void = {m.key for m in run.cheaters | run.excluded}  # A removal takes a key's weight away.
        backers, playing, camps = set(), set(), dict[bytes, Mark]()
        for other, played_ms in self._played_ms.items():
            agent, attested = other.node.agent, self._attested.get(other, [])
            stance = attested[-1].content.mark if attested else None
            if stance and other.key not in void and history.leads_to(mark, stance):
                told = (e for e in reversed(attested) if machine.store.has(e.id))
                present = latest - played_ms < PRESENT_MS or stance.match(rules) == shown.match(rules)
                if (entry := next(told, None)) and history.leads_to(mark, entry.content.mark) and present:
                    backers.add(agent)
                    continue
            resumes_ms = stance.rally.start * rules.turn_ms if stance else 0
            if other in run.cheaters or max(played_ms, resumes_ms) > since:
                playing.add(agent)
            elif stance and (apart := history.only_in(stance, mark)):
                camps[agent] = apart[-1]
        largest = max(Counter(first.id for first in camps.values()).values(), default=0)
        return len(backers - playing - camps.keys()) > len(playing) + largest

    def _backed_ms(self, machine: Machine) -> int:
        """When the newest attestation that a node holds was signed."""
        held = (
            next((e.time for e in reversed(attested) if machine.store.has(e.id)), 0)
            for attested in self._attested.values()
        )
        return min(max(held, default=0), self.run.cluster.true_ms())
