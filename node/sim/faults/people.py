"""What people do: come late, leave their seats, or drop in once and never return."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from node.sim.cluster import Machine, until
from node.sim.faults.kind import FaultKind
from node.sim.run import Run
from node.sim.scenario import Fault

VISIT_S = 5.0
"""A visitor leaves once it has voted, or else after this long."""


@contextmanager
def _join(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
    for machine in machines:
        run.start(machine)
    yield


@contextmanager
def _leave(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
    for machine in machines:
        run.unseat(machine)
    yield
    for machine in machines:
        if machine in run.watching:
            run.watching.remove(machine)
            run.seat(machine)


async def _visit(run: Run, hosts: list[Machine], after_s: float) -> None:
    await asyncio.sleep(after_s)
    visitor = run.cluster.add()
    run.troubled.add(visitor)
    run.visitors.add(visitor)
    run.start(visitor, hosts)
    with suppress(TimeoutError):
        await until(lambda: visitor in run.measured.voted or run.healed.is_set(), VISIT_S)
    run.stop(visitor, politely=run.random.random() < 0.5)


@contextmanager
def _visitors(run: Run, hosts: list[Machine], fault: Fault) -> Iterator[None]:
    within_s = min(
        run.scenario.seconds - run.time, fault.lasting[0] if fault.lasting else run.scenario.seconds
    )
    for number in range(fault.how_many):
        run.tasks.spawn(_visit(run, hosts, within_s * number / fault.how_many))
    yield


FAULTS = {
    "join": FaultKind(_join, instant=True, harmless=True),
    "leave": FaultKind(_leave),
    "visitors": FaultKind(_visitors, harmless=True, needs=("count",)),
}
