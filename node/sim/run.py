"""One run: gather the nodes, play through the faults, heal, and see what held."""

import asyncio
import gc
import time
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any, NamedTuple

from node.errors import Problem
from node.sim.cluster import Cluster, Machine, until
from node.sim.crowd import host_guests
from node.sim.faults import FAULTS, FROM_THE_START, HARMLESS, NEVER_END, Fault
from node.sim.loop import run_virtually
from node.sim.meter import Meter, Series
from node.sim.referee import Referee
from node.sim.scenario import Scenario
from node.sim.verdict import conclude
from node.world import Tasks, wait_for_event
from zomes.errors import Refusal

SAMPLE_S = 0.2
AUDIT_EVERY = 10  # samples
ARRIVALS_PER_S = 50
PATIENCE_S = 60.0
"""How long nodes get to go live, and later to agree."""
SEEDS = 3
COLLECT_AFTER_OBJECTS = 200_000


class Result(NamedTuple):
    figures: dict[str, Any]
    series: Series
    events: list[dict[str, Any]]


class Run:
    def __init__(self, scenario: Scenario, seed: int, tracing: bool) -> None:
        self.scenario = scenario
        self.seed = seed
        self._tracing = tracing
        self._loop = asyncio.get_running_loop()
        self._created = self._play_began = self._loop.time()
        self.cluster = Cluster(seed, scenario.latency, scenario.loss)
        network = self.cluster.network
        network.duplicate, network.reorder = scenario.duplicate, scenario.reorder
        network.jitter_ms = network.jitter_ms if scenario.jitter is None else scenario.jitter
        self.random = Random(self.cluster.random.getrandbits(64))
        for _ in range(scenario.nodes + sum(len(f.nodes) for f in scenario.faults if f.do == "join")):
            self.cluster.add()
        self.game = b""
        self.tasks = Tasks()
        self.referee = Referee(self)
        self.meter = Meter(self)
        self.cheaters: set[Machine] = set()
        self.troubled: set[Machine] = set()
        """Those that a fault has touched. The others are spared."""
        self.stopped: dict[Machine, float] = {}
        """When each first stopped."""
        self.events: list[dict[str, Any]] = []
        self.costs: dict[str, float] = {}
        self._playing = asyncio.Event()
        self._healed = asyncio.Event()
        self._faults_on = 0
        self._calm_since: float | None = None
        self._agreed = False

    @property
    def elapsed(self) -> float:
        return self._loop.time() - self._created

    @property
    def time(self) -> float:
        """Seconds of play."""
        return self._loop.time() - self._play_began if self._playing.is_set() else 0.0

    @property
    def players(self) -> list[Machine]:
        return [machine for machine in self.cluster.running if machine.node.rooms]

    @property
    def honest(self) -> list[Machine]:
        return [machine for machine in self.players if machine not in self.cheaters]

    def trace(self, event: str, **details: object) -> None:
        if self._tracing:
            self.events.append({"seed": self.seed, "time": round(self.time, 4), "event": event, **details})

    def start(self, machine: Machine) -> None:
        """With an invite to a few nodes that are up, as a person would ask for."""
        if machine.running:
            return
        up = [m for m in self.cluster.running if m.address not in self.cluster.network.behind]
        plays = not self.scenario.players <= machine.number < self.scenario.nodes
        machine.start(*self.random.sample(up, min(len(up), SEEDS)), game=self.game if plays else None)
        self.trace("start", node=machine.number)
        if plays and self.scenario.scripts:
            machine.node.scripts.load(self.scenario.scripts)
        if not self.game:
            self.game = machine.context.run(machine.node.found, self.scenario.rules).id
        if plays:
            self.meter.attach(machine)
            if self._playing.is_set():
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
                machine.room.bots.add(machine.node.scripts.bot(name), name)
            except Refusal as refusal:
                raise Problem(refusal.message) from refusal

    async def play(self, progress: Callable[[float], None]) -> Result:
        faults = [self.tasks.spawn(self._inflict(fault)) for fault in self.scenario.faults]
        await self._gather()
        self._play_began = self._loop.time()
        self._playing.set()
        for machine in self.players:
            machine.context.run(self.seat, machine)
        sampling = self.tasks.spawn(self._sample_forever(progress))
        await self._play_and_weigh()
        self.trace("heal")
        network = self.cluster.network
        network.loss = network.duplicate = network.reorder = 0.0
        self._healed.set()
        await asyncio.gather(*faults)
        await self._play_on()
        sampling.cancel()
        figures = await conclude(self)
        self.tasks.cancel()
        return Result(figures, self.meter.series, self.events)

    async def _gather(self) -> None:
        for machine in self.cluster.machines[: self.scenario.nodes]:
            await asyncio.sleep(1 / ARRIVALS_PER_S)
            self.start(machine)
        players = self.players

        def linked() -> bool:
            return all(m.room.caught_up and len(m.room.mesh.peers) >= len(players) - 1 for m in players)

        with suppress(TimeoutError):  # Those that are cut off join when they can.
            await until(linked, PATIENCE_S / 2)

    async def _play_and_weigh(self) -> None:
        nodes = {machine: machine.node for machine in self.players}
        before = [node.wire.traffic.copy() for node in nodes.values()]
        cpu_before = time.process_time() + self.cluster.spared_cpu_s
        await asyncio.sleep(self.scenario.seconds + 1e-6)
        seconds = max(self.scenario.seconds, SAMPLE_S)
        cpu_s = time.process_time() + self.cluster.spared_cpu_s - cpu_before
        self.costs["cpu_share"] = round(cpu_s / seconds / self.scenario.nodes, 4)
        for node, earlier in zip(nodes.values(), before, strict=True):
            used = node.wire.traffic - earlier
            self.meter.series.traffic.append((used["bytes out"] / seconds, used["bytes in"] / seconds))

    async def _play_on(self) -> None:
        """Whoever is left must come to agree, and be able to vote."""
        healed, self._agreed = self.time, False

        def silent() -> list[int]:
            return [m.number for m in self.honest if self.meter.voted.get(m, -1) < healed]

        with suppress(TimeoutError):
            await until(
                lambda: self._agreed and not silent(), PATIENCE_S + 5 * self.scenario.rules.turn_ms / 1000
            )
        if self._calm_since is not None:
            self.meter.stretch("heal_s", self.time - self._calm_since)
        if numbers := silent():
            self.referee.broke("plays-on", f"node {numbers[0]} could not vote after the healing")

    async def _sample_forever(self, progress: Callable[[float], None]) -> None:
        samples = 0
        while True:
            await asyncio.sleep(SAMPLE_S)
            samples += 1
            honest = self.honest
            for machine in honest if self.scenario.scripts else ():
                machine.node.scripts.require()
            self._agreed = self.meter.sample(honest)
            if self._agreed and self._calm_since is not None:
                self.meter.stretch("heal_s", self.time - self._calm_since)
                self._calm_since = None
            if live := [m for m in honest if m.room.caught_up and not m.asleep]:
                self.referee.look(live)
                if samples % AUDIT_EVERY == 0:
                    machine = self.random.choice(live)
                    machine.context.run(machine.room._tick)  # Takes in what has just come into effect.
                    self.referee.audit(machine)
            progress(self.time)

    async def _inflict(self, fault: Fault) -> None:
        if fault.at or fault.do not in FROM_THE_START:
            await self._playing.wait()
            await asyncio.sleep(self.random.uniform(*fault.at or (0, 0)))
        machines = [self.cluster.machines[number] for number in fault.nodes]
        if fault.do not in HARMLESS:
            self.troubled.update(machines)
        began = self.time
        self._faults_on += 1
        self._calm_since = None
        self.trace("fault", do=fault.do, nodes=fault.nodes)
        with FAULTS[fault.do](self, machines, fault):
            if fault.lasting:
                await self._playing.wait()
                await wait_for_event(self._healed, self.random.uniform(*fault.lasting))
            elif fault.do not in NEVER_END:
                await self._healed.wait()
        self.trace("fault over", do=fault.do, nodes=fault.nodes)
        self.meter.series.faults.append((fault.do, began, self.time))
        self._faults_on -= 1
        if not self._faults_on:
            self._calm_since = self.time


def simulate(
    scenario: Scenario,
    seed: int,
    *,
    tracing: bool = False,
    progress: Callable[[float], None] = lambda seconds: None,
) -> Result:
    async def main() -> Result:
        return await Run(scenario, seed, tracing).play(progress)

    # Thousands of nodes make so many lasting objects that looking for cycles would take a fifth of the time.
    thresholds = gc.get_threshold()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    try:
        return run_virtually(main())
    except Exception as error:
        error.add_note(f"Repeat it with --seed {seed}.")
        raise
    finally:
        gc.set_threshold(*thresholds)
