"""Scripts in `panoptipong sim`: `--scripts`, and `--duel`, the win rate of one bot against another."""

import argparse
import json
import logging
import os
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from tqdm import tqdm

from node.errors import Problem
from node.scripting import slot
from node.scripting.library import Library, script_folder
from node.sim.duel import Duel, Match, play, summarise
from node.sim.scenario import Scenario
from node.sim.sweep import sweep

DEFAULT_SEEDS = range(1, 21)
LONGEST_MATCH_TURNS = 40_000  # 22 minutes under live rules.
OTHERS_OPTIONS = ("scenario", "nodes", "cpu", "trace", "report")


@cache
def quieten() -> None:
    """The simulated nodes' advice is for nobody. A script's fault is told once, not by every node."""
    told: set[str] = set()

    def is_news(record: logging.LogRecord) -> bool:
        known = record.getMessage() in told
        told.add(record.getMessage())
        return not known and record.levelno < logging.ERROR  # An error ends the run, which then says why.

    logging.getLogger("node").setLevel(logging.ERROR)
    slot.log.setLevel(logging.WARNING)
    slot.log.addFilter(is_news)


def with_scripts(scenario: Scenario, path: Path) -> Scenario:
    """Every node runs the folder. Its bots play, unless the scenario names its own."""
    quieten()
    library, folder = Library(), script_folder(path)
    library.load(folder)
    library.require()
    if scenario.brains == Scenario.brains and (own := tuple(library.own_bots())):
        about = f"The nodes seat {', '.join(own)}." if scenario.about == Scenario.about else scenario.about
        scenario = replace(scenario, brains=own, about=about)
    return replace(scenario, scripts=folder)


def _play_seed(duel: Duel, seed: int) -> Match:
    quieten()
    return play(duel, seed)


def run(arguments: argparse.Namespace, scenario: Scenario) -> int:
    if given := [name for name in OTHERS_OPTIONS if getattr(arguments, name)]:
        what = "a scenario" if given[0] == "scenario" else f"--{given[0]}"
        raise Problem(f"A duel is two nodes and their score; leave out {what}.")
    longest_s = LONGEST_MATCH_TURNS * scenario.rules.turn_ms / 1000
    seconds = longest_s if arguments.seconds is None else arguments.seconds
    first, second = (name.removesuffix(".py") for name in arguments.duel)
    duel = Duel((first, second), scenario.rules, scenario.scripts, scenario.latency, scenario.loss, seconds)
    seeds = arguments.seeds or DEFAULT_SEEDS
    matches = sweep(partial(_play_seed, duel), seeds, min(arguments.jobs or os.cpu_count() or 1, len(seeds)))
    with tqdm(matches, total=len(seeds), unit=" matches", leave=False, disable=None) as played:
        summary = summarise(duel, list(played))
    if arguments.json:
        print(json.dumps(summary))
        return 0
    width = max(map(len, duel.names))
    for bot in summary["bots"]:
        low, high = bot["interval"]
        rate = f"{bot['win_rate']:.0%} (95% interval {low:.0%} to {high:.0%})"
        print(
            f"{bot['name']:<{width}}  won {bot['wins']} of {len(seeds)}: {rate}, with {bot['points']} points"
        )
    if summary["draws"]:
        print(f"{summary['draws']} had no winner after {seconds:g} s; --seconds allows longer.")
    return 0
