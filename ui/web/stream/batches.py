"""Serves all the sockets in batches: first what has arrived, and then what is to be sent.

Taking turns with Python for each message slows the kernel as well. And a crowd that presses or leaves all at
once must not hold up the game, so a batch has a time limit.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from time import perf_counter

LONGEST_READING_S = 0.005


class Batches:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._reads: deque[Callable[[], None]] = deque()
        self._writes: deque[Callable[[], None]] = deque()
        self._planned = False

    def read_soon(self, read: Callable[[], None]) -> None:
        self._reads.append(read)
        if not self._planned:
            self._plan()

    def write_soon(self, write: Callable[[], None]) -> None:
        self._writes.append(write)
        if not self._planned:
            self._plan()

    def _plan(self) -> None:
        self._planned = True
        self._loop.call_soon(self._run)

    def _run(self) -> None:
        reads, writes, deadline = self._reads, self._writes, perf_counter() + LONGEST_READING_S
        try:
            while reads and perf_counter() < deadline:
                reads.popleft()()
            while writes:
                writes.popleft()()
        finally:
            self._planned = False
            if reads or writes:
                self._plan()
