"""Faults that scripts define, and the handle through which they act."""

import asyncio
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from node.errors import Problem
from node.scripting.faults import FaultHandler
from node.scripting.library import Library
from node.sim.cluster import Machine
from node.sim.faults.kind import FaultKind, keep_doing
from node.sim.faults.links import dropping
from node.sim.faults.registry import FAULTS
from node.sim.faults.settings import read_fault
from node.sim.measurements import Episode
from node.sim.run import Run
from zomes.api.state import StateJson

SHORTEST_WAIT_S = 0.001  # Or a loop that waits for nothing would stop virtual time.


class RunHandle:
    """A FaultHandle."""

    def __init__(self, run: Run, machines: list[Machine], fail: Callable[[Exception], Problem]) -> None:
        self._run = run
        self._fail = fail
        self.nodes = tuple(machine.number for machine in machines)
        self.random = run.random

    @property
    def running(self) -> tuple[int, ...]:
        return tuple(machine.number for machine in self._run.cluster.running)

    @property
    def time(self) -> float:
        return self._run.time

    async def wait(self, seconds: float) -> None:
        await asyncio.sleep(max(seconds, SHORTEST_WAIT_S))

    @contextmanager
    def during(self, do: str, nodes: int | Iterable[int], **keys: float) -> Iterator[None]:
        listed = [nodes] if isinstance(nodes, int) else list(nodes)
        # With a `for`, the fault is undone when the block ends.
        fault = read_fault({"do": do, "nodes": listed, "for": self._run.scenario.seconds, **keys}, FAULTS)
        machines, began = list(map(self._machine, fault.nodes)), self.time
        self._run.troubled.update(machines)
        context = FAULTS[fault.do].begin(self._run, machines, fault)
        context.__enter__()
        try:
            yield
        finally:  # Being cancelled is how a script's fault normally ends.
            if not self._run.tasks.closed:
                context.__exit__(None, None, None)
                self._run.measured.series.faults.append(Episode(fault.do, fault.nodes, began, self.time))

    def dropping(self, drops: Callable[[int, int], bool]) -> AbstractContextManager[None]:
        def ask(sender: int, receiver: int) -> bool:
            try:
                return drops(sender, receiver)
            except Exception as error:
                raise self._fail(error) from error

        return dropping(self._run, ask)

    def state(self, node: int) -> StateJson | None:
        machine = self._machine(node)
        return machine.game.state() if machine in self._run.players and machine.game.found else None

    def _machine(self, node: int) -> Machine:
        machines = self._run.cluster.machines
        if node not in range(len(machines)):
            raise ValueError(f"there is no node {node!r}; the nodes are 0 to {len(machines) - 1}")
        return machines[node]


def _problem(name: str, path: Path, error: Exception) -> Problem:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    place = f"{path}:{lines[-1]}" if lines else path
    return Problem(f"The fault {name} failed. {place}: {type(error).__name__}: {error}.")


async def _perform(name: str, path: Path, handler: FaultHandler, run: Run, machines: list[Machine]) -> None:
    fail = partial(_problem, name, path)
    try:
        await handler(RunHandle(run, machines, fail))
    except Exception as error:
        raise fail(error) from error


def scripted_faults(folder: Path | None) -> dict[str, FaultKind]:
    """Loaded afresh for each run, so that no run sees what another left in a script's variables."""
    kinds: dict[str, FaultKind] = {}
    library = Library()
    if folder:
        library.load(folder)
    for slot, script in library.scripts():
        for name, handler in script.faults.items():
            if name in kinds or name in FAULTS:
                raise Problem(f"There is already a fault called {name}; rename the one in {slot.path}.")
            kinds[name] = FaultKind(keep_doing(partial(_perform, name, slot.path, handler)), hinders=True)
    return kinds
