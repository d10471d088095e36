"""How fast game files are written, verified and sought in, through the real commands."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import psutil

from node.archive.worker_pool import usable_cores
from scripts.bench.figures import Figure, Yardstick
from scripts.bench.folders import history
from scripts.nodes import PANOPTIPONG, ROOT

SIZES = (100_000, 1_000_000)
SEEKS = 200
MATCHES_OPENED = 10
SAMPLE_EVERY_S = 0.1


class Run(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    peak_mb: float
    """Of the command and its workers together."""


def measure() -> Iterator[Figure]:
    for votes in SIZES:
        with TemporaryDirectory() as scratch:
            file = Path(scratch, "game.pong")
            export = _run("export", "--data-dir", str(history(votes)), "--out", str(file), "--offline")
            size = f"{file.stat().st_size / 1e6:.0f} MB file"
            yield Figure(
                f"export, {votes:,} votes", f"{export.seconds:.1f} s, {export.peak_mb:.0f} MB, {size}"
            )
            yardstick = Yardstick()
            verify = _run("verify", str(file), "--json", meanwhile=yardstick.burst)
            share = json.loads(verify.output)["entries"] / verify.cpu_seconds / yardstick.per_second
            cores = f"{verify.cpu_seconds / verify.seconds:.1f} of {usable_cores()} cores"
            yield Figure("verify: time, memory", f"{verify.seconds:.1f} s, {verify.peak_mb:.0f} MB")
            yield Figure("verify: of PyNaCl's bare rate on each core", f"{share:.0%}, on {cores}")
            for name, times in _seeks(file).items():
                yield Figure(f"replay, {name}: median, worst", f"{median(times):.1f} ms, {max(times):.1f} ms")


def _run(*arguments: str, meanwhile: Callable[[], None] = lambda: None) -> Run:
    started, peak = time.perf_counter(), 0
    cpu: dict[int, float] = {}
    with TemporaryDirectory() as scratch, Path(scratch, "output").open("w+") as output:
        command = psutil.Popen([*PANOPTIPONG, *arguments], cwd=ROOT, stdout=output)
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [command, *command.children()]
                cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
                peak = max(peak, sum(member.memory_info().rss for member in family))
            meanwhile()
            time.sleep(SAMPLE_EVERY_S)
        if command.returncode:
            raise RuntimeError(f"{arguments[0]} ended with status {command.returncode}.")
        output.seek(0)
        return Run(output.read(), time.perf_counter() - started, sum(cpu.values()), peak / 1e6)


def _seeks(file: Path) -> dict[str, list[float]]:
    """A seek is the one request that the page makes for a moment that it has not loaded."""
    options = "--json", "--no-browser", "--http", "127.0.0.1:0"
    with subprocess.Popen(
        [*PANOPTIPONG, "replay", str(file), *options], cwd=ROOT, stdout=subprocess.PIPE
    ) as replay:
        try:
            assert replay.stdout
            ready = json.loads(replay.stdout.readline())
            with closing(HTTPConnection(urlsplit(ready["url"]).netloc)) as connection:
                return _time_seeks(connection, f"/game/{ready['game']}/replay")
        finally:
            replay.terminate()


def _time_seeks(connection: HTTPConnection, base: str) -> dict[str, list[float]]:
    def get(path: str, timings: list[float]) -> Any:
        started = time.perf_counter()
        connection.request("GET", f"{base}/{path}")
        response = connection.getresponse()
        answer = json.load(response)
        timings.append((time.perf_counter() - started) * 1000)
        if response.status != 200:
            raise RuntimeError(answer["message"])
        return answer

    random = Random(0)
    timings: dict[str, list[float]] = {"list matches": [], "open a match": [], "unity chart": [], "seek": []}
    last = get("matches", timings["list matches"])["current"]
    for match in random.choices(range(last + 1), k=MATCHES_OPENED):
        legs = len(get(str(match), timings["open a match"])["bounds"]) - 1
        for leg in random.choices(range(legs), k=SEEKS // MATCHES_OPENED):
            get(f"{match}/legs/{leg}", timings["seek"])
        get(f"{match}/unity", timings["unity chart"])
    return timings
