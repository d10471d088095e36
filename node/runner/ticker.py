"""Calls a runner's tick, and never with a time that is ahead of what the node has read from its socket."""

import asyncio
from collections.abc import Callable
from contextvars import copy_context

from node.clock import Clock

STALL_MS = 50
"""A tick this late follows a stall of the process. It is also the longest that a tick then waits."""


class Ticker:
    def __init__(self, clock: Clock, received: Callable[[], int], tick: Callable[[int], None]) -> None:
        """`received` counts what the socket has delivered."""
        self._clock = clock
        self._received = received
        self._tick = tick
        self._loop = asyncio.get_running_loop()
        self._context = copy_context()  # Ticks belong to the node, whoever asks for one.
        self._timer: asyncio.Handle | None = None
        self._due_ms = float("inf")  # By the machine's own clock, which no peer can step.
        self.ticking = False

    def between_ticks(self, now: int) -> bool:
        """False during a tick, and while one is overdue."""
        return not self.ticking and now - self._clock.offset_ms <= self._due_ms + STALL_MS

    def schedule(self, now: int, delay_ms: int) -> None:
        self.cancel()
        self._due_ms = now - self._clock.offset_ms + delay_ms
        if delay_ms:
            self._timer = self._loop.call_later(delay_ms / 1000, self._fire, context=self._context)
        else:
            self._timer = self._loop.call_soon(self._fire, context=self._context)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _fire(self, received: int = -1, deadline: float = float("inf")) -> None:
        self._timer = None
        now = self._clock.notice_jump(steady := self._loop.time())
        # Timers run before sockets are read, and without the votes that wait there the ball would be missed.
        if not self.between_ticks(now) and received != self._received() and steady < deadline:
            deadline = min(deadline, steady + STALL_MS / 1000)
            self._timer = self._loop.call_later(0.001, self._fire, self._received(), deadline)
            return
        self.ticking = True
        try:
            self._tick(now)
        finally:
            self.ticking = False
