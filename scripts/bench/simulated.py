"""Large games in the simulator, and the simulator's own speed."""

import asyncio
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from node.sim.cluster import Cluster
from node.sim.loop import run_virtually
from scripts.bench.figures import Figure
from scripts.bench.release import RELEASE, unpacked_release
from scripts.nodes import PANOPTIPONG, ROOT

IDLE_S = 600
ROUNDS = 5
TIMED_GAME = "--nodes", "12", "--seconds", "60"


def _simulate(
    *arguments: str, tree: Path = ROOT, env: dict[str, str] | None = None
) -> tuple[dict[str, Any], float]:
    started = time.monotonic()
    ended = subprocess.run(
        [*PANOPTIPONG, "sim", *arguments, "--json"], cwd=tree, env=env, stdout=subprocess.PIPE, check=True
    )
    return json.loads(ended.stdout), time.monotonic() - started


def _beside_release() -> Iterator[Figure]:
    """Whole commands, taking turns. A short run first compiles each tree, as an install would."""
    with unpacked_release() as release, tempfile.TemporaryDirectory() as compiled:
        env = os.environ | {"PYTHONPYCACHEPREFIX": compiled, "PYTHONDONTWRITEBYTECODE": ""}
        trees = [ROOT, release] if release else [ROOT]
        for tree in trees:
            _simulate("--nodes", "2", "--seconds", "1", tree=tree, env=env)
        rounds = [[_simulate(*TIMED_GAME, tree=tree, env=env)[1] for tree in trees] for _ in range(ROUNDS)]
    ours, *theirs = map(median, zip(*rounds, strict=True))
    yield Figure("12 nodes play 60 virtual seconds", f"{ours:.2f} s")
    yield Figure(f"The same in release {RELEASE}", f"{theirs[0]:.2f} s" if theirs else "not run")
    if theirs:
        yield Figure(f"Now / release {RELEASE}: time", f"{ours / theirs[0]:.2f}x")


async def _idle_bytes_per_s() -> float:
    cluster = Cluster(latency_ms=20)
    founder = cluster.found()
    for machine in [founder, *(cluster.join(founder) for _ in range(7))]:
        await machine.game.call("voting", "register", {})
    await asyncio.sleep(60)
    before = founder.node.wire.traffic.copy()
    await asyncio.sleep(IDLE_S)
    since = founder.node.wire.traffic - before
    return max(since["bytes in"], since["bytes out"]) / IDLE_S


def measure() -> Iterator[Figure]:
    yield from _beside_release()
    yield Figure(
        "120 nodes play 6 virtual seconds", f"{_simulate('--nodes', '120', '--seconds', '6')[1]:.1f} s"
    )
    for what, arguments in (
        ("A game of eight", ("--nodes", "8", "--seconds", "60")),
        ("The same at 5% loss", ("--nodes", "8", "--seconds", "60", "--loss", "0.05")),
        ("250 signing nodes", ("many-nodes",)),
        ("20 hosts with 5,000 seats each", ("many-seats",)),
    ):
        result, _ = _simulate(*arguments, "--cpu")
        traffic = f"{result['bytes_out_per_s'] / 1000:.1f} kB/s out, {result['bytes_in_per_s'] / 1000:.1f} in"
        yield Figure(f"{what}, for each node", f"{traffic}, {result['cpu_share']:.1%} of a core")
    yield Figure("An idle game of eight, each way", f"{run_virtually(_idle_bytes_per_s()) / 1000:.2f} kB/s")
