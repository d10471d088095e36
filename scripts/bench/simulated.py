"""Large games in the simulator, and the simulator's own speed."""

import asyncio
import json
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from node.sim.cluster import Cluster
from node.sim.loop import run_virtually
from scripts.bench.figures import Figure
from scripts.nodes import PANOPTIPONG, ROOT

IDLE_S = 600


def _simulate(*arguments: str) -> tuple[dict[str, Any], float]:
    started = time.monotonic()
    ended = subprocess.run(
        [*PANOPTIPONG, "sim", *arguments, "--json"], cwd=ROOT, stdout=subprocess.PIPE, check=True
    )
    return json.loads(ended.stdout), time.monotonic() - started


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
    for nodes, goal in ((12, "10 s"), (120, "")):
        seconds = 720 // nodes
        yield Figure(
            f"{nodes} nodes play {seconds} virtual seconds",
            f"{_simulate('--nodes', str(nodes), '--seconds', str(seconds))[1]:.1f} s",
            goal,
        )
    for what, arguments, goal in (
        ("A game of eight", ("--nodes", "8", "--seconds", "60"), "20 kB/s"),
        ("The same at 5% loss", ("--nodes", "8", "--seconds", "60", "--loss", "0.05"), "20 kB/s"),
        ("250 signing nodes", ("many-nodes",), ""),
        ("20 hosts with 5,000 seats each", ("many-seats",), ""),
    ):
        result, _ = _simulate(*arguments, "--cpu")
        traffic = f"{result['bytes_out_per_s'] / 1000:.1f} kB/s out, {result['bytes_in_per_s'] / 1000:.1f} in"
        yield Figure(f"{what}, for each node", f"{traffic}, {result['cpu_share']:.1%} of a core", goal)
    yield Figure(
        "An idle game of eight, each way", f"{run_virtually(_idle_bytes_per_s()) / 1000:.2f} kB/s", "1 kB/s"
    )
