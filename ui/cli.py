"""The `panoptipong` command."""

import argparse
import io
import logging
import os
import sys
from importlib import import_module
from typing import NoReturn

from node.errors import DamagedStore, Problem
from ui import VERSION

# Only the chosen command's module is imported, which keeps start-up quick.
COMMANDS = {
    "play": ("serve", "start a node, open the browser and play"),
    "node": ("serve", "start a node with no browser, bot or seat: for programs, relays and servers"),
    "doctor": ("doctor", "say what this machine and an invite can reach, and what to do about it"),
    "members": ("members", "list the network's members, remove some, renew the invite or name a steward"),
    "rehearse": ("rehearse", "send pretend phones to a room, and say whether it will cope"),
    "sim": ("sim", "run many real nodes on a simulated network, in virtual time"),
    "export": ("export", "write a game to a file"),
    "verify": ("verify", "check a game file offline, and print its result"),
    "replay": ("replay", "watch a game file in the browser"),
    "games": ("games", "list the stored games, with their size"),
    "delete": ("games", "delete stored games"),
}
MAX_MENDS = 5


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def _run(arguments: argparse.Namespace) -> int:
    for _ in range(MAX_MENDS):
        try:
            return int(arguments.run(arguments))
        except DamagedStore as damage:
            import_module("ui.commands.mending").mend_store(damage)
    raise Problem(
        "A store is damaged again as soon as it is mended. Check the disk, or use another --data-dir."
    )


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    logging.basicConfig(format="%(message)s")
    for package in ("node", "ui"):
        logging.getLogger(package).setLevel(logging.INFO)
    parser = Parser(prog="panoptipong", description="Pong played by two crowds, with no server.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if argv[:1] == [name]:
            module = import_module(f"ui.commands.{module_name}")
            module.configure(subparser)
            subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        return _run(arguments)
    except Problem as problem:
        print(problem, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 1
    except BrokenPipeError:  # As under `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
