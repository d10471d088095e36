"""Between nodes: processes sign votes at a fixed rate, and delay runs from signing to the other's reducer."""

import asyncio
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from scripts.bench.figures import Figure, highest, percentile
from scripts.bench.gossip import SYSTEMS, Member, Send
from ui.commands.common import run_async

PROCESSES = 8
SECONDS = 8
WARM_UP_S = 2.0
DRAIN_S = 1.0
COMPARED_RATE = 160
# fmt: off
RATES = (
    4, 16, 48, 96, 160, 192, 240, 320, 400, 480, 640, 800, 880, 960, 1120, 1280,
    1440, 1600, 1760, 1920, 2080, 2240, 2400, 2800, 3200, 4000, 4800,
)
# fmt: on
FIRST_RATE = {"kademlia": 16, "OpenDHT": 320, "bare UDP": 3200}
HELD_SHARE, HELD_P99_MS = 0.99, 100
SETUP_S = 60


class Run(NamedTuple):
    delivered: float
    """As a share of what the rate called for, so falling behind counts as loss."""
    median_ms: float
    p99_ms: float
    cpu_ms: float
    """For each delivery, over all processes."""

    @property
    def held(self) -> bool:
        return self.delivered >= HELD_SHARE and self.p99_ms <= HELD_P99_MS


async def _pace(send: Send, index: int, count: int, rate: int, start: float) -> None:
    for number in range(index, rate * SECONDS, count):
        if (wait := start + number / rate - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        elif time.monotonic() > start + SECONDS + HELD_P99_MS / 1000:
            return
        await send()


def _member_main(system: str, index: int, count: int, rate: int, folder: Path, pipe: Connection) -> None:
    async def rendezvous(value: Any) -> list[Any]:
        pipe.send(value)
        return list(await asyncio.to_thread(pipe.recv))

    async def take_part() -> None:
        member = Member(index, count, folder / str(index), rendezvous)
        async with SYSTEMS[system](member) as send:
            await rendezvous(send if isinstance(send, str) else None)
            start = max(await rendezvous(time.monotonic())) + WARM_UP_S
            await asyncio.sleep(start - time.monotonic())
            cpu_before = time.process_time()
            if not isinstance(send, str):
                await _pace(send, index, count, rate, start)
            await asyncio.sleep(start + SECONDS + DRAIN_S - time.monotonic())
            await rendezvous((member.signed, dict(member.arrived), time.process_time() - cpu_before))
            os._exit(0)  # OpenDHT can take minutes to work off a backlog.

    run_async(take_part())


async def _drive_over_http(url: str, index: int, count: int, rate: int, start: float) -> None:
    address = urlsplit(url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    request = (
        f'POST /fn/voting/vote HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: 10\r\n\r\n{{"move":0}}'
    )

    async def send() -> None:
        writer.write(request.encode())
        await reader.readuntil(b"\r\n\r\n")
        await reader.read(4096)

    await _pace(send, index, count, rate, start)
    writer.close()


def run(system: str, rate: int, count: int = PROCESSES) -> Run:
    context = multiprocessing.get_context("spawn")
    pipes = [context.Pipe() for _ in range(count)]

    def rendezvous(*, answer: bool = True) -> list[Any]:
        if not all(ours.poll(SETUP_S) for ours, _ in pipes):
            raise TimeoutError(f"{system} stopped answering.")
        values = [ours.recv() for ours, _ in pipes]
        for ours, _ in pipes if answer else ():
            ours.send(values)
        return values

    async def drive(urls: list[str], start: float) -> None:
        await asyncio.gather(*(_drive_over_http(url, n, count, rate, start) for n, url in enumerate(urls)))

    with tempfile.TemporaryDirectory() as folder:
        processes = [
            context.Process(target=_member_main, args=(system, index, count, rate, Path(folder), theirs))
            for index, (_, theirs) in enumerate(pipes)
        ]
        try:
            for process in processes:
                process.start()
            rendezvous()
            urls = rendezvous()
            start = max(rendezvous()) + WARM_UP_S
            if all(urls):
                run_async(drive(urls, start))
            results = rendezvous(answer=False)
        finally:
            for process in processes:
                process.kill()
                process.join()
    signed = {vote: at for votes, _, _ in results for vote, at in votes.items()}
    delays = [
        1000 * (at - signed[v]) for _, arrived, _ in results for v, at in arrived.items() if v in signed
    ]
    cpu_ms = 1000 * sum(cpu for _, _, cpu in results) / max(len(delays), 1)
    return Run(
        len(delays) / (rate * SECONDS * (count - 1)),
        percentile(delays, 0.5),
        percentile(delays, 0.99),
        cpu_ms,
    )


def highest_held(system: str) -> int:
    return highest(RATES, FIRST_RATE.get(system, 1440), lambda rate: run(system, rate).held)


def measure() -> Iterator[Figure]:
    yield Figure(
        "Two nodes: signed to the other's reducer, median",
        f"{run('Panoptipong', 60, 2).median_ms:.2f} ms",
    )
    runs, held = {}, {}
    for system in SYSTEMS:
        if system == "OpenDHT" and not find_spec("opendht"):
            yield Figure(system, "not installed")
            continue
        at_rate = runs[system] = sorted(
            (run(system, COMPARED_RATE) for _ in range(3)), key=lambda r: r.p99_ms
        )[1]
        held[system] = highest_held(system)
        yield Figure(f"{system}: highest total rate held", f"{held[system]} votes/s")
        summary = f"{at_rate.p99_ms:.1f} ms, {at_rate.cpu_ms:.2f} ms, {at_rate.delivered:.1%}"
        yield Figure(f"{system}: p99, CPU per delivery, delivered at {COMPARED_RATE}/s", summary)
    if peer := runs.get("OpenDHT"):
        for ours in ("Panoptipong", "Panoptipong over HTTP"):
            yield Figure(f"{ours} / OpenDHT: rate", f"{held[ours] / max(held['OpenDHT'], 1):.1f}x")
        yield Figure("Panoptipong / OpenDHT: p99", f"{runs['Panoptipong'].p99_ms / peer.p99_ms:.2f}x")
        yield Figure("Panoptipong / OpenDHT: CPU", f"{runs['Panoptipong'].cpu_ms / peer.cpu_ms:.2f}x")
