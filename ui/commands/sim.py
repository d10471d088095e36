"""`panoptipong sim`: many real nodes on a simulated network, in virtual time."""

import argparse
import json
import os
import re
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

from crdt.codec import is_printable
from node.errors import Problem
from node.sim.figures import FIGURES
from node.sim.report import report
from node.sim.scenario import Mistake, Scenario
from node.sim.scenario_file import read_scenario, shipped
from node.sim.simulate import Result, simulate
from node.sim.sweep import summarise, sweep
from node.sim.values import number
from node.toml_files import read_rules
from ui.commands import duel
from ui.commands.common import add_scripts, command_line

MAX_SEEDS = 1_000_000
MAX_BREACHES_SHOWN = 10
# The options that replace a scenario's own value.
OVERRIDES = {
    "nodes": ("N", "how many nodes"),
    "seconds": ("S", "seconds of play, before healing"),
    "loss": ("FRACTION", "share of datagrams lost, such as 0.05"),
    "latency": ("MS", "one way"),
}


def _number(key: str, text: str, limits: tuple[type, int, int] | None = None) -> Any:
    try:
        return number(key, float(text) if "." in text or "e" in text else int(text), limits)
    except Mistake as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a plain number") from error


def _seeds(text: str) -> range:
    found = re.fullmatch(r"(\d{1,18})(?:\.\.(\d{1,18}))?", text.strip())
    if not found or not 0 < len(seeds := range(int(found[1]), int(found[2] or found[1]) + 1)) <= MAX_SEEDS:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a seed such as 7, or a rising range of up to {MAX_SEEDS:,} such as 1..20"
        )
    return seeds


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", nargs="?", metavar="SCENARIO", help="a name from --list, or a TOML file")
    add("--list", action="store_true", help="show the scenarios that ship with the game")
    for key, (metavar, meaning) in OVERRIDES.items():
        add(f"--{key}", type=partial(_number, key), metavar=metavar, help=meaning)
    seeding = parser.add_mutually_exclusive_group()
    seeding.add_argument("--seed", dest="seeds", type=_seeds, metavar="K", help="default: 1")
    seeding.add_argument("--seeds", type=_seeds, metavar="A..B", help="each seed from A to B")
    jobs = partial(_number, "jobs", limits=(int, 1, 256))
    add("--jobs", type=jobs, metavar="N", help="seeds to run at once (default: one for each core)")
    add("--rules", metavar="NAME_OR_FILE", help="live, classic or a TOML file")
    add_scripts(parser)
    add("--duel", nargs=2, metavar="BOT", help="play two bots, a match for each seed (default: 1..20)")
    add("--cpu", action="store_true", help="also measure CPU per node, which varies from run to run")
    add("--trace", type=Path, metavar="FILE", help="write every event, as JSON lines")
    add("--report", type=Path, metavar="FILE", help="write an HTML page with plots")
    add("--json", action="store_true", help="print the summary as one line of JSON")


def _scenario(arguments: argparse.Namespace) -> Scenario:
    scenario = read_scenario(arguments.scenario) if arguments.scenario else Scenario()
    changes = {key: value for key in OVERRIDES if (value := getattr(arguments, key)) is not None}
    if arguments.rules:
        changes["rules"] = read_rules(arguments.rules)
    scenario = replace(scenario, cpu=scenario.cpu or arguments.cpu, **changes)
    if arguments.scripts:
        scenario = duel.with_scripts(scenario, arguments.scripts)
    try:
        scenario.check()
    except Mistake as error:
        raise Problem(f"These options do not fit the scenario: {error}.") from error
    return scenario


def _repeat(arguments: argparse.Namespace, seeds: range) -> str:
    words = [arguments.scenario] if arguments.scenario else []
    for key in (*OVERRIDES, "rules", "scripts"):
        if (value := getattr(arguments, key)) is not None:
            words += [f"--{key}", str(value)]
    which = ("--seeds", f"{seeds[0]}..{seeds[-1]}") if len(seeds) > 1 else ("--seed", str(seeds[0]))
    return command_line("sim", *words, *which)


def _run_seed(scenario: Scenario, seed: int, **options: Any) -> Result:
    duel.quieten()
    return simulate(scenario, seed, **options)


def _play(scenario: Scenario, seeds: range, jobs: int, trace: TextIO | None) -> tuple[list[Any], Result]:
    """Every run's figures, and the run to plot: the first that failed, or else the first."""
    run_seed = partial(_run_seed, scenario, tracing=trace is not None)
    one = len(seeds) == 1
    total, unit = (round(scenario.seconds), " s of play") if one else (len(seeds), " seeds")
    runs, shown = [], None
    with tqdm(total=total, unit=unit, leave=False, disable=None) as bar:
        if one:
            run_seed = partial(
                run_seed, progress=lambda seconds: bar.update(min(int(seconds), total) - bar.n)
            )
        for result in sweep(run_seed, seeds, min(jobs, len(seeds))):
            bar.update(not one)
            runs.append(result.figures)
            if shown is None or (result.figures["broken"] and not shown.figures["broken"]):
                shown = result
            if trace:
                trace.writelines(f"{json.dumps(event)}\n" for event in result.events)
    assert shown is not None
    return runs, shown


def _print_summary(scenario: Scenario, summary: dict[str, Any]) -> None:
    print("".join(filter(is_printable, scenario.about)))
    for name, (_, meaning) in FIGURES.items():
        if name in summary:
            print(f"  {name:<18}{summary[name]:>10,}  {meaning}")
    print(f"Converged on {summary['digest']}." if summary["converged"] else "The nodes did not converge.")
    if not summary["broken"]:
        print("Every promise held.")


def run(arguments: argparse.Namespace) -> int:
    if arguments.list:
        for name in shipped():
            print(f"{name:<16}{read_scenario(name).about}")
        return 0
    scenario, seeds = _scenario(arguments), arguments.seeds or range(1, 2)
    if arguments.duel:
        return duel.run(arguments, scenario)
    try:
        with ExitStack() as stack:  # Opened first, so that a bad path does not waste the run.
            trace, page = (
                stack.enter_context(path.expanduser().open("w", encoding="utf-8")) if path else None
                for path in (arguments.trace, arguments.report)
            )
            runs, shown = _play(scenario, seeds, arguments.jobs or os.cpu_count() or 1, trace)
            summary, seed = summarise(scenario, runs), shown.figures["seed"]
            if page:
                page.write(report(_repeat(arguments, seeds), scenario.about, summary, seed, shown.series))
    except OSError as error:
        what = error.filename or "the trace or report"
        raise Problem(f"Cannot write {what}: {error.strerror}. Choose another path.") from error
    if arguments.json:
        print(json.dumps(summary))
    else:
        _print_summary(scenario, summary)
    if not summary["broken"]:
        return 0
    for breach in summary["broken"][:MAX_BREACHES_SHOWN]:
        print(f"Broken: {breach}", file=sys.stderr)
    failing = range(seed, seed + 1) if shown.figures["broken"] else seeds
    print(f"Repeat it with: {_repeat(arguments, failing)}", file=sys.stderr)
    return 1
