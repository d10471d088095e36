"""One run: gather the nodes, play through the faults, heal, and see what held."""

import asyncio
import gc
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from node.errors import Problem
from node.sim.cluster import Machine, until
from node.sim.faults.registry import FAULTS
from node.sim.faults.scripted import scripted_faults
from node.sim.loop import run_virtually
from node.sim.measurements import Episode, Series
from node.sim.run import Run
from node.sim.saving import game_file
from node.sim.scenario import Fault, Scenario
from node.sim.verdict import conclude
from node.tasks import wait_for_event

HOUR_MS = 3_600_000
SAMPLE_S = 0.2
AUDIT_EVERY = 10  # samples
ARRIVALS_PER_S = 50
PATIENCE_S = 60.0
"""How long nodes get to go live, and later to agree."""
COLLECT_AFTER_OBJECTS = 1_000_000


class Result(NamedTuple):
    figures: dict[str, Any]
    series: Series
    events: list[dict[str, Any]]
    game_file: bytes


class Simulation(Run):
    def __init__(self, scenario: Scenario, seed: int, tracing: bool) -> None:
        super().__init__(scenario, seed, tracing)
        self._regulars = self.cluster.machines[: scenario.nodes]
        self._faults_on = 0
        self._calm_since: float | None = None
        self._agreed = False
        self._kinds = scripted_faults(scenario.scripts) | FAULTS

    async def play(self, progress: Callable[[float], None], saving: bool) -> Result:
        faults = [self.tasks.spawn(self._inflict(fault)) for fault in self.scenario.faults]
        await self._gather()
        self.play_began = self._loop.time()
        self.playing.set()
        for machine in self.players:
            self.seat(machine)
        sampling = self.tasks.spawn(self._sample_forever(progress))
        await self._play_and_weigh()
        self.trace("heal")
        network = self.cluster.network
        network.loss = network.duplicate = network.reorder = 0.0
        self.healed.set()
        await asyncio.gather(*faults)
        await self._play_on()
        sampling.cancel()
        figures = await conclude(self)
        saved = await self._save() if saving else b""
        for check in self.checks:
            await check.close([machine for machine in self.honest if machine.game.found])
        figures["broken"] = [*self.broken.values(), *self.scenario.missed(figures)]
        figures["waived"] = [f"{promise}: {why}" for promise, why in self.waived.items()]
        self.tasks.cancel()
        return Result(figures, self.measured.series, self.events, saved)

    async def _save(self) -> bytes:
        if keepers := [machine for machine in self.honest or self.players if machine.game.found]:
            return await game_file(keepers[0])
        raise Problem("No node that has the game is left running, so there is nothing to --save.")

    async def _gather(self) -> None:
        self.absent.update(self._regulars)
        for machine in self._present(0):
            await asyncio.sleep(1 / ARRIVALS_PER_S)
            self.arrive(machine)
        players = self.players

        def linked() -> bool:
            return all(m.game.ready and len(m.runner.peers.parts) >= len(players) - 1 for m in players)

        with suppress(TimeoutError):  # Those that are cut off join when they can.
            await until(linked, PATIENCE_S / 2)

    def _present(self, evening: int) -> list[Machine]:
        evenings = self.scenario.evenings
        return (
            [self._regulars[n] for n in evenings[evening].nodes]
            if evening < len(evenings)
            else self._regulars
        )

    async def _live(self) -> None:
        """Between evenings only the calendar moves, so a month costs nothing."""
        for number, evening in enumerate(self.scenario.evenings):
            if number:
                for machine in self.cluster.running:
                    self.go_home(machine)
                self.cluster.skipped_ms += round(evening.gap_hours * HOUR_MS)
                for machine in self._present(number):
                    self.arrive(machine)
            began = self.time
            self.trace("evening", nodes=evening.nodes, gap_hours=evening.gap_hours * bool(number))
            await asyncio.sleep(evening.seconds)
            self.measured.series.evenings.append(
                Episode(f"evening {number + 1}", evening.nodes, began, self.time)
            )
        for machine in [m for m in self.cluster.machines if m in self.absent and m not in self.visitors]:
            self.arrive(machine)
        await asyncio.sleep(max(self.scenario.seconds - self.time, 0) + 1e-6)

    async def _play_and_weigh(self) -> None:
        before = self.measured.traffic()
        cpu_before = time.process_time() + self.cluster.checks.spared_s
        await self._live()
        seconds = max(self.scenario.seconds, SAMPLE_S)
        cpu_s = time.process_time() + self.cluster.checks.spared_s - cpu_before
        self.costs["cpu_share"] = round(cpu_s / seconds / self.scenario.nodes, 4)
        for machine, traffic in self.measured.traffic().items():
            if machine.number < self.scenario.nodes:
                used = traffic - before.get(machine, Counter())
                self.measured.series.traffic.append((used["bytes out"] / seconds, used["bytes in"] / seconds))

    async def _play_on(self) -> None:
        """Whoever is left must come to agree, and be able to vote."""
        healed, self._agreed = self.time, False

        def silent() -> list[int]:
            return [m.number for m in self.honest if self.measured.voted.get(m, -1) < healed]

        with suppress(TimeoutError):
            await until(
                lambda: self._agreed and not (silent() or any(c.waiting(self.honest) for c in self.checks)),
                PATIENCE_S + 5 * self.scenario.rules.turn_ms / 1000,
            )
        if self._calm_since is not None:
            self.measured.stretch("heal_s", self.time - self._calm_since)
        if numbers := silent():
            self.broke("plays-on", f"node {numbers[0]} could not vote after the healing")
        elif self._agreed:
            for check in self.checks:
                if check.waiting(self.honest):
                    check.gave_up()

    async def _sample_forever(self, progress: Callable[[float], None]) -> None:
        samples = 0
        while True:
            await asyncio.sleep(SAMPLE_S)
            samples += 1
            honest = self.honest
            for machine in honest if self.scenario.scripts else ():
                machine.api.scripts.require()
            self._agreed = self.measured.sample(honest)
            if self._agreed and self._calm_since is not None:
                self.measured.stretch("heal_s", self.time - self._calm_since)
                self._calm_since = None
            if live := [m for m in honest if m.game.ready and not m.asleep]:
                self.referee.look(live)
                if samples % AUDIT_EVERY == 0:
                    machine = self.random.choice(live)
                    self.referee.audit(machine)
            self.company.update(live, self.watching, hindered=bool(self.hindrances))
            for check in self.checks:
                await check.look(live)
            progress(self.time)

    async def _inflict(self, fault: Fault) -> None:
        kind = self._kinds[fault.do]
        if fault.at or not kind.from_the_start:
            await self.playing.wait()
            await asyncio.sleep(self.random.uniform(*fault.at or (0, 0)))
        machines = [self.cluster.machines[number] for number in fault.nodes]
        if not kind.harmless:
            self.troubled.update(machines)
        began = self.time
        self._faults_on += 1
        self.hindrances += kind.hinders
        self._calm_since = None
        self.trace("fault", do=fault.do, nodes=fault.nodes)
        with kind.begin(self, machines, fault):
            if fault.lasting:
                await self.playing.wait()
                await wait_for_event(self.healed, self.random.uniform(*fault.lasting))
            elif not kind.instant:
                await self.healed.wait()
        self.trace("fault over", do=fault.do, nodes=fault.nodes)
        self.measured.series.faults.append(Episode(fault.do, fault.nodes, began, self.time))
        self._faults_on -= 1
        self.hindrances -= kind.hinders
        if not self._faults_on:
            self._calm_since = self.time


def simulate(
    scenario: Scenario,
    seed: int,
    *,
    tracing: bool = False,
    saving: bool = False,
    progress: Callable[[float], None] = lambda seconds: None,
) -> Result:
    async def main() -> Result:
        return await Simulation(scenario, seed, tracing).play(progress, saving)

    # Thousands of nodes make so many lasting objects that looking for cycles would take a fifth of the time.
    thresholds = gc.get_threshold()
    gc.collect(1)  # What the run before has left.
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    try:
        return run_virtually(main())
    except Exception as error:
        error.add_note(f"Repeat it with --seed {seed}.")
        raise
    finally:
        gc.set_threshold(*thresholds)
