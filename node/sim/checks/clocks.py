"""A wrong clock harms only its owner: where most clocks are right, shared time is soon right too."""

from node.sim.checks.check import Check
from node.sim.cluster import Machine

WITHIN_S = 10.0
RIGHT_MS = 10_000


class Clocks(Check):
    async def look(self, live: list[Machine]) -> None:
        for machine in filter(self._is_misled, live):
            if self.run.company.steady_s(machine) > WITHIN_S:
                off_s = self._error_ms(machine) / 1000
                self.run.broke("clock", f"node {machine.number} is {off_s:+,.0f} s off, among right clocks")

    def waiting(self, honest: list[Machine]) -> bool:
        return "clock" not in self.run.broken and any(map(self._is_misled, honest))

    def _error_ms(self, machine: Machine) -> int:
        return machine.node.clock.now() - self.run.cluster.true_ms()

    def _is_misled(self, machine: Machine) -> bool:
        # Samples of a peer's clock are out by up to the latency.
        if abs(self._error_ms(machine)) <= RIGHT_MS + self.run.scenario.latency:
            return False
        group = self.run.company.of.get(machine, [])
        wrong = {m.node.agent for m in group if m.world.skew_ms}
        return len({m.node.agent for m in group} - wrong) > len(wrong)
