"""What the simulator must know of each kind of fault."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from node.sim.cluster import Machine
from node.sim.run import Run
from node.sim.scenario import Fault

Begin = Callable[[Run, list[Machine], Fault], AbstractContextManager[None]]
Work = Callable[[Run, list[Machine]], Coroutine[Any, Any, None]]


class FaultKind(NamedTuple):
    begin: Begin
    from_the_start: bool = False
    """With no `at`, it is in place before any node starts. Others then begin with play."""
    instant: bool = False
    """With no `for`, it is over as soon as it has happened. Others then last until the healing."""
    harmless: bool = False
    """The nodes that it names still count as spared."""
    hinders: bool = False
    """While it lasts, nodes that seem connected may not hear each other, and so need not settle."""
    needs: tuple[str, ...] = ()
    """Keys that a scenario must give it."""
    takes: tuple[str, ...] = ()
    """Keys that it may be given, besides those and `at` and `for`."""


def keep_doing(work: Work) -> Begin:
    """A fault that is a task, cancelled when the fault ends."""

    @contextmanager
    def begin(run: Run, machines: list[Machine], _: Fault) -> Iterator[None]:
        task = run.tasks.spawn(work(run, machines))
        yield
        task.cancel()

    return begin
