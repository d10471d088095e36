"""Two bots, each on a node of its own, play a match."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from crdt.pong.court import LEFT, RIGHT
from crdt.pong.rules import Rules
from node.sim.cluster import Cluster, Machine, until
from node.sim.loop import run_virtually
from node.sim.saving import game_file

LOOK_EVERY_S = 0.5


class Duel(NamedTuple):
    names: tuple[str, ...]
    rules: Rules
    scripts: Path | None
    latency: float
    loss: float
    seconds: float
    """A match that lasts longer is a draw."""


class DuelMatch(NamedTuple):
    seed: int
    points: tuple[int, int]
    """In the order of `bots`, as is `winner`."""
    winner: int | None
    seconds: float
    bots: tuple[int, int] = (0, 1)
    """Places among the duel's names."""
    game_file: bytes = b""


def play(duel: Duel, seed: int, bots: tuple[int, int] = (0, 1), *, saving: bool = False) -> DuelMatch:
    return run_virtually(_play(duel, seed, bots, saving))


async def _play(duel: Duel, seed: int, bots: tuple[int, int], saving: bool) -> DuelMatch:
    cluster = Cluster(seed, duel.latency)
    host = cluster.found(duel.rules)
    machines = [host, cluster.join(host)]
    libraries = [machine.api.scripts for machine in machines]
    for library in libraries:
        if duel.scripts:
            library.load(duel.scripts)
        library.require(*duel.names)
    await until(lambda: all(m.game.ready and m.runner.peers.alive() for m in machines), 3600)
    cluster.network.loss = duel.loss
    # The first serve always goes to the right, so the two change ends from seed to seed.
    first = seed % 2
    for team, index in ((LEFT, first), (RIGHT, 1 - first)):
        machines[team].add_bot(duel.names[bots[index]], team)
    seconds = 0.0
    while seconds < duel.seconds and not _is_over(host):
        await asyncio.sleep(LOOK_EVERY_S)
        seconds += LOOK_EVERY_S
        for library in libraries:
            library.require()
    rally = host.state.timeline.settled.rally
    score, winner = (rally.score_left, rally.score_right), rally.winner(duel.rules)
    saved = await game_file(host) if saving else b""
    for machine in machines:
        machine.crash()
        machine.store.close()
    points = score[first], score[1 - first]
    return DuelMatch(seed, points, None if winner is None else winner ^ first, seconds, bots, saved)


def _is_over(machine: Machine) -> bool:
    game = machine.state
    return game.timeline.settled.rally.winner(game.rules) is not None
