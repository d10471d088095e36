"""`members`: the Members list and a steward's actions, on the node that is running in a data folder."""

import argparse
import json
import re
from typing import Any

from node.errors import Problem
from node.storage.folder import DataFolder
from ui.commands.common import add_data_dir, command_line
from ui.commands.progress import counted, date
from ui.commands.running_node import RunningNode

KEY_SHOWN, SHORTEST_KEY = 12, 4
HEADING = "Key           First seen        Role     Online  Seats  Name"
KEYS_TAKEN = {"list": (0, 0), "remove": (1, None), "renew": (0, 0), "steward": (1, 1), "founder": (1, 1)}
"""The fewest and the most that each action takes."""

Listed = dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "action",
        nargs="?",
        default="list",
        choices=KEYS_TAKEN,
        help="list them (the default), remove keys, renew the invite, name a steward, "
        "or correct whom this node takes for the founder",
    )
    add("keys", nargs="*", metavar="KEY", help="a member's key, or its start, as the list shows it")
    add("--undo", action="store_true", help="when removing a steward, also undo its removals")
    add("--json", action="store_true", help="print the answer as one line of JSON")
    add_data_dir(parser)


def run(arguments: argparse.Namespace) -> int:
    action, (fewest, most) = arguments.action, KEYS_TAKEN[arguments.action]
    if len(arguments.keys) < fewest or (most is not None and len(arguments.keys) > most):
        takes = {0: "no key", 1: "one key", None: "one key or more"}[most]
        raise Problem(f"`members {action}` takes {takes}. `{command_line('members')}` lists them.")
    node = RunningNode(DataFolder(arguments.data_dir))
    members: list[Listed] = node.call("network", "getMembers")
    keys = list(dict.fromkeys(_find(members, start) for start in arguments.keys))
    answer: Any = members
    match action:
        case "list":
            words = "\n".join([HEADING, *map(_row, members)])
        case "remove":
            answer = node.call("network", "removeMembers", agentHashes=keys, undo=arguments.undo)
            words = f"Removed {counted(len(keys), 'member', 'members')}. {_about(answer['invite'])}"
        case "renew":
            answer = node.call("network", "renewInvite")
            words = _about(answer["invite"])
        case "steward":
            answer = node.call("network", "addSteward", agentHash=keys[0])
            words = f"{keys[0][:KEY_SHOWN]} is a steward, and can remove members and renew the invite."
        case _:
            answer = node.call("network", "setFounder", agentHash=keys[0])
            words = f"This node takes {keys[0][:KEY_SHOWN]} for the network's founder."
    print(json.dumps(answer) if arguments.json else words)
    return 0


def _find(members: list[Listed], typed: str) -> str:
    """Never by name, which anyone can take."""
    start = typed.strip().lower().removeprefix("#")
    if re.fullmatch("[0-9a-f]{64}", start):
        return start
    matching = [str(member["agentHash"]) for member in members if member["agentHash"].startswith(start)]
    if not matching:
        raise Problem(f"No member's key starts with {typed!r}. `{command_line('members')}` lists them.")
    if len(start) < SHORTEST_KEY or len(matching) > 1:
        raise Problem(
            f"{typed!r} is too short to name a member; give more of the key. --json shows all of it."
        )
    return matching[0]


def _row(member: Listed) -> str:
    role = "founder" if member["founder"] else "steward" if member["steward"] else "member"
    online = "you" if member["you"] else "yes" if member["online"] else "no"
    return (
        f"{member['agentHash'][:KEY_SHOWN]}  {date(member['firstSeen']):<16}  {role:<7}  {online:<6}  "
        f"{member['seats']:5,}  {member['name']}"
    ).rstrip()


def _about(invite: str) -> str:
    return (
        "Earlier invites are withdrawn. Members need no new one; newcomers join with:\n\n"
        f"  {command_line('play', invite)}"
    )
