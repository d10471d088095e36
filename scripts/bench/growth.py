"""What a node costs by itself, and whether that grows with history."""

import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

from node.storage.folder import DataFolder
from node.storage.store import Store
from scripts.bench.figures import Figure, Yardstick, cpu_seconds, megabytes
from scripts.bench.folders import history
from scripts.bench.history import write_history
from scripts.nodes import NodeProcess, wait_until
from zomes.api.keys import game_key

REPEATS = 5
IDLE_S = 30
CAUGHT_UP = (10_000, 100_000)
HISTORIES = (100, 1000, 1_000_000)


class Costs(NamedTuple):
    restart_s: float
    join_s: float
    get_state_ms: float
    megabytes: float


def _costs(folder: Path, scratch: Path) -> Costs:
    """Restarting runs from launch to a first `getState`, and joining from launch to a seat."""
    started = time.monotonic()
    with NodeProcess(folder) as host:
        digest = host.call("getState")["digest"]
        restart_s, started = time.monotonic() - started, time.monotonic()
        with NodeProcess(scratch, host.invite) as joiner:
            joiner.call("register")
            join_s = time.monotonic() - started
            if joiner.call("getState")["digest"] != digest:
                raise RuntimeError("The joiner went live with a different state.")
            joiner.call("unRegister")
            memory = max(megabytes(node.process.pid) for node in (host, joiner))
        get_state_ms = 1000 * median(timeit.repeat(lambda: host.call("getState"), number=1, repeat=200))
    return Costs(restart_s, join_s, get_state_ms, memory)


def _catch_up_rate(votes: int, yardstick: Yardstick) -> float:
    """The entries a second that a newcomer takes in, from a busy game that has just gone quiet."""
    with tempfile.TemporaryDirectory() as scratch:
        played = write_history(Path(scratch, "host"), votes, authors=votes // 1000)
        with (
            NodeProcess(Path(scratch, "host")) as host,
            NodeProcess(Path(scratch, "late"), host.invite) as joiner,
            closing(Store(DataFolder(joiner.folder).last_store())) as store,
        ):

            def held() -> int:
                store.rollback()
                return store.count(game_key(played.game))

            first, started = (
                wait_until(lambda: (count := held()) > votes / 20 and count),
                time.monotonic(),
            )

            def caught_up() -> bool:
                yardstick.burst()
                return held() >= played.entries

            wait_until(caught_up, 300)
            return (played.entries - first) / (time.monotonic() - started)


def measure_alone() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        launches = []
        for number in range(REPEATS):
            started = time.monotonic()
            with NodeProcess(Path(scratch, str(number)), command="play"):
                launches.append(time.monotonic() - started)
        yield Figure("Launch to ready, median", f"{median(launches):.2f} s")
        with (
            NodeProcess(Path(scratch, "a")) as first,
            NodeProcess(Path(scratch, "b"), first.invite) as second,
        ):
            for node in (first, second):
                node.call("register")
            before = cpu_seconds(first.process.pid)
            time.sleep(IDLE_S)
            core = (cpu_seconds(first.process.pid) - before) / IDLE_S
            idle = f"{megabytes(first.process.pid):.0f} MB, {core:.2%} of a core"
        yield Figure("Idle, seated, with one peer", idle)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        for votes in HISTORIES:
            runs = [_costs(history(votes), Path(scratch, f"{votes}-{number}")) for number in range(REPEATS)]
            costs = Costs(*map(median, zip(*runs, strict=True)))
            value = f"{costs.restart_s:.2f} s, {costs.join_s:.2f} s, {costs.get_state_ms:.2f} ms"
            what = f"{votes:,} votes: restart, join until live, getState, memory"
            yield Figure(what, f"{value}, {costs.megabytes:.0f} MB")
    for votes in CAUGHT_UP:
        rate = _catch_up_rate(votes, yardstick := Yardstick())
        value = f"{rate:,.0f} entries/s, {rate / yardstick.per_second:.0%}"
        yield Figure(f"Catching up on {votes:,} votes, against bare verification", value)
