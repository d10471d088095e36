"""Faults of the network: cuts, bad links, routers and changes of address."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from node.net.address import Address
from node.sim.cluster import Machine
from node.sim.faults.kind import FaultKind
from node.sim.network import BadLink
from node.sim.run import Run
from node.sim.scenario import Fault


@contextmanager
def dropping(run: Run, drops: Callable[[int, int], bool]) -> Iterator[None]:
    """Lose whatever goes from one numbered machine to another, if `drops` says so. Moving is no escape."""
    numbers, filters = run.cluster.numbers, run.cluster.network.filters

    def by_address(source: Address, target: Address, _: bytes) -> bool:
        return source in numbers and target in numbers and drops(numbers[source], numbers[target])

    filters.append(by_address)
    try:
        yield
    finally:
        filters.remove(by_address)


def _cut(
    run: Run, _: list[Machine], fault: Fault, *, inward: bool, outward: bool
) -> AbstractContextManager[None]:
    inside = set(fault.nodes)
    return dropping(run, lambda a, b: (a in inside) != (b in inside) and (outward if a in inside else inward))


def _split(run: Run, _: list[Machine], fault: Fault) -> AbstractContextManager[None]:
    groups = fault.groups or [(number,) for number in fault.nodes]
    group_of = {number: group for group in groups for number in group}
    return dropping(run, lambda a, b: group_of.get(a) != group_of.get(b))


@contextmanager
def _bad_link(run: Run, _: list[Machine], fault: Fault) -> Iterator[None]:
    numbers, inside = run.cluster.numbers, set(fault.nodes)
    link = BadLink(lambda address: numbers.get(address) in inside, fault.loss, fault.latency)
    run.cluster.network.bad_links.append(link)
    yield
    run.cluster.network.bad_links.remove(link)


@contextmanager
def _nat(run: Run, machines: list[Machine], _: Fault, *, strict: bool, shared: bool) -> Iterator[None]:
    network = run.cluster.network
    for machine in machines:
        if machine is machines[0] or not shared:
            router = network.add_router(strict=strict)
        network.behind[machine.address] = router
    yield


@contextmanager
def _move(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
    for machine in machines:
        machine.move()
    yield


def _router(*, strict: bool, shared: bool) -> FaultKind:
    begin = partial(_nat, strict=strict, shared=shared)
    return FaultKind(begin, from_the_start=True, instant=True, harmless=True)


FAULTS = {
    "partition": FaultKind(partial(_cut, inward=True, outward=True), from_the_start=True),
    "split": FaultKind(_split, from_the_start=True),
    "mute": FaultKind(partial(_cut, inward=False, outward=True), from_the_start=True, hinders=True),
    "deafen": FaultKind(partial(_cut, inward=True, outward=False), from_the_start=True, hinders=True),
    "bad-link": FaultKind(_bad_link, from_the_start=True, hinders=True, takes=("loss", "latency")),
    "nat": _router(strict=False, shared=False),
    "strict-nat": _router(strict=True, shared=False),
    "shared-nat": _router(strict=True, shared=True),
    "move": FaultKind(_move, instant=True),
}
