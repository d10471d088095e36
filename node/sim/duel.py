"""Two bots, each on a node of its own, play one match for each seed."""

import asyncio
from collections.abc import Sequence
from math import sqrt
from pathlib import Path
from typing import Any, NamedTuple

from crdt.pong.court import LEFT, RIGHT
from crdt.pong.rules import Rules
from node.sim.cluster import Cluster, Machine, until
from node.sim.loop import run_virtually

Z_95 = 1.96
LOOK_EVERY_S = 0.5


class Duel(NamedTuple):
    names: tuple[str, str]
    rules: Rules
    scripts: Path | None
    latency: float
    loss: float
    seconds: float
    """A match that lasts longer is a draw."""


class Match(NamedTuple):
    seed: int
    points: tuple[int, int]
    """In the order of the duel's names, as is `winner`."""
    winner: int | None
    seconds: float


def play(duel: Duel, seed: int) -> Match:
    return run_virtually(_play(duel, seed))


async def _play(duel: Duel, seed: int) -> Match:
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
        machines[team].add_bot(duel.names[index], team)
    seconds = 0.0
    while seconds < duel.seconds and not _is_over(host):
        await asyncio.sleep(LOOK_EVERY_S)
        seconds += LOOK_EVERY_S
        for library in libraries:
            library.require()
    rally = host.state.timeline.settled.rally
    score, winner = (rally.score_left, rally.score_right), rally.winner(duel.rules)
    for machine in machines:
        machine.crash()
        machine.store.close()
    return Match(seed, (score[first], score[1 - first]), None if winner is None else winner ^ first, seconds)


def _is_over(machine: Machine) -> bool:
    game = machine.state
    return game.timeline.settled.rally.winner(game.rules) is not None


def summarise(duel: Duel, matches: Sequence[Match]) -> dict[str, Any]:
    bots = []
    for index, name in enumerate(duel.names):
        wins = sum(match.winner == index for match in matches)
        bots.append(
            {
                "name": name,
                "wins": wins,
                "win_rate": wins / len(matches),
                "interval": _wilson_interval(wins, len(matches)),
                "points": sum(match.points[index] for match in matches),
            }
        )
    draws = sum(match.winner is None for match in matches)
    return {"matches": len(matches), "draws": draws, "bots": bots, "runs": [m._asdict() for m in matches]}


def _wilson_interval(wins: int, matches: int) -> tuple[float, float]:
    """Where the true rate lies, with 95% confidence. It stays honest for few matches, or none lost."""
    middle = wins + Z_95**2 / 2
    spread = Z_95 * sqrt(wins * (matches - wins) / matches + Z_95**2 / 4)
    low, high = (round(abs(middle + sign * spread) / (matches + Z_95**2), 3) for sign in (-1, 1))
    return low, high
