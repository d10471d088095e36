"""Measures a run: what each node shows and takes back, how well all agree, and what it costs."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from statistics import median_high
from typing import NamedTuple

from crdt.entry import Entry
from crdt.pong.court import LEFT, RIGHT
from crdt.pong.marks import Mark
from node.api.game import OVERRULED
from node.runner.runner import Runner
from node.sim.checks.check import Check
from node.sim.checks.history import outcome
from node.sim.checks.referee import Referee
from node.sim.cluster import Machine
from node.sim.run_state import RunState
from zomes.voting.attestation import ATTESTATION
from zomes.voting.votes import VOTE

AGREE_LAG_MS = 500
"""Nodes are compared on a turn this old, plus the latency: newer votes are still on their way."""


class Episode(NamedTuple):
    """A fault or an evening, as it happened."""

    name: str
    nodes: tuple[int, ...]
    began: float
    ended: float


@dataclass
class Series:
    """What the report plots. Times are seconds of play."""

    agreement: list[tuple[float, float]] = field(default_factory=list)
    delays_ms: Counter[int] = field(default_factory=Counter)
    rollbacks: list[tuple[float, float]] = field(default_factory=list)
    """When a shown return or point changed, and how old it was."""
    traffic: list[tuple[float, float]] = field(default_factory=list)
    """Bytes out and in for each node, per second of play."""
    faults: list[Episode] = field(default_factory=list)
    evenings: list[Episode] = field(default_factory=list)


class Measurements:
    def __init__(self, run: RunState, referee: Referee, checks: list[Check]) -> None:
        self._checks = checks
        self._referee = referee
        self._run = run
        self.series = Series()
        self.totals: Counter[str] = Counter()
        self.longest: dict[str, float] = {}
        self.voted: dict[Machine, float] = {}
        self.overruled: set[Machine] = set()
        self.told: set[Machine] = set()
        self._since: dict[tuple[str, object], float] = {}
        self._shown: dict[Machine, Mark] = {}
        self._attested: dict[Machine, Mark] = {}
        self._traffic: dict[Machine, list[Counter[str]]] = {}

    def attach(self, machine: Machine) -> None:
        """Follow a player's node that has just started."""
        node = machine.node
        take_in, started = node.replica.on_entry, self._run.time

        def arrived(entry: Entry) -> None:
            take_in(entry)
            if (
                entry.type == VOTE.name
                and (signed := self._referee.signed.get(entry.id))
                and signed[3] >= started
            ):
                self.series.delays_ms[round(1000 * (self._run.time - signed[3]))] += 1

        node.replica.on_entry = arrived
        self._traffic.setdefault(machine, []).append(node.wire.traffic)
        node.signer.on_signed.append(partial(self._signed, machine))
        machine.runner.on_tick.append(partial(self._tick, machine, machine.runner))
        self._shown.pop(machine, None)
        self._attested.pop(machine, None)
        self._since.pop(("stall_s", machine), None)
        self._since["join_s", machine] = self._run.elapsed

    def sample(self, honest: list[Machine]) -> bool:
        """True if every node is live and they all agree."""
        run, rules = self._run, self._run.scenario.rules
        live = [machine for machine in honest if machine.game.ready and not machine.asleep]
        now = median_high([machine.node.clock.now() for machine in live] or [0])
        turn = int(now - AGREE_LAG_MS - run.scenario.latency) // rules.turn_ms
        positions = [machine.state.position(turn) for machine in live]
        states = Counter((position.mark.id, position.court) for position in positions)
        agreeing = max(states.values(), default=0)
        self.series.agreement.append((round(run.time, 2), agreeing / max(len(honest), 1)))
        untold = self.overruled - self.told
        for machine in honest:
            view = machine.state.view() if machine.game.ready else None
            stalled = not (view and (view.moving or view.serve_in_ms))
            self._lasting(
                "stall_s", machine, stalled and machine in self._shown and machine not in run.troubled
            )
            if machine in untold and machine.game.status()["notice"] == OVERRULED:
                self.told.add(machine)
        teams = {m.node.agent: m.runner.seats.teams for m in run.players}.values()
        lead = sum(both[LEFT].counts.people - both[RIGHT].counts.people for both in teams)
        self._lasting("uneven_s", None, abs(lead) > 1)
        return agreeing == len(honest)

    def traffic(self) -> dict[Machine, Counter[str]]:
        """Each player's so far, over all its restarts."""
        return {m: sum(self._traffic[m], Counter()) for m in self._run.cluster.machines if m in self._traffic}

    def stretch(self, figure: str, seconds: float) -> None:
        self.longest[figure] = max(self.longest.get(figure, 0.0), round(seconds, 2))

    def delay_ms(self, share: float) -> int:
        """The delay that a share of the votes stayed within."""
        delays = self.series.delays_ms
        remaining = share * delays.total()
        for delay in sorted(delays):
            if (remaining := remaining - delays[delay]) <= 0:
                return delay
        return 0

    def _lasting(self, figure: str, whose: object, holds: bool) -> None:
        if (since := self._since.get((figure, whose))) is not None:
            self.stretch(figure, self._run.elapsed - since)
        if holds:
            self._since.setdefault((figure, whose), self._run.elapsed)
        else:
            self._since.pop((figure, whose), None)

    def _signed(self, machine: Machine, entry: Entry) -> None:
        run = self._run
        self._referee.acknowledged(machine, entry)
        run.trace("signed", node=machine.number, type=entry.type, id=entry.id.hex())
        if entry.type == VOTE.name:
            self.voted[machine] = run.time
        elif entry.type == ATTESTATION.name:
            self._run.history.note([entry.content.mark])

    def _tick(self, machine: Machine, runner: Runner) -> None:
        position, before, referee = runner.game().position(), self._shown.get(machine), self._referee
        settled, earlier = position.legs[0].mark, self._attested.get(machine)
        if (before is position.mark and earlier is settled) or self._run.over:
            return
        self._shown[machine] = position.mark
        children = [leg.child for leg in position.legs if leg.child]
        self._run.history.note([*children, *(leg.mark for leg in position.legs)])
        if machine in self._run.cheaters:
            return
        for child in children:
            referee.derived(child)
        referee.showing(machine, position.mark)
        for check in self._checks:
            check.moved(machine, settled, position.mark)
        if before is None or earlier is None:
            self._attested[machine] = settled
            self._lasting("join_s", machine, False)
            return
        if self._run.history.only_in(settled, earlier):
            self._attested[machine] = settled
            if self._run.history.only_in(earlier, settled):
                self.overruled.add(machine)
        if before.id != position.mark.id:
            self._changed(machine, before, position.mark)

    def _changed(self, machine: Machine, before: Mark, mark: Mark) -> None:
        run, history = self._run, self._run.history
        dropped = list(filter(history.is_event, history.only_in(before, mark)))
        gained = list(filter(history.is_event, history.only_in(mark, before)))
        was, now = set(map(outcome, dropped)), set(map(outcome, gained))
        self.totals.update(shown=len(now - was), taken_back=len(was - now))
        if now - was:
            run.trace("shown", node=machine.number, outcome=outcome(mark), mark=mark.id.hex())
        if dropped:
            age_s = (machine.node.clock.now() - dropped[-1].turn * run.scenario.rules.turn_ms) / 1000
            self.series.rollbacks.append((round(run.time, 2), age_s))
            run.trace("rollback", node=machine.number, age_s=age_s, taken_back=len(was - now))
            if machine not in run.troubled:
                self.stretch("rollback_s", age_s)
