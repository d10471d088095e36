"""A script's calls in live play. They run one at a time on its own thread, and the node plays on.

The node waits a moment for each, since most end at once and can then act in the same turn. All its waiting
comes out of a small allowance, so no number of slow calls can hold it up.
"""

import sys
from asyncio import TimerHandle, get_running_loop
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from time import perf_counter
from typing import NamedTuple

from node.rate_limit import RateLimit
from node.scripting.worker import Outcome, Worker
from zomes.api.errors import Refusal

CALL_LIMIT_S = 5.0
CHECK_EVERY_S = 0.25
"""A call's age is counted in checks, so a machine that was asleep does not add to it."""
MAX_WAITING = 10_000
SWITCH_INTERVAL_S = 0.0001
"""At Python's own 5 ms, a script that computes would delay the node that long at every read and write."""


class Patience:
    """How long the node may wait for calls: up to `each_s` for one, and `share` of its time for all."""

    def __init__(self, each_s: float, share: float) -> None:
        self._each_s = each_s
        self._microseconds = RateLimit(share * 1e6, each_s * 1e6)

    def wait_for(self, worker: Worker) -> Outcome | None:
        started = perf_counter()
        if not self._microseconds.take(started, 0):
            return None
        outcome = worker.attend(self._each_s)
        self._microseconds.charge(round((perf_counter() - started) * 1e6))
        return outcome


class Job(NamedTuple):
    work: Callable[[], object]
    done: Callable[[Outcome], object]


class Backlog:
    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._running: Job | None = None
        self._waiting: deque[Job] = deque()
        self._replaceable: dict[Hashable, Job] = {}
        self._check: TimerHandle | None = None

    def submit(self, job: Job, patience: Patience, key: Hashable = None) -> None:
        """A job with a key lets others go first, and gives way to a newer with its key. Raises Refusal."""
        if self._running is None:
            if outcome := patience.wait_for(worker := self._begin(job)):
                self._end(outcome)
            else:
                self._leave(worker)
        elif key is not None:
            self._replaceable[key] = job
        elif len(self._waiting) < MAX_WAITING:
            self._waiting.append(job)
        else:
            raise Refusal("Busy", "The host's script has too much to do. Try again in a moment.")

    def abandon(self, why: Refusal) -> None:
        """Refuse the jobs that have not begun."""
        while job := self._next():
            job.done(Outcome(None, why))

    def _next(self) -> Job | None:
        if self._waiting:
            return self._waiting.popleft()
        return self._replaceable.pop(next(iter(self._replaceable), None), None)

    def _begin(self, job: Job) -> Worker:
        if self._worker is None or self._worker.retired:
            self._worker = Worker(serves=True)
        self._running, self._worker.on_news = job, None
        self._worker.begin(job.work)
        return self._worker

    def _leave(self, worker: Worker) -> None:
        """Go back to play, and hear from the worker through the event loop."""
        loop, job = get_running_loop(), self._running

        def hear() -> None:
            if self._running is job and (outcome := worker.attend(0)):
                self._end(outcome)

        def tell() -> None:
            with suppress(RuntimeError):  # The node has stopped.
                loop.call_soon_threadsafe(hear)

        def check(age_s: float) -> None:
            if age_s >= CALL_LIMIT_S:
                self._end(worker.attend(0) or worker.overrun(CALL_LIMIT_S))
            else:
                self._check = loop.call_later(CHECK_EVERY_S, check, age_s + CHECK_EVERY_S)

        sys.setswitchinterval(SWITCH_INTERVAL_S)
        worker.on_news = tell
        loop.call_soon(hear)  # For news that came just before.
        check(0)

    def _end(self, outcome: Outcome) -> None:
        if self._check:
            self._check.cancel()
        assert self._running
        self._running.done(outcome)
        self._running = None
        if job := self._next():
            self._leave(self._begin(job))
