"""An event loop whose clock jumps to the next timer whenever nothing is left to do.

Timers that are due together run in the order in which they were set, and one machine's can be held back
while it sleeps.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import Context, ContextVar
from heapq import heappop, heappush
from itertools import count
from typing import Any, TypeVar

T = TypeVar("T")
OWNER: ContextVar[object] = ContextVar("owner", default=None)
"""The machine on whose behalf a callback runs. Tasks and timers inherit it."""


class VirtualLoop(asyncio.BaseEventLoop):
    _ready: deque[asyncio.Handle]

    def __init__(self) -> None:
        super().__init__()
        self._now = 1000.0
        self._timers: list[tuple[float, int, asyncio.TimerHandle]] = []
        self._order = count()
        self._asleep: dict[object, list[asyncio.TimerHandle]] = {}

    def time(self) -> float:
        return self._now

    def call_at(  # type: ignore[override]
        self, when: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> asyncio.TimerHandle:
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        heappush(self._timers, (when, next(self._order), timer))
        return timer

    def suspend(self, owner: object) -> None:
        self._asleep.setdefault(owner, [])

    def resume(self, owner: object) -> None:
        for timer in self._asleep.pop(owner, []):
            heappush(self._timers, (self._now, next(self._order), timer))

    def _run_once(self) -> None:
        ready = self._ready
        while not ready:
            if not self._timers:
                raise RuntimeError("Every task is waiting, and no timer is set.")
            when, _, timer = heappop(self._timers)
            if self._asleep and (owner := timer._context.get(OWNER)) in self._asleep:  # type: ignore[attr-defined]
                self._asleep[owner].append(timer)
            elif not timer.cancelled():
                self._now = max(self._now, when)
                ready.append(timer)
        for _ in range(len(ready)):
            if not (handle := ready.popleft()).cancelled():
                handle._run()

    def _write_to_self(self) -> None:
        pass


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
