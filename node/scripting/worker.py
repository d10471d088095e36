"""Runs scripts where the node can walk away from them.

A script runs on a thread of its own. What it asks of the game is handed back and done on the node's thread.
If no result comes in time, the thread is interrupted. That needs no signals, so it is the same on every
platform, and it also covers a script that is blocked in a sleep or a read.
"""

import math
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from zomes.api.errors import Refusal

T = TypeVar("T")
SLICE_S = 0.05
"""Time is charged in slices no longer than this, so a machine that was asleep does not count."""
MAX_INTERRUPTIONS = 10


class Overrun(Exception):
    def __init__(self, seconds: float, stack: traceback.StackSummary) -> None:
        super().__init__(f"still running after {seconds:g} s")
        self.stack = stack


class Outcome(NamedTuple):
    value: Any
    error: BaseException | None

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value


def _attempt(work: Callable[[], object]) -> Outcome:
    try:
        return Outcome(work(), None)
    except BaseException as error:  # A script's sys.exit() must not end the node.
        return Outcome(None, error)


class _Interruption(BaseException):
    """Python makes this on the thread that it interrupts, which lets it park one that keeps catching it."""

    def __init__(self) -> None:
        if isinstance(worker := threading.current_thread(), Worker):
            worker.interruptions += 1
            if worker.interruptions >= MAX_INTERRUPTIONS:
                threading.Event().wait()


class Worker(threading.Thread):
    def __init__(self, *, serves: bool) -> None:
        """`serves` says that the node's own thread will be the one that waits."""
        super().__init__(name="script", daemon=True)
        self.serves = serves
        self.retired = False
        self.abandoned = False
        """Ctrl-C cut a call short. It may never end, so tidying up must not wait for another."""
        self.interruptions = 0
        self.on_news: Callable[[], None] | None = None
        """Called on this thread when there is something to `attend` to."""
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._news: SimpleQueue[Outcome | Callable[[], object]] = SimpleQueue()
        self._answers: SimpleQueue[Outcome] = SimpleQueue()
        self.start()

    def run(self) -> None:
        with suppress(_Interruption):
            while not self.retired:
                self._tell(_attempt(self._jobs.get()))

    def begin(self, work: Callable[[], object]) -> None:
        self._jobs.put(work)

    def attend(self, seconds: float) -> Outcome | None:
        """Do what the work asks of the node for so long, and give its outcome if it ends."""
        deadline = perf_counter() + seconds
        with suppress(Empty):
            while not isinstance(news := self._news.get(timeout=max(deadline - perf_counter(), 0)), Outcome):
                self._answers.put(_attempt(news))
                if perf_counter() > deadline:
                    return None
            return news
        return None

    def perform(self, work: Callable[[], object], limit_s: float) -> Outcome:
        self.begin(work)
        left = limit_s
        while left > 0:
            if outcome := self.attend(SLICE_S):
                return outcome
            left -= SLICE_S
        return self.overrun(limit_s)

    def overrun(self, limit_s: float) -> Outcome:
        """Give up on the work, and retire."""
        stack = traceback.extract_stack(sys._current_frames()[self.ident or 0])
        self.retire()
        threading.Thread(target=self._interrupt, name="script stopper", daemon=True).start()
        return Outcome(None, Overrun(limit_s, stack))

    def retire(self) -> None:
        self.retired = True
        self._jobs.put(lambda: None)
        self._answers.put(Outcome(None, SystemExit()))

    def ask(self, work: Callable[[], object]) -> Any:
        if self.retired:
            raise _Interruption
        self._tell(work)
        return self._answers.get().result()

    def _tell(self, news: Outcome | Callable[[], object]) -> None:
        self._news.put(news)
        if on_news := self.on_news:
            on_news()

    def _interrupt(self) -> None:
        import ctypes  # Seldom needed, so it stays off the start-up path.

        while self.is_alive() and self.interruptions < MAX_INTERRUPTIONS:
            target = ctypes.c_ulong(self.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(target, ctypes.py_object(_Interruption))
            self.join(SLICE_S)


_of_thread = threading.local()


def perform(work: Callable[[], object]) -> Outcome:
    """In virtual time, with no limit. The simulator's nodes share that, and so share one worker."""
    worker: Worker | None = getattr(_of_thread, "worker", None)
    if worker is None or worker.retired or not worker.is_alive():
        worker = _of_thread.worker = Worker(serves=True)
    if worker.abandoned:
        return Outcome(None, Refusal("ScriptOff", "The node is stopping."))
    try:
        return worker.perform(work, math.inf)
    except KeyboardInterrupt:
        worker.abandoned = True
        raise


def on_node(work: Callable[[], T]) -> T:
    """Called by a script, to have something done on the node's thread."""
    worker = threading.current_thread()
    if not (isinstance(worker, Worker) and worker.serves):
        raise RuntimeError("use the game only inside a function that the node has called")
    result: T = worker.ask(work)
    return result
