"""A run as faults see it: machines can be started and stopped, under the eyes of the checks."""

from node.errors import Problem
from node.sim.cluster import Machine
from node.sim.crowd import host_guests
from node.sim.measurements import Measurements
from node.sim.referee import Referee
from node.sim.run_state import RunState
from node.sim.scenario import Scenario
from zomes.api.errors import Refusal

SEEDS = 3


class Run(RunState):
    def __init__(self, scenario: Scenario, seed: int, tracing: bool) -> None:
        super().__init__(scenario, seed, tracing)
        self.referee = Referee(self)
        self.measured = Measurements(self, self.referee)

    def start(self, machine: Machine) -> None:
        """With an invite to a few nodes that are up, as a person would ask for."""
        if machine.running:
            return
        up = [m for m in self.cluster.running if m.address not in self.cluster.network.behind]
        plays = not self.scenario.players <= machine.number < self.scenario.nodes
        machine.start(*self.random.sample(up, min(len(up), SEEDS)), game=self.game if plays else None)
        self.trace("start", node=machine.number)
        if plays and self.scenario.scripts:
            machine.api.scripts.load(self.scenario.scripts)
        if not self.game:
            self.game = machine.found(self.scenario.rules)
        if plays:
            self.measured.attach(machine)
            if self.playing.is_set():
                machine.context.run(self.seat, machine)

    def stop(self, machine: Machine, *, politely: bool = False) -> None:
        if machine.running:
            (machine.quit if politely else machine.crash)()
            self.stopped.setdefault(machine, self.time)
            self.trace("stop", node=machine.number)

    def seat(self, machine: Machine) -> None:
        if self.scenario.guests:
            machine.node.tasks.spawn(host_guests(machine, self.scenario.guests))
        else:
            name = self.scenario.brains[machine.number % len(self.scenario.brains)]
            try:
                machine.add_bot(name)
            except Refusal as refusal:
                raise Problem(refusal.message) from refusal
