"""Runs the shipped scenarios, each over the seeds that its `sweep` asks for, and prints a line for each.

usage: python -m scripts.sweep [--jobs N] [SCENARIO...]
"""

import argparse
import json
import subprocess
import sys

from node.errors import Problem
from node.sim.scenario_file import read_scenario, shipped


def main() -> int:
    parser = argparse.ArgumentParser(description="Run scenarios over all their seeds, smallest first.")
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help="default: all that ship")
    parser.add_argument("--jobs", metavar="N", help="seeds to run at once (default: one for each core)")
    arguments = parser.parse_args()
    try:
        scenarios = {name: read_scenario(name) for name in arguments.names or shipped()}
    except Problem as problem:
        parser.error(str(problem))
    failed = []
    for name in arguments.names or sorted(scenarios, key=lambda name: scenarios[name].nodes):
        seeds = f"1..{scenarios[name].sweep}"
        command = [sys.executable, "-m", "ui", "sim", name, "--seeds", seeds, "--json"]
        command += ["--jobs", arguments.jobs] if arguments.jobs else []
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        figures = json.loads(done.stdout or "{}")
        figures.pop("runs", None)
        print(json.dumps({"scenario": name, "seeds": seeds, **figures}), flush=True)
        failed += [name] * bool(done.returncode)
    print(f"Failed: {', '.join(failed)}" if failed else "Every promise held.", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
