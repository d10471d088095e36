"""What a node takes from outside, so that the simulator can supply its own."""

import asyncio
import socket
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random, SystemRandom
from typing import Any, TypeVar

from crdt.codec import Invalid
from crdt.entry import Entry, check_signature

T = TypeVar("T")
_HELPER = ThreadPoolExecutor(1, "signatures")  # PyNaCl releases the interpreter's lock.


def _well_signed(entries: list[Entry]) -> set[bytes]:
    good = set()
    for entry in entries:
        with suppress(Invalid):
            check_signature(entry)
            good.add(entry.raw)
    return good


class World:
    """The real one. Timers use the running event loop's clock."""

    def __init__(self) -> None:
        self.random: Random = SystemRandom()
        self.check_signature: Callable[[Entry], None] = check_signature

    def wall_ms(self) -> int:
        return time.time_ns() // 1_000_000

    def well_signed(self, entries: list[Entry]) -> set[bytes]:
        """The bytes of those entries whose signatures hold. Two cores share the work."""
        half = len(entries) // 2
        theirs = _HELPER.submit(_well_signed, entries[:half])
        return _well_signed(entries[half:]) | theirs.result()

    async def resolve(self, host: str) -> list[str]:
        """A name's IPv4 addresses; none if it cannot be looked up."""
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, None, family=socket.AF_INET)
        except (OSError, UnicodeError):
            return []
        return list(dict.fromkeys(str(info[4][0]) for info in found))


class Tasks:
    """Owns background tasks: none fails unseen, and none outlives its owner."""

    def __init__(self) -> None:
        self._running: dict[asyncio.Task[Any], None] = {}
        self._closed = False

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.get_running_loop().create_task(work)
        self._running[task] = None
        task.add_done_callback(self._done)
        if self._closed:
            task.cancel()
        return task

    def cancel(self) -> None:
        self._closed = True
        for task in self._running:
            task.cancel()

    def _done(self, task: asyncio.Task[Any]) -> None:
        del self._running[task]
        if not task.cancelled() and (error := task.exception()):
            task.get_loop().call_exception_handler(
                {"message": "A background task failed", "exception": error}
            )


async def wait_for_event(event: asyncio.Event, seconds: float) -> bool:
    """Wait at most so long; True if the event was set."""
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False
