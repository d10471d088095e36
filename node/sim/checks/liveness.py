"""A group that plays on together settles, whoever has gone and whatever branches they left behind."""

from node.sim.checks.check import Check
from node.sim.cluster import Machine
from node.sim.run_state import RunState

WITHIN_S = 10.0
WITHIN_TRIPS = 20
SLOWEST_MARKS_MS = 20_000
"""Under rules that make marks more rarely, the healing does not wait for one."""


class Liveness(Check):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        rules = run.scenario.rules
        self._within_s = WITHIN_S + (WITHIN_TRIPS * run.scenario.latency + 4 * rules.turn_ms) / 1000
        self._awaited: dict[Machine, tuple[int, float]] = {}
        """A depth that each node showed, and when."""
        self._goal: int | None = None
        self._waits = bool(run.scenario.faults or run.scenario.evenings)
        self._waits &= rules.mark_turns * rules.turn_ms < SLOWEST_MARKS_MS

    async def look(self, live: list[Machine]) -> None:
        run = self.run
        for machine in live:
            position = machine.state.position()
            depth, since = self._awaited.get(machine, (0, 0.0))
            if machine in run.watching or not position.legs[0].mark.depth < depth <= position.mark.depth:
                self._awaited[machine] = position.mark.depth, run.time
            elif min(run.time - since, run.company.steady_s(machine)) > self._within_s:
                run.broke("settles", f"node {machine.number} played on for {self._within_s:g} s, unsettled")

    def waiting(self, honest: list[Machine]) -> bool:
        """Once all agree after the healing, they must make a new mark and settle it."""
        if not self._waits or "settles" in self.run.waived or not all(m.game.found for m in honest):
            return False
        depths = [machine.state.position().mark.depth for machine in honest]
        self._goal = min(self._goal or max(depths, default=0) + 1, max(depths, default=0) + 1)
        return any(machine.state.timeline.settled.depth < self._goal for machine in honest)

    def gave_up(self) -> None:
        self.run.broke("settles", "no new play was settled after the healing")
