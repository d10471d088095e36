"""A crowd: one core serves and the other plays the phones. Each sends two inputs a second."""

import asyncio
import gc
import os
import resource
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from scripts.bench.figures import Figure, cpu_seconds, highest, megabytes, percentile, show
from scripts.bench.phones import ColyseusPhone, PanoptipongPhone, Phone
from scripts.nodes import ROOT, NodeProcess
from ui.commands.common import run_async

INPUTS_PER_S = 2
FEWEST_STATES_PER_S = 4
HELD_P99_MS = 100
SECONDS = 15
JOINING_AT_ONCE = 50
JOIN_WITHIN_S = 30
SIZES = range(1000, 16_001, 1000)
CHURN_PHONES, CHURN_PER_S, CHURN_MINUTES = 3000, 100, 10


class Server(NamedTuple):
    pid: int
    url: str
    game: str
    phone: type[Phone]


class Run(NamedTuple):
    joined_s: float = float("inf")
    p99_ms: float = float("inf")
    inputs_per_s: float = 0
    states_per_s: float = 0
    core: float = 0
    megabytes: float = 0

    @property
    def held(self) -> bool:
        served = self.inputs_per_s >= 0.99 * INPUTS_PER_S and self.states_per_s >= FEWEST_STATES_PER_S
        return served and self.p99_ms <= HELD_P99_MS

    def __str__(self) -> str:
        return (
            f"p99 {self.p99_ms:.0f} ms, {self.states_per_s:.1f} states/s, joined in {self.joined_s:.0f} s, "
            f"{self.core:.0%} of a core, {self.megabytes:.0f} MB"
        )


