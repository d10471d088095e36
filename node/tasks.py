"""Owns background work: none fails unseen, and none outlives its owner."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from node.errors import Problem
from node.rate_limit import RateLimit

T = TypeVar("T")

RESTART_AFTER_S = 1.0
FAILURES_PER_MINUTE = 5


class Tasks:
    def __init__(self, give_up: Callable[[Problem], None] = lambda problem: None) -> None:
        """`give_up` is called when supervised work keeps failing."""
        self._give_up = give_up
        self._failures = RateLimit(FAILURES_PER_MINUTE / 60, FAILURES_PER_MINUTE)
        self._running: dict[asyncio.Task[Any], None] = {}
        self.closed = False

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """For work that ends by itself, and that something asks for again if it fails."""
        task = asyncio.get_running_loop().create_task(work)
        self._running[task] = None
        task.add_done_callback(self._done)
        if self.closed:
            task.cancel()
        return task

    def keep_running(self, work: Callable[..., Awaitable[None]], *args: object) -> None:
        """For work that the node cannot do without. It is started again whenever it fails."""

        async def supervise() -> None:
            while True:
                try:
                    return await work(*args)
                except Exception as error:
                    self.failed(work.__qualname__, error)
                await asyncio.sleep(RESTART_AFTER_S)

        self.spawn(supervise())

    def failed(self, what: str, error: Exception) -> None:
        """For work that the node cannot do without, and that will be tried again."""
        _report(f"{what} failed", error)
        if not self._failures.take(asyncio.get_running_loop().time()):
            self._give_up(Problem(f"The node has stopped, because {what} keeps failing: {error!r}."))

    def cancel(self) -> None:
        self.closed = True
        for task in self._running:
            task.cancel()

    def _done(self, task: asyncio.Task[Any]) -> None:
        del self._running[task]
        if not task.cancelled() and (error := task.exception()):
            _report("A background task failed", error)


def _report(message: str, error: BaseException) -> None:
    asyncio.get_running_loop().call_exception_handler({"message": message, "exception": error})


async def wait_for_event(event: asyncio.Event, seconds: float) -> bool:
    """Wait at most so long; True if the event was set."""
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False
