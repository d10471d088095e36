"""`sim --duel`: every bot plays every other, for win rates and ratings."""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from math import comb
from typing import Any

from tqdm import tqdm

from node.errors import Problem
from node.sim.duel import Duel, DuelMatch, play
from node.sim.ladder import summarise
from node.sim.sweep import sweep
from ui.commands.common import command_line
from ui.commands.simulating import options, outputs

DEFAULT_SEEDS = range(1, 21)
LONGEST_MATCH_TURNS = 40_000  # 22 minutes under live rules.


def _play_one(duel: Duel, saving: bool, fixture: tuple[int, tuple[int, int]]) -> DuelMatch:
    options.prepare_process(duel.scripts)
    return play(duel, *fixture, saving=saving)


def run(arguments: argparse.Namespace) -> int:
    others = "scenario", "nodes", "cpu", "trace", "report", "out"
    options.refuse(arguments, "A duel is two nodes and their score", *others)
    names, seeds = (
        tuple(name.removesuffix(".py") for name in arguments.duel),
        arguments.seeds or DEFAULT_SEEDS,
    )
    scenario, *more = options.scenarios(arguments)
    count = comb(len(names), 2) * len(seeds)
    if not 0 < count <= options.MAX_RUNS:
        raise Problem(
            f"--duel takes two bots or more, for up to {options.MAX_RUNS:,} matches: --duel easy human."
        )
    if more:
        raise Problem("A duel is played on one network; give one value for each option.")
    if arguments.save and count > 1:
        raise Problem("--save writes one match; give two bots and one --seed.")
    seconds = scenario.seconds if arguments.seconds else LONGEST_MATCH_TURNS * scenario.rules.turn_ms / 1000
    duel = Duel(names, scenario.rules, scenario.scripts, scenario.latency, scenario.loss, seconds)
    # Round by round, since a rating depends a little on the order of its matches.
    fixtures = [(seed, pair) for seed in seeds for pair in combinations(range(len(names)), 2)]
    with outputs.opened(arguments) as files:
        playing = sweep(
            partial(_play_one, duel, bool(arguments.save)), fixtures, options.jobs(arguments, count)
        )
        with tqdm(playing, total=count, unit=" matches", leave=False, disable=None) as played:
            matches = list(played)
        if arguments.csv:
            files.write_rows([_row(names, match) for match in matches])
        if arguments.save:
            files.write("save", matches[0].game_file)
    summary = summarise(names, matches)
    if arguments.json:
        print(json.dumps(summary))
        return 0
    print(*_standings(summary["bots"]), sep="\n")
    if summary["draws"]:
        print(f"{summary['draws']} had no winner after {seconds:g} s; --seconds allows longer.")
    if arguments.save:
        print(f"Watch it with: {command_line('replay', str(arguments.save))}")
    return 0


def _row(names: tuple[str, ...], match: DuelMatch) -> dict[str, object]:
    first, second = pair = [names[index] for index in match.bots]
    return {
        "seed": match.seed,
        "first": first,
        "second": second,
        "first_points": match.points[0],
        "second_points": match.points[1],
        "winner": "" if match.winner is None else pair[match.winner],
        "seconds": match.seconds,
    }


def _standings(bots: list[dict[str, Any]]) -> Iterator[str]:
    width = max(len(bot["name"]) for bot in bots)
    for bot in sorted(bots, key=lambda bot: -bot["rating"]) if len(bots) > 2 else bots:
        low, high = bot["interval"]
        rate = f"{bot['win_rate']:.0%} (95% interval {low:.0%} to {high:.0%})"
        points = "1 point" if bot["points"] == 1 else f"{bot['points']} points"
        record = f"won {bot['wins']} of {bot['played']}: {rate}, with {points}"
        yield f"{bot['name']:<{width}}  {record}; rating {bot['rating']:.1f} +/- {bot['uncertainty']:.1f}"