@contextmanager
def panoptipong() -> Iterator[Server]:
    with (
        tempfile.TemporaryDirectory() as folder,
        NodeProcess(Path(folder, "host"), "--crowd", "127.0.0.1:0") as node,
    ):
        assert node.crowd_url
        yield Server(node.process.pid, node.crowd_url, node.game, PanoptipongPhone)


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
def colyseus(patch_ms: int) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["node", "server.mjs", str(port), str(patch_ms)]
    environment = os.environ | {"NODE_ENV": "production"}
    with subprocess.Popen(
        command, cwd=_installed_colyseus(), env=environment, stdout=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout
            next(line for line in process.stdout if line.startswith(b"ready"))
            yield Server(process.pid, f"http://127.0.0.1:{port}", "pong", ColyseusPhone)
        finally:
            process.kill()


class Crowd:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._random = Random(1)
        self.phones: list[Phone] = []
        self.delays: list[float] = []

    async def connect(self) -> Phone:
        return await self._server.phone.connect(self._server.url, self._server.game, self.delays)

    async def gather(self, size: int) -> None:
        async def join_some() -> None:
            for _ in range(size // JOINING_AT_ONCE):
                self.phones.append(await self.connect())

        await asyncio.gather(*(join_some() for _ in range(JOINING_AT_ONCE)))

    async def press_forever(self) -> None:
        """As on the page, a phone sends nothing more until its last input is acknowledged."""
        phones, inputs, turn, owed, before = self.phones, self._server.phone.inputs, 0, 0.0, time.monotonic()
        while True:
            await asyncio.sleep(0.002)
            now = time.monotonic()
            owed, before = owed + (now - before) * INPUTS_PER_S * len(phones), now
            while owed >= 1:
                owed, turn = owed - 1, (turn + 1) % len(phones)
                if not (phone := phones[turn]).sent_at and not phone.closed:
                    phone.send(self._random.choice(inputs))

    async def replace(self, count: int) -> None:
        for index in self._random.sample(range(len(self.phones)), count):
            leaving, self.phones[index] = self.phones[index], await self.connect()
            leaving.leave()

    def close(self) -> None:
        for phone in self.phones:
            phone.transport.abort()


def raise_file_limit() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


@contextmanager
def _own_cores(server: Server) -> Iterator[None]:
    raise_file_limit()
    cores = sorted(os.sched_getaffinity(0))
    for thread in os.listdir(f"/proc/{server.pid}/task"):
        os.sched_setaffinity(int(thread), cores[:1])
    os.sched_setaffinity(0, cores[-1:])
    gc.disable()  # The phones' own pauses would be charged to the server.
    try:
        yield
    finally:
        gc.enable()
        os.sched_setaffinity(0, cores)


async def _play(server: Server, size: int) -> Run:
    crowd, started = Crowd(server), time.monotonic()
    pressing = asyncio.create_task(crowd.press_forever())
    try:
        await asyncio.wait_for(crowd.gather(size), 3 * JOIN_WITHIN_S)
        joined_s = time.monotonic() - started
        await asyncio.sleep(3)
        crowd.delays.clear()
        states, cpu, started = sum(p.states for p in crowd.phones), cpu_seconds(server.pid), time.monotonic()
        await asyncio.sleep(SECONDS)
        seconds = time.monotonic() - started
        return Run(
            joined_s,
            1000 * percentile(crowd.delays, 0.99),
            len(crowd.delays) / seconds / size,
            (sum(phone.states for phone in crowd.phones) - states) / seconds / size,
            (cpu_seconds(server.pid) - cpu) / seconds,
            megabytes(server.pid),
        )
    except (TimeoutError, ConnectionError):
        return Run()
    finally:
        pressing.cancel()
        crowd.close()


def run(start: Callable[[], AbstractContextManager[Server]], size: int) -> Run:
    with start() as server, _own_cores(server):
        return run_async(_play(server, size))


def _most_held(name: str, start: Callable[[], AbstractContextManager[Server]], first: int) -> int:
    def holds(size: int) -> bool:
        result = run(start, size)
        show(Figure(f"{name}, {size:,} phones: {'held' if result.held else 'not held'}", str(result)))
        return result.held

    return highest(SIZES, first, holds)


def measure() -> Iterator[Figure]:
    yield Figure("Panoptipong, 2,000 phones", str(run(panoptipong, 2000)), "p99 50 ms")
    yield Figure("Panoptipong, 6,000 phones", str(run(panoptipong, 6000)), "100 ms, 30 s, 250 MB")
    ours = _most_held("Panoptipong", panoptipong, 8000)
    yield Figure("Panoptipong: most phones held", f"{ours:,}", "6,000")
    try:
        _installed_colyseus()
    except (OSError, subprocess.CalledProcessError):
        yield Figure("Colyseus", "not run: it needs Node.js 22 or newer, and npm")
        return
    for name, patch_ms, first in (
        ("Colyseus at its defaults", 50, 4000),
        ("Colyseus with 200 ms patches", 200, 7000),
    ):
        theirs = _most_held(name, partial(colyseus, patch_ms), first)
        yield Figure(f"Panoptipong / {name}", f"{ours:,} / {theirs:,} = {ours / max(theirs, 1):.1f}x", "2x")


async def _churn(server: Server) -> list[float]:
    crowd, sizes = Crowd(server), []
    pressing = asyncio.create_task(crowd.press_forever())
    await crowd.gather(CHURN_PHONES)
    started = time.monotonic()
    for tenth in range(1, CHURN_MINUTES * 600 + 1):
        await crowd.replace(CHURN_PER_S // 10)
        await asyncio.sleep(started + tenth / 10 - time.monotonic())
        if tenth % 600 == 0:
            sizes.append(megabytes(server.pid))
            crowd.delays.clear()
    pressing.cancel()
    crowd.close()
    return sizes


def measure_churn() -> Iterator[Figure]:
    with panoptipong() as server, _own_cores(server):
        sizes = run_async(_churn(server))
    what = f"{CHURN_PHONES:,} phones, {CHURN_PER_S} replaced each second: MB after each minute"
    yield Figure(what, " ".join(f"{size:.0f}" for size in sizes), "flat")
