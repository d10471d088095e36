"""A run as faults see it: machines can be started and stopped, under the eyes of the checks."""

import asyncio
from typing import TypeVar

from node.errors import Problem
from node.sim.checks.check import Check
from node.sim.checks.referee import Referee
from node.sim.checks.registry import CHECKS
from node.sim.cluster import Machine
from node.sim.crowd import host_guests
from node.sim.measurements import Measurements
from node.sim.run_state import RunState
from node.sim.scenario import Scenario
from zomes.api.errors import Refusal

SEEDS = 3

C = TypeVar("C", bound=Check)


class Run(RunState):
    def __init__(self, scenario: Scenario, seed: int, tracing: bool) -> None:
        super().__init__(scenario, seed, tracing)
        self.referee = Referee(self)
        self.checks = [check(self) for check in CHECKS]
        self.measured = Measurements(self, self.referee, self.checks)
        self._down: set[Machine] = set()
        """Stopped by a fault, so that no evening starts them."""
        self._crowds: dict[Machine, asyncio.Task[None]] = {}

    def check(self, kind: type[C]) -> C:
        """For a fault that must tell its check what it did."""
        return next(check for check in self.checks if isinstance(check, kind))

    def start(self, machine: Machine, hosts: list[Machine] | None = None) -> None:
        """With an invite to its hosts, or to a few nodes that are up, as a person would ask for."""
        self._down.discard(machine)
        if machine.running or machine in self.absent:
            return
        up = hosts or [m for m in self.cluster.running if m.address not in self.cluster.network.behind]
        plays = not self.scenario.players <= machine.number < self.scenario.nodes
        up = [host for host in up if host not in self.excluded]
        seeds, new = self.random.sample(up, min(len(up), SEEDS)), not machine.store.setting("secret")
        machine.start(*seeds, game=self.game if plays else None)
        if new and seeds and seeds[0].running and machine not in self.excluded:
            machine.context.run(
                machine.node.stewardship.accept, seeds[0].node.stewardship.invite(self.game, ())
            )
        self.trace("start", node=machine.number)
        if plays and self.scenario.scripts:
            machine.api.scripts.load(self.scenario.scripts)
        if not self.game:
            self.game = machine.found(self.scenario.rules)
        if plays:
            self.measured.attach(machine)
            for check in self.checks:
                check.started(machine)
            if self.playing.is_set():
                self.seat(machine)

    def stop(self, machine: Machine, *, politely: bool = False) -> None:
        self._down.add(machine)
        self._stop(machine, politely)

    def arrive(self, machine: Machine) -> None:
        self.absent.discard(machine)
        if machine not in self._down:
            self.start(machine)

    def go_home(self, machine: Machine) -> None:
        """A machine that is asleep stays so, with its node still in memory."""
        self.absent.add(machine)
        if not machine.asleep:
            self._stop(machine, politely=True)

    def seat(self, machine: Machine) -> None:
        if machine in self.watching or not (machine.running and machine.node.runners):
            return
        if self.scenario.guests:
            hosting = host_guests(machine, self.scenario.guests)
            self._crowds[machine] = machine.context.run(machine.node.tasks.spawn, hosting)
        else:
            name = self.scenario.brains[machine.number % len(self.scenario.brains)]
            try:
                machine.add_bot(name)
            except Refusal as refusal:
                raise Problem(refusal.message) from refusal

    def unseat(self, machine: Machine) -> None:
        self.watching.add(machine)
        if crowd := self._crowds.pop(machine, None):
            crowd.cancel()
        for seat_id in list(machine.runner.bots.bots) if machine in self.players else ():
            machine.context.copy().run(machine.runner.bots.remove, seat_id)

    def _stop(self, machine: Machine, politely: bool) -> None:
        if machine.running:
            (machine.quit if politely else machine.crash)()
            self.stopped.setdefault(machine, self.time)
            self.trace("stop", node=machine.number)
