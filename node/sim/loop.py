"""An event loop whose clock jumps to the next timer whenever nothing is left to do.

Timers that are due together run in the order in which they were set, and one machine's can be held back
while it sleeps.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import Context, ContextVar, copy_context
from heapq import heappop, heappush
from itertools import count
from typing import Any, TypeVar, TypeVarTuple

from msgspec import Struct

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
OWNER: ContextVar[object] = ContextVar("owner", default=None)
"""The machine on whose behalf a callback runs. Tasks and timers inherit it."""


class Callback(Struct, eq=False):
    """Stands in for asyncio's handles, whose aids to debugging would take a tenth of a run's time."""

    callback: Callable[..., object] | None
    args: tuple[Any, ...]
    context: Context

    def cancel(self) -> None:
        self.callback, self.args = None, ()

    def cancelled(self) -> bool:
        return self.callback is None


class VirtualLoop(asyncio.BaseEventLoop):
    _ready: deque[Any]

    def __init__(self) -> None:
        super().__init__()
        self.now = 1000.0
        self._timers: list[tuple[float, int, Callback]] = []
        self._order = count()
        self._asleep: dict[object, list[Callback]] = {}

    def time(self) -> float:
        return self.now

    def call_soon(self, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None) -> Any:
        self._ready.append(call := Callback(callback, args, copy_context() if context is None else context))
        return call

    def call_later(
        self, delay: float, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None
    ) -> Any:
        call = Callback(callback, args, copy_context() if context is None else context)
        heappush(self._timers, (self.now + delay, next(self._order), call))
        return call

    def call_at(
        self, when: float, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None
    ) -> Any:
        return self.call_later(when - self.now, callback, *args, context=context)

    def call_soon_threadsafe(
        self, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None
    ) -> Any:
        return self.call_soon(callback, *args, context=context)

    def suspend(self, owner: object) -> None:
        self._asleep.setdefault(owner, [])

    def resume(self, owner: object) -> None:
        for call in self._asleep.pop(owner, []):
            heappush(self._timers, (self.now, next(self._order), call))

    def _run_once(self) -> None:
        """Until the loop is stopped: whatever is ready, or else the next timer."""
        ready, timers, asleep = self._ready, self._timers, self._asleep
        while True:
            if ready:
                call = ready.popleft()
            elif not timers:
                raise RuntimeError("Every task is waiting, and no timer is set.")
            else:
                when, _, call = heappop(timers)
                if asleep and (owner := call.context.get(OWNER)) in asleep:
                    asleep[owner].append(call)
                    continue
                if when > self.now and call.callback:
                    self.now = when
            try:
                if call.callback:
                    call.context.run(call.callback, *call.args)
            except (Exception, asyncio.CancelledError) as error:
                self.call_exception_handler({"message": "A callback failed", "exception": error})
            if self._stopping:  # type: ignore[attr-defined]
                return


def run_virtually(main: Coroutine[Any, Any, T]) -> T:
    """Run to the end in virtual time. The first failure of any callback or task is raised."""
    failures: list[BaseException] = []

    def fail(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        failures.append(context.get("exception") or RuntimeError(context["message"]))
        task.cancel()

    async def watch() -> T:
        return await task

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.get_loop().set_exception_handler(fail)
        task = runner.get_loop().create_task(main)
        try:
            return runner.run(watch())
        finally:
            if failures:
                raise failures[0]
