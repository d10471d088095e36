"""The library and the training environment, beside ALE's Pong."""

import asyncio
import time
from collections.abc import Iterator
from statistics import median
from typing import Any

import panoptipong
from scripts.bench.figures import Figure, percentile

ROUNDS = 7
STEPS = 10_000
MOVES = 400


def _steps_per_second(env: Any) -> float:
    actions = [env.action_space.sample() for _ in range(STEPS)]
    started = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return STEPS / (time.process_time() - started)


async def _acknowledgements_ms() -> list[float]:
    async with panoptipong.launch() as node:
        await node.join()
        await node.add_bot()
        taken: list[float] = []
        async for _ in node.sights():  # As an agent plays: one move in each turn, with nothing warm.
            started = time.perf_counter()
            await node.hold(len(taken) % 3 - 1)
            taken.append(1000 * (time.perf_counter() - started))
            if len(taken) == MOVES:
                break
    return taken


def measure() -> Iterator[Figure]:
    import ale_py
    import gymnasium

    gymnasium.register_envs(ale_py)
    envs = (
        gymnasium.make("panoptipong:Panoptipong-v0", opponent="human"),
        gymnasium.make("ALE/Pong-v5", obs_type="ram", frameskip=1),
    )
    for env in envs:
        env.reset(seed=1)
    rounds = [[_steps_per_second(env) for env in envs] for _ in range(ROUNDS)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    yield Figure("Gymnasium steps a second, against human", f"{ours:,.0f}")
    yield Figure("ALE's Pong, RAM observations, no frame skip", f"{theirs:,.0f}")
    yield Figure("Ratio", f"{ours / theirs:.1f}")
    taken = asyncio.run(_acknowledgements_ms())
    yield Figure(
        "A move through the library is acknowledged, median (p99)",
        f"{median(taken):.2f} ms ({percentile(taken, 0.99):.2f})",
    )
