"""Faults of machines: their processes, disks and clocks."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from node.sim.cluster import Machine
from node.sim.faults.kind import FaultKind, keep_doing
from node.sim.run import Run
from node.sim.scenario import Fault
from node.storage.store import Store

CHURN_S = (0.5, 4.0)


@contextmanager
def _stop(run: Run, machines: list[Machine], fault: Fault, *, politely: bool) -> Iterator[None]:
    for machine in machines:
        run.stop(machine, politely=politely)
    yield
    if fault.lasting:
        for machine in machines:
            run.start(machine)


@contextmanager
def _wipe(run: Run, machines: list[Machine], fault: Fault) -> Iterator[None]:
    with _stop(run, machines, fault, politely=False):
        for machine in machines:
            machine.store = Store()
        yield


@contextmanager
def _restore(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
    backups = [machine.backup() for machine in machines]
    yield
    for machine, backup in zip(machines, backups, strict=True):
        run.stop(machine)
        machine.store = backup
        run.start(machine)


@contextmanager
def _twin(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
    for machine in machines:
        twin = run.cluster.add()
        twin.key, twin.store = machine.key, machine.backup()
        run.troubled.add(twin)
        run.start(twin)
    yield


@contextmanager
def _skew(run: Run, machines: list[Machine], fault: Fault) -> Iterator[None]:
    for machine in machines:
        machine.world.skew_ms += round(1000 * run.random.uniform(*fault.by or (0, 0)))
    yield
    if fault.lasting:
        for machine in machines:
            machine.world.skew_ms = 0


@contextmanager
def _suspend(how: Callable[[Machine], None], run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
    for machine in machines:
        if machine.running:
            how(machine)
    yield
    for machine in machines:
        machine.wake()


async def _flicker(run: Run, machines: list[Machine]) -> None:
    while True:
        machine = run.random.choice(machines)
        if machine.running:
            run.stop(machine, politely=run.random.random() < 0.5)
        else:
            run.start(machine)
        await asyncio.sleep(run.random.uniform(*CHURN_S) / len(machines))


@contextmanager
def _churn(run: Run, machines: list[Machine], fault: Fault) -> Iterator[None]:
    with keep_doing(_flicker)(run, machines, fault):
        yield
    for machine in machines:
        run.start(machine)


FAULTS = {
    "crash": FaultKind(partial(_stop, politely=False), instant=True),
    "quit": FaultKind(partial(_stop, politely=True), instant=True),
    "churn": FaultKind(_churn),
    "wipe": FaultKind(_wipe, needs=("for",)),
    "restore": FaultKind(_restore, needs=("for",)),
    "twin": FaultKind(_twin, instant=True),
    "skew": FaultKind(_skew, from_the_start=True, instant=True, needs=("by",)),
    "sleep": FaultKind(partial(_suspend, Machine.sleep)),
    "stall": FaultKind(partial(_suspend, Machine.freeze)),
}
