"""`sim --explore`: random scenarios, with each failure shrunk and saved."""

import argparse
import json
import sys
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import tomli_w
from tqdm import tqdm

from node.errors import Problem
from node.files import blaming, replacing
from node.sim.explore.search import Finding, explore
from node.sim.sweep import sweep
from ui.commands.common import command_line
from ui.commands.progress import counted
from ui.commands.simulating import options, outputs


def _explore_one(seed: int) -> Finding:
    options.prepare_process(None)
    return explore(seed)


def _save(finding: Finding, folder: Path) -> dict[str, Any]:
    path = folder / f"explore-{finding.seed}.toml"
    with replacing(path) as out:
        tomli_w.dump(finding.settings, out)
    for line in (
        *(f"Broken: seed {finding.seed}, {breach}" for breach in finding.broken),
        f"Shrunk and saved. Repeat it with: {command_line('sim', str(path))}",
    ):
        tqdm.write(line, sys.stderr)
    return {"seed": finding.seed, "broken": finding.broken, "file": str(path)}


def run(arguments: argparse.Namespace) -> int:
    others = "scenario", "duel", "rules", "scripts", "cpu", *options.OVERRIDES, *outputs.OPTIONS
    options.refuse(arguments, "--explore draws its own scenarios", *others)
    first, *more = arguments.seeds or [1]
    if more:
        raise Problem("--explore counts on from one seed; give --seed K.")
    folder: Path = (arguments.out or Path()).expanduser()
    with blaming(folder, "--out"):
        folder.mkdir(parents=True, exist_ok=True)
    seeds = range(first, first + arguments.explore)
    failures, done, lives, cpu_s, waived = [], 0, 0, 0.0, Counter[str]()
    findings = sweep(_explore_one, seeds, options.jobs(arguments, len(seeds)))
    bar = tqdm(findings, total=len(seeds), unit=" scenarios", leave=False, disable=None)
    with (
        suppress(KeyboardInterrupt),
        closing(findings),
        bar,
    ):  # A long search, once stopped, says how far it got.
        for finding in bar:
            lives, cpu_s = lives + (finding.evenings > 1), cpu_s + finding.cpu_s
            done += 1
            waived.update(finding.waived)
            if finding.broken:
                failures.append(_save(finding, folder))
    each_s = round(cpu_s / max(done, 1), 3)
    if arguments.json:
        counts = {"scenarios": done, "several_evenings": lives, "waived": waived, "cpu_s_each": each_s}
        print(json.dumps({"seed": first, **counts, "failures": failures}))
    else:
        ran = f"Ran {counted(done, 'scenario')} from seed {first}, {lives:,} of several evenings"
        print(f"{ran}, in {each_s:g} CPU seconds each.")
        if waived:
            print(f"Did not apply: {', '.join(f'{promise} in {n:,}' for promise, n in waived.items())}.")
        print(f"{len(failures):,} broke a promise." if failures else "Every promise held.")
    return 1 if failures or done < len(seeds) else 0
