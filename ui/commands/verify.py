"""`verify`."""

import argparse
import json
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from node.archive.report import report
from node.archive.verify import Verified, verified
from ui.commands.progress import ProgressBar, counted, date, tidy_up_when_terminated

MAX_MATCHES_LISTED = 10
MAX_PLAYERS_LISTED = 30
MAX_TYPES_LISTED = 5


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a file that `export` wrote")


def open_verified(path: Path, stack: ExitStack) -> Verified:
    tidy_up_when_terminated()
    with closing(ProgressBar()) as bar:
        return stack.enter_context(verified(path.expanduser(), partial(bar.show, "Verifying")))


def configure(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument("--json", action="store_true", help="print the result as one line of JSON")


def run(arguments: argparse.Namespace) -> int:
    with ExitStack() as stack:
        result = report(open_verified(arguments.file, stack))
    print(json.dumps(result) if arguments.json else "\n".join(_lines(result)))
    return 0


def _score(result: dict[str, Any], names: dict[str, str]) -> str:
    return f"{names['L']} {result['scoreL']} : {result['scoreR']} {names['R']}"


def _lines(result: dict[str, Any]) -> Iterator[str]:
    marks, matches, players = result["marks"], result["matches"], result["players"]
    names = result["teamNames"]
    width = max(map(len, ["Team", *names.values()]))
    yield f"Valid: {counted(result['entries'], 'entry', 'entries')}, with every signature and rule checked."
    if unknown := result["unknown"]:
        types = ", ".join(list(unknown)[:MAX_TYPES_LISTED]) + ", …" * (len(unknown) > MAX_TYPES_LISTED)
        some = counted(sum(unknown.values()), "entry", "entries")
        yield f"Unknown: {some} of types that this release lacks ({types}), checked for signatures only."
    yield ""
    yield f"Game      {result['game']}  {result['name']}".rstrip()
    yield f"Rules     {result['rules']['base']}, first to {result['rules']['points']}"
    yield f"Exported  {date(result['exported'])}"
    yield f"Score     {_score(result, names)}, in match {result['match'] + 1}"
    yield f"Digest    {result['digest']}"
    yield (
        f"Marks     {marks['replayed']:,} replayed from the votes; "
        f"{marks['settledDifferently']:,} settled differently by the majority"
    )
    if marks["withoutVotes"]:
        yield f"Missing   the votes behind {counted(marks['withoutVotes'], 'mark')}, taken as attested"
    if result["removed"]:
        keys = counted(len(result["removed"]), "key")
        yield f"Removed   {keys}, says the exporter; their unfinished play is void"
    if matches:
        wins = (f"{name} {sum(m['winner'] == team for m in matches):,}" for team, name in names.items())
        yield f"\nMatches won: {', '.join(wins)}"
        for match in matches[-MAX_MATCHES_LISTED:]:
            yield f"  Match {match['match'] + 1}: {_score(match, names)}, {date(match['ended'])}"
    if players:
        yield f"\n{'Share':>7} {'Votes':>9}  {'Team':<{width}}  {'Agent':<8}  Player"
    for player in players[:MAX_PLAYERS_LISTED]:
        team = names[player["teams"][0]] if len(player["teams"]) == 1 else "both"
        who = f"{player['agentHash'][:8]}  {player['name']}"
        yield f"{player['share']:7.1%} {player['votes']:9,}  {team:<{width}}  {who}"
    if len(players) > MAX_PLAYERS_LISTED:
        yield f"and {len(players) - MAX_PLAYERS_LISTED:,} more; --json lists them all."
