"""Turns the options into scenarios, and back into a command that repeats a run."""

import argparse
import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from math import prod
from pathlib import Path

from node.errors import Problem
from node.scripting import slot
from node.scripting.library import Library, script_folder
from node.sim.scenario import Mistake, Scenario
from node.sim.scenario_file import read_scenario
from node.sim.stalls import tell_of_stalls
from node.toml_files import read_rules
from ui.commands.common import command_line

MAX_RUNS = 1_000_000
MAX_COMBINATIONS = 10_000
# The options that replace a scenario's own value.
OVERRIDES = {
    "nodes": ("N", "how many nodes"),
    "loss": ("FRACTION", "share of datagrams lost, such as 0.05"),
    "latency": ("MS", "one way"),
    "seconds": ("S", "seconds of play, before healing"),
}


def prepare_process(scripts: Path | None) -> None:
    """Choose what standard error gets. Each process that simulates calls this."""
    _quieten()
    if scripts:
        tell_of_stalls(scripts)


@cache
def _quieten() -> None:
    """The simulated nodes' advice is for nobody. A script's fault is told once, not by every node."""
    told: set[str] = set()

    def is_news(record: logging.LogRecord) -> bool:
        known = record.getMessage() in told
        told.add(record.getMessage())
        return not known and record.levelno < logging.ERROR  # An error ends the run, which then says why.

    logging.getLogger("node").setLevel(logging.ERROR)
    slot.log.setLevel(logging.WARNING)
    slot.log.addFilter(is_news)


def refuse(arguments: argparse.Namespace, why: str, *options: str) -> None:
    for name in options:
        if getattr(arguments, name):
            raise Problem(f"{why}; leave out {'the scenario' if name == 'scenario' else f'--{name}'}.")


def jobs(arguments: argparse.Namespace, runs: int) -> int:
    return min(arguments.jobs or os.cpu_count() or 1, runs)


def scenarios(arguments: argparse.Namespace) -> list[Scenario]:
    """One for each combination of the listed values."""
    base = _with_scripts(arguments.scenario, arguments.scripts)
    rules = read_rules(arguments.rules) if arguments.rules else base.rules
    base = replace(base, cpu=base.cpu or arguments.cpu, rules=rules)
    given = {key: values for key in OVERRIDES if (values := getattr(arguments, key))}
    count = prod(map(len, given.values()))
    if count > MAX_COMBINATIONS or count * len(arguments.seeds or "1") > MAX_RUNS:
        raise Problem(
            f"That is over {MAX_COMBINATIONS:,} combinations or {MAX_RUNS:,} runs; list fewer values."
        )
    found = [replace(base, **dict(zip(given, values, strict=True))) for values in product(*given.values())]
    try:
        for scenario in found:
            scenario.check()
    except Mistake as error:
        raise Problem(f"These options do not fit the scenario: {error}.") from error
    return found


def _with_scripts(name: str | None, path: Path | None) -> Scenario:
    """Every node runs the folder. Its bots play, unless the scenario names its own."""
    if path is None:
        return read_scenario(name) if name else Scenario()
    library, folder = Library(), script_folder(path)
    prepare_process(folder)
    library.load(folder)
    library.require()
    scenario = read_scenario(name, folder) if name else Scenario()
    if scenario.brains == Scenario.brains and (own := tuple(library.own_bots())):
        about = f"The nodes seat {', '.join(own)}." if scenario.about == Scenario.about else scenario.about
        scenario = replace(scenario, brains=own, about=about)
    return replace(scenario, scripts=folder)


def repeating(arguments: argparse.Namespace, seeds: range, only: Mapping[str, float] | None = None) -> str:
    """The command for some seeds of every combination, or of `only` one."""
    words = [arguments.scenario] if arguments.scenario else []
    for key in OVERRIDES:
        if values := getattr(arguments, key):
            words += [f"--{key}", ",".join(f"{value:.15g}" for value in ([only[key]] if only else values))]
    for key in ("rules", "scripts"):
        if value := getattr(arguments, key):
            words += [f"--{key}", str(value)]
    which = ("--seeds", f"{seeds[0]}..{seeds[-1]}") if len(seeds) > 1 else ("--seed", str(seeds[0]))
    return command_line("sim", *words, *which)
