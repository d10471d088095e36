"""`panoptipong sim`: many real nodes on a simulated network, in virtual time."""

import argparse
import atexit
import gc
import re
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from node.sim.scenario import Mistake
from node.sim.scenario_file import read_scenario, shipped
from node.sim.simulate import COLLECT_AFTER_OBJECTS
from node.sim.values import Limits, number
from ui.commands.common import add_scripts
from ui.commands.progress import tidy_up_when_terminated
from ui.commands.simulating.options import MAX_RUNS, OVERRIDES


def _number(key: str, text: str, limits: Limits | None = None) -> Any:
    try:
        return number(key, float(text) if "." in text or "e" in text else int(text), limits)
    except Mistake as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r:.40} is not a plain number") from error


def _numbers(key: str, text: str) -> list[Any]:
    if re.search(r",0\d", text):  # As in 0,05 or 1,000.
        raise argparse.ArgumentTypeError(f"in {text!r:.40} a comma parts two values; write 0.05 or 1000 so")
    return list(dict.fromkeys(_number(key, item) for item in text.split(",")))


def _seeds(text: str) -> range:
    found = re.fullmatch(r"(\d{1,18})(?:\.\.(\d{1,18}))?", text.strip())
    if not found or not 0 < len(seeds := range(int(found[1]), int(found[2] or found[1]) + 1)) <= MAX_RUNS:
        raise argparse.ArgumentTypeError(
            f"{text!r:.40} is not a seed such as 7, or a rising range of up to {MAX_RUNS:,} such as 1..20"
        )
    return seeds


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", nargs="?", metavar="SCENARIO", help="a name from --list, or a TOML file")
    add("--list", action="store_true", help="show the scenarios that ship with the game")
    for key, (metavar, meaning) in OVERRIDES.items():
        add(f"--{key}", type=partial(_numbers, key), metavar=f"{metavar}[,...]", help=meaning)
    seeding = parser.add_mutually_exclusive_group()
    seeding.add_argument("--seed", dest="seeds", type=_seeds, metavar="K", help="default: 1")
    seeding.add_argument("--seeds", type=_seeds, metavar="A..B", help="each seed from A to B")
    jobs = partial(_number, "jobs", limits=(int, 1, 256))
    add("--jobs", type=jobs, metavar="N", help="runs at once (default: one for each core)")
    add("--rules", metavar="NAME_OR_FILE", help="live, classic or a TOML file")
    add_scripts(parser)
    add("--duel", nargs="+", metavar="BOT", help="rate bots: each pair plays for each seed (default: 1..20)")
    count = partial(_number, "explore", limits=(int, 1, MAX_RUNS))
    add("--explore", type=count, metavar="N", help="run N random scenarios; shrink and save each failure")
    add("--out", type=Path, metavar="DIR", help="where --explore saves failures (default: here)")
    add("--cpu", action="store_true", help="also measure CPU per node, which varies from run to run")
    add("--trace", type=Path, metavar="FILE", help="write every event, as JSON lines")
    add("--report", type=Path, metavar="FILE", help="write an HTML page with plots")
    add("--csv", type=Path, metavar="FILE", help="write a row for each run")
    add("--save", type=Path, metavar="FILE", help="write the game as a game file, for verify and replay")
    add("--json", action="store_true", help="print the summary as one line of JSON")
    parser.epilog = "Lists of values, such as --nodes 4,8 --loss 0,0.1, run in every combination."


def run(arguments: argparse.Namespace) -> int:
    if arguments.list:
        for name in shipped():
            print(f"{name:<16}{read_scenario(name).about}")
        return 0
    tidy_up_when_terminated()
    # What the last run leaves is not worth searching for cycles, after the run or at the exit.
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    atexit.register(gc.freeze)
    way = "explore" if arguments.explore else "duel" if arguments.duel else "runs"
    status: int = import_module(f"ui.commands.simulating.{way}").run(arguments)
    return status
