"""Runs a scenario: once, for several seeds, or for every combination of some values."""

import argparse
import json
import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

from tqdm import tqdm

from crdt.codec import is_printable
from node.errors import Problem
from node.sim.figures import FIGURES
from node.sim.grid import Grid
from node.sim.reports.grid_page import grid_page
from node.sim.reports.run_page import run_page
from node.sim.scenario import Scenario
from node.sim.simulate import Result, simulate
from node.sim.sweep import sweep
from ui.commands.common import command_line
from ui.commands.simulating import options, outputs

MAX_BREACHES_SHOWN = 10
HEADLINE_FIGURES = ("points", "taken_back_share", "stall_s", "vote_delay_ms", "bytes_out_per_s")


def _run_one(run: tuple[Scenario, int], **settings: Any) -> Result:
    options.prepare_process(run[0].scripts)
    return simulate(*run, **settings)


def _results(arguments: argparse.Namespace, runs: list[tuple[Scenario, int]]) -> Iterator[Result]:
    run_one = partial(_run_one, tracing=bool(arguments.trace), saving=bool(arguments.save))
    total, unit = (round(runs[0][0].seconds), " s of play") if len(runs) == 1 else (len(runs), " runs")
    with tqdm(total=total, unit=unit, leave=False, disable=None) as bar:
        if len(runs) == 1:
            run_one = partial(run_one, progress=lambda seconds: bar.update(min(int(seconds), total) - bar.n))
        for result in sweep(run_one, runs, options.jobs(arguments, len(runs))):
            bar.update(len(runs) > 1)
            yield result


def run(arguments: argparse.Namespace) -> int:
    options.refuse(arguments, "Only --explore saves to a folder", "out")
    scenarios = options.scenarios(arguments)
    seeds = arguments.seeds or range(scenarios[0].seed, scenarios[0].seed + 1)
    runs, several = list(product(scenarios, seeds)), len(scenarios) > 1
    if several:
        options.refuse(arguments, "A trace follows one combination of values", "trace")
    if len(runs) > 1 and arguments.save:
        raise Problem("--save writes one game; give one seed, and one value for each option.")
    with outputs.opened(arguments) as files:
        figures, shown = [], None  # The report plots the first run that failed, or else the first.
        for result in _results(arguments, runs):
            figures.append(result.figures)
            if shown is None or (result.figures["broken"] and not shown.figures["broken"]):
                shown = result
            if arguments.trace:
                files.write("trace", "".join(f"{json.dumps(event)}\n" for event in result.events).encode())
        assert shown is not None
        grid, about = Grid(scenarios, figures), scenarios[0].about
        summary = grid.summary() if several else grid.cells[0].summary
        if arguments.csv:
            files.write_rows(grid.rows())
        if arguments.save:
            files.write("save", shown.game_file)
        if arguments.report:
            command = options.repeating(arguments, seeds)
            page = grid_page(command, about, grid) if several else run_page(command, about, summary, shown)
            files.write("report", page.encode())
    if arguments.json:
        print(json.dumps(summary))
    else:
        print("".join(filter(is_printable, about)))
        print(*(_table(grid) if several else _figures(summary)), *_verdict(summary), sep="\n")
        if arguments.save:
            print(f"Watch it with: {command_line('replay', str(arguments.save))}")
    return _tell_breaches(arguments, grid, summary["broken"], seeds)


def _figures(summary: dict[str, Any]) -> Iterator[str]:
    for name, (_, meaning) in FIGURES.items():
        if name in summary:
            yield f"  {name:<18}{summary[name]:>10,}  {meaning}"
    yield f"Converged on {summary['digest']}." if summary["converged"] else "The nodes did not converge."


def _table(grid: Grid) -> Iterator[str]:
    names = [*grid.varied, *HEADLINE_FIGURES]
    yield "".join(f"  {name:>7}" for name in names)
    for cell in grid.cells:
        values = cell.settings | cell.summary
        row = "".join(f"  {values[name]:>{max(len(name), 7)},g}" for name in names)
        yield f"{row}  broken" if cell.summary["broken"] else row
    yield "--csv, --json and --report have every figure."


def _verdict(summary: dict[str, Any]) -> Iterator[str]:
    for waiver in summary["waived"]:
        yield f"Not promised here: {waiver}."
    if not summary["broken"]:
        yield "Every promise held."


def _tell_breaches(arguments: argparse.Namespace, grid: Grid, breaches: list[str], seeds: range) -> int:
    if not breaches:
        return 0
    for breach in breaches[:MAX_BREACHES_SHOWN]:
        print(f"Broken: {breach}", file=sys.stderr)
    cell = next(cell for cell in grid.cells if cell.summary["broken"])
    # A limit on all the seeds together breaks with none of them.
    failing = next((range(run["seed"], run["seed"] + 1) for run in cell.runs if run["broken"]), seeds)
    print(f"Repeat it with: {options.repeating(arguments, failing, cell.settings)}", file=sys.stderr)
    return 1
