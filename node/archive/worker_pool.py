"""Spreads pieces of checking over the machine's cores."""

import gc
import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from typing import TypeVar

from node.archive.recording import Layout, Recording
from node.workers import follow_parent

T = TypeVar("T")
PIECE_BLOCKS = 64  # Fewer than a recording caches, with room for the votes on either side.
BLOCKS_PER_WORKER = 32  # Less work than this is done before a new process has started.
MAX_WORKERS = 60  # Windows allows no more.

_recording: Recording


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker(layout: Layout) -> None:
    global _recording
    follow_parent()
    gc.set_threshold(100_000)  # Entries hold no cycles, so frequent searches find nothing.
    _recording = Recording(layout)


def _work(check: Callable[[Recording, range], T], blocks: range) -> T:
    return check(_recording, blocks)


class WorkerPool:
    def __init__(self, recording: Recording, cores: int) -> None:
        self._recording = recording
        layout = recording.layout
        blocks = len(layout.record_offsets) + len(layout.vote_offsets)
        self.size = max(min(cores, MAX_WORKERS, blocks // BLOCKS_PER_WORKER), 1)
        self._pool = None
        if self.size > 1:
            spawning = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(self.size, spawning, _start_worker, (layout,))

    def run(self, check: Callable[[Recording, range], T], blocks: int) -> Iterator[T]:
        """The results in order. Only a few are ever outstanding, which keeps memory flat."""
        stride = max(min(PIECE_BLOCKS, blocks // (2 * self.size)), 1)
        pending: deque[Future[T]] = deque()
        for start in range(0, blocks, stride):
            piece = range(start, min(start + stride, blocks))
            if self._pool is None:
                yield check(self._recording, piece)
                continue
            pending.append(self._pool.submit(_work, check, piece))
            if len(pending) > 2 * self.size:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
