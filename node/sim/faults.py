"""What can go wrong. Each fault is a context: it begins on entry, and ends on exit."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from node.net.address import Address
from node.sim import cheats, outsiders
from node.sim.cluster import Machine
from node.sim.run import Run
from node.sim.scenario import Fault
from node.storage.store import Store

CHURN_S = (0.5, 4.0)


Begin = Callable[[Run, list[Machine], Fault], AbstractContextManager[None]]


@contextmanager
def _cut(run: Run, machines: list[Machine], _: Fault, *, inward: bool, outward: bool) -> Iterator[None]:
    inside = {machine.address for machine in machines}

    def drops(source: Address, target: Address, _: bytes) -> bool:
        return (source in inside) != (target in inside) and (outward if source in inside else inward)

    run.cluster.network.filters.append(drops)
    yield
    run.cluster.network.filters.remove(drops)


@contextmanager
def _nat(run: Run, machines: list[Machine], _: Fault, *, strict: bool, shared: bool) -> Iterator[None]:
    network = run.cluster.network
    for machine in machines:
        if machine is machines[0] or not shared:
            router = network.add_router(strict=strict)
        network.behind[machine.address] = router
    yield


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
def _sleep(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
    for machine in machines:
        if machine.running:
            machine.sleep()
    yield
    for machine in machines:
        machine.wake()


@contextmanager
def _move(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
    for machine in machines:
        machine.move()
    yield


@contextmanager
def _join(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
    for machine in machines:
        run.start(machine)
    yield


@contextmanager
def _keep_doing(
    work: Callable[[Run, list[Machine]], Coroutine[Any, Any, None]],
    run: Run,
    machines: list[Machine],
    _: Fault,
) -> Iterator[None]:
    task = run.tasks.spawn(work(run, machines))
    yield
    task.cancel()


@contextmanager
def _churn(run: Run, machines: list[Machine], fault: Fault) -> Iterator[None]:
    async def flicker(run: Run, machines: list[Machine]) -> None:
        while True:
            machine = run.random.choice(machines)
            if machine.running:
                run.stop(machine, politely=run.random.random() < 0.5)
            else:
                run.start(machine)
            await asyncio.sleep(run.random.uniform(*CHURN_S) / len(machines))

    with _keep_doing(flicker, run, machines, fault):
        yield
    for machine in machines:
        run.start(machine)


FAULTS: dict[str, Begin] = {
    "partition": partial(_cut, inward=True, outward=True),
    "mute": partial(_cut, inward=False, outward=True),
    "deafen": partial(_cut, inward=True, outward=False),
    "nat": partial(_nat, strict=False, shared=False),
    "strict-nat": partial(_nat, strict=True, shared=False),
    "shared-nat": partial(_nat, strict=True, shared=True),
    "move": _move,
    "crash": partial(_stop, politely=False),
    "quit": partial(_stop, politely=True),
    "churn": _churn,
    "wipe": _wipe,
    "restore": _restore,
    "twin": _twin,
    "skew": _skew,
    "sleep": _sleep,
    "join": _join,
    **{name: partial(_keep_doing, work) for name, work in (cheats.CHEATS | outsiders.ATTACKS).items()},
}
SWAPS_DISK = ("wipe", "restore")
FROM_THE_START = ("nat", "strict-nat", "shared-nat", "skew", "partition", "mute", "deafen")
"""With no `at`, these are in place before any node starts. The others then begin with play."""
NEVER_END = ("nat", "strict-nat", "shared-nat", "move", "crash", "quit", "twin", "skew", "join")
"""With no `for`, these are over as soon as they have happened. The others then last until the healing."""
HARMLESS = ("nat", "strict-nat", "shared-nat", "join", *outsiders.ATTACKS)
"""The nodes that these name still count as spared."""
