"""What a script's own fault can do to a simulated run. Nodes are named by their numbers."""

from collections.abc import Callable, Coroutine, Iterable
from contextlib import AbstractContextManager
from random import Random
from typing import Any, Protocol

from zomes.api.state import StateJson


class FaultHandle(Protocol):
    @property
    def nodes(self) -> tuple[int, ...]:
        """Those that the scenario names for this fault."""

    @property
    def running(self) -> tuple[int, ...]:
        """Every node that is up now."""

    @property
    def time(self) -> float:
        """Seconds of play."""

    @property
    def random(self) -> Random:
        """Seeded. Use no other, or a seed will not repeat its run."""

    async def wait(self, seconds: float) -> None:
        """In virtual time."""

    def during(self, do: str, nodes: int | Iterable[int], **keys: float) -> AbstractContextManager[None]:
        """Any built-in fault, for the length of a `with` block. `keys` are a scenario's, such as `by`."""

    def dropping(self, drops: Callable[[int, int], bool]) -> AbstractContextManager[None]:
        """For the length of a `with` block, lose each datagram of which `drops(sender, receiver)` is true."""

    def state(self, node: int) -> StateJson | None:
        """What `getState` gives on a node, or None while it is down or lacks the game."""


FaultHandler = Callable[[FaultHandle], Coroutine[Any, Any, None]]
