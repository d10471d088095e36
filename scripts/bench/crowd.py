"""A crowd: one core serves and the other plays the phones. Each sends two inputs a second."""

import asyncio
import gc
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from scripts.bench.colyseus_phone import colyseus_seats
from scripts.bench.figures import Figure, cpu_seconds, highest, megabytes, show
from scripts.nodes import ROOT, NodeProcess
from ui.commands.common import run_async
from ui.rehearsal.crowd import INPUTS_PER_S, Crowd, Seater, Service
from ui.rehearsal.guest import Entrance
from ui.web.server.capacity import make_room

FEWEST_STATES_PER_S = 4
HELD_P99_MS = 100
SECONDS = 15
JOIN_WITHIN_S = 90
STEP = 1000
PATCH_MS = 200
CHURN_PHONES, CHURN_PER_S, CHURN_MINUTES = 3000, 100, 20


class Server(NamedTuple):
    pid: int
    seats: Callable[[], AbstractAsyncContextManager[Seater]]


class Run(NamedTuple):
    joined_s: float = float("inf")
    service: Service = Service()
    core: float = 0
    megabytes: float = 0

    @property
    def held(self) -> bool:
        got = self.service
        served = got.inputs_per_s >= 0.99 * INPUTS_PER_S and got.states_per_s >= FEWEST_STATES_PER_S
        return served and got.p99_ms <= HELD_P99_MS

    def __str__(self) -> str:
        got = self.service
        return (
            f"p99 {got.p99_ms:.0f} ms, {got.states_per_s:.1f} states/s of {got.state_bytes:.0f} bytes, "
            f"gap p99 {got.gap_p99_ms:.0f} ms, joined in {self.joined_s:.0f} s, "
            f"{self.core:.0%} of a core, {self.megabytes:.0f} MB"
        )


@asynccontextmanager
async def guests_seats(url: str, compact: bool) -> AsyncIterator[Seater]:
    async with Entrance.scan(url, compact=compact) as entrance:
        yield entrance.seat


@contextmanager
def host(*arguments: str) -> Iterator[NodeProcess]:
    with (
        tempfile.TemporaryDirectory() as folder,
        NodeProcess(Path(folder, "host"), "--crowd", "127.0.0.1:0", *arguments) as node,
    ):
        yield node


@contextmanager
def panoptipong(compact: bool = True) -> Iterator[Server]:
    with host() as node:
        assert node.crowd_url
        yield Server(node.process.pid, partial(guests_seats, node.crowd_url, compact))


@cache
def _installed_colyseus() -> Path:
    folder = ROOT / "build" / "colyseus"
    shutil.copytree(Path(__file__).with_name("colyseus"), folder, dirs_exist_ok=True)
    install = [
        "npm",
        "install",
        "--silent",
        "--no-audit",
        "--no-fund",
        "--no-package-lock",
        "--engine-strict",
    ]
    subprocess.run(install, cwd=folder, check=True)
    return folder


@contextmanager
def colyseus() -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["node", "server.mjs", str(port), str(PATCH_MS)]
    environment = os.environ | {"NODE_ENV": "production"}
    with subprocess.Popen(
        command, cwd=_installed_colyseus(), env=environment, stdout=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout
            next(line for line in process.stdout if line.startswith(b"ready"))
            yield Server(process.pid, partial(colyseus_seats, f"http://127.0.0.1:{port}"))
        finally:
            process.kill()


@contextmanager
def own_cores(server_pid: int) -> Iterator[None]:
    make_room()
    cores = sorted(os.sched_getaffinity(0))
    for thread in os.listdir(f"/proc/{server_pid}/task"):
        os.sched_setaffinity(int(thread), cores[:1])
    os.sched_setaffinity(0, cores[-1:])
    gc.disable()  # The phones' own pauses would be charged to the server.
    try:
        yield
    finally:
        gc.enable()
        os.sched_setaffinity(0, cores)


async def _play(server: Server, size: int) -> Run:
    async with server.seats() as seat:
        crowd, started = Crowd(seat), time.monotonic()
        with crowd.playing():
            with suppress(TimeoutError):
                await asyncio.wait_for(crowd.gather(size), JOIN_WITHIN_S)
            if len(crowd.phones) < size:
                return Run()
            joined_s = time.monotonic() - started
            await asyncio.sleep(3)
            crowd.start_measuring()
            cpu, started = cpu_seconds(server.pid), time.monotonic()
            await asyncio.sleep(SECONDS)
            core = (cpu_seconds(server.pid) - cpu) / (time.monotonic() - started)
            return Run(joined_s, crowd.service(), core, megabytes(server.pid))


def run(start: Callable[[], AbstractContextManager[Server]], size: int) -> Run:
    with start() as server, own_cores(server.pid):
        return run_async(_play(server, size))


def _most_held(name: str, start: Callable[[], AbstractContextManager[Server]], first: int) -> int:
    def holds(size: int) -> bool:
        result = run(start, size)
        show(Figure(f"{name}, {size:,} phones: {'held' if result.held else 'not held'}", str(result)))
        return result.held

    sizes = range(STEP, make_room() + 1, STEP)
    most = highest(sizes, min(first, sizes[-1]), holds)
    limited = ", all that the limit on open files allows" * (most == sizes[-1])
    show(Figure(f"{name}: most phones held", f"{most:,}{limited}"))
    return most


def measure() -> Iterator[Figure]:
    yield Figure("Panoptipong, 9,000 phones", str(run(panoptipong, 9000)))
    yield Figure("The same, with the JSON frames", str(run(partial(panoptipong, compact=False), 9000)))
    ours = _most_held("Panoptipong", panoptipong, 17_000)
    try:
        _installed_colyseus()
    except (OSError, subprocess.CalledProcessError):
        yield Figure("Colyseus", "not run: it needs Node.js 22 or newer, and npm")
        return
    theirs = _most_held(f"Colyseus with {PATCH_MS} ms patches", colyseus, 8000)
    yield Figure("Panoptipong / Colyseus", f"{ours:,} / {theirs:,} = {ours / max(theirs, 1):.1f}x")


async def _churn(server: Server) -> list[float]:
    async with server.seats() as seat:
        crowd, sizes = Crowd(seat), []
        with crowd.playing():
            await crowd.gather(CHURN_PHONES)
            started = time.monotonic()
            for tenth in range(1, CHURN_MINUTES * 600 + 1):
                await crowd.replace(CHURN_PER_S // 10)
                await asyncio.sleep(started + tenth / 10 - time.monotonic())
                if tenth % 600 == 0:
                    sizes.append(megabytes(server.pid))
                    crowd.start_measuring()
    return sizes


def measure_churn() -> Iterator[Figure]:
    with panoptipong() as server, own_cores(server.pid):
        sizes = run_async(_churn(server))
    what = f"{CHURN_PHONES:,} phones, {CHURN_PER_S} replaced each second: MB after each minute"
    yield Figure(what, " ".join(f"{size:.0f}" for size in sizes))
