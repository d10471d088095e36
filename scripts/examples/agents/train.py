"""Trains a small policy in the environment, and then plays `easy` with it over a real node.

usage: python train.py [POINTS]

The policy is three numbers, found by the cross-entropy method. It needs the `rl` extra and no GPU.
"""

import asyncio
import sys
import time
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

import panoptipong
from panoptipong.env import ACTIONS, observe

Weights = NDArray[np.float64]
GENERATIONS, POPULATION, ELITE = 10, 30, 6
TURNS = 2000


def act(weights: Weights, observation: NDArray[np.float32]) -> int:
    """It is told only that walls reflect. Where to aim, and where to wait, it must learn."""
    x, y, vx, vy, paddle, _ = observation.tolist()
    follow, lead, wait = weights.tolist()
    aim = follow * y + lead * (x + 1) * vy / -vx if vx < 0 else wait * y
    gap = abs((aim - 1) % 4 - 2) - 1 - paddle
    return 0 if abs(gap) < 0.08 else 1 if gap > 0 else 2


def fitness(env: gymnasium.Env[Any, Any], weights: Weights, seed: int) -> float:
    """Points won less points lost."""
    (observation, _), total = env.reset(seed=seed), 0.0
    for _ in range(TURNS):
        observation, reward, terminated, _, _ = env.step(act(weights, observation))
        total += float(reward)
        if terminated:
            break
    return total


def train(seed: int = 0) -> Weights:
    # A move reaches a real node a turn or two late, so it must here too.
    env = gymnasium.make("panoptipong:Panoptipong-v0", opponent="easy", delay=2)
    random = np.random.default_rng(seed)
    mean, spread = np.zeros(3), np.ones(3)
    for generation in range(GENERATIONS):
        tried = random.normal(mean, spread, (POPULATION, *mean.shape))
        scores = np.array([fitness(env, weights, seed + generation) for weights in tried])
        best = tried[scores.argsort()[-ELITE:]]
        mean, spread = best.mean(0), best.std(0) + 0.05
        print(f"Generation {generation + 1}: {scores.mean():+.1f} points in {TURNS} turns")
    return mean


async def play(weights: Weights, points: int) -> bool:
    async with panoptipong.launch(rules={"points": points}) as node:
        team = await node.join("Learner")
        await node.add_bot("easy")
        print(f"Watch at {node.url}/game/{node.game}/screen")
        async for sight in node.sights():
            await node.hold(ACTIONS[act(weights, observe(sight))])
            if (score := node.state["score"])["winner"]:
                break
    print(f"{'Won' if score['winner'] == team else 'Lost'}, {score['L']}-{score['R']}")
    return bool(score["winner"] == team)


if __name__ == "__main__":
    started = time.monotonic()
    learnt = train()
    print(f"Trained in {time.monotonic() - started:.0f} s")
    sys.exit(0 if asyncio.run(play(learnt, int(sys.argv[1]) if sys.argv[1:] else 10)) else 1)
