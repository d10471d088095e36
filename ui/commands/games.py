"""`games` and `delete`."""

import argparse
import json
from contextlib import suppress
from typing import Any

from node.archive import stored_games
from node.errors import Problem
from node.storage.folder import DataFolder, FolderInUse
from ui.commands.common import add_data_dir
from ui.commands.progress import counted, date, size
from ui.commands.running_node import RunningNode

ID_SHOWN = 12
HEADING = "Game          Network  Rules       Entries       Size  Last entry        Kept     Name"


def configure(parser: argparse.ArgumentParser) -> None:
    if parser.prog.endswith(" delete"):
        parser.add_argument(
            "games", nargs="*", metavar="ID", help="a game's id, or its start, as `games` lists it"
        )
        parser.add_argument("--empty", action="store_true", help="every game in which nothing has happened")
    else:
        parser.add_argument("--json", action="store_true", help="print the list as one line of JSON")
    add_data_dir(parser)


def run(arguments: argparse.Namespace) -> int:
    folder = DataFolder(arguments.data_dir)
    if arguments.command == "delete":
        _delete(folder, arguments.games, arguments.empty)
        return 0
    games = [_describe(game) for game in stored_games.stored_games(folder)]
    if arguments.json:
        print(json.dumps(games))
    elif games:
        print(HEADING)
        print("\n".join(map(_row, games)))
    else:
        print(f"There are no games in {folder.path}.")
    return 0


def _describe(game: stored_games.ListedGame) -> dict[str, Any]:
    return {
        "game": game.stored.id.hex(),
        "network": game.store.stem,
        "name": game.founding.name if game.founding else "",
        "rules": game.founding.rules.base if game.founding else None,
        "entries": game.stored.entries,
        "bytes": game.disk_bytes,
        "newest": game.stored.newest or None,
        "own": game.stored.own,
        "current": game.current,
    }


def _row(game: dict[str, Any]) -> str:
    kept = "current" if game["current"] else "yours" if game["own"] else "held"
    newest = date(game["newest"]) if game["newest"] else "-"
    return (
        f"{game['game'][:ID_SHOWN]}  {game['network'][:7]}  {game['rules'] or '-':<7}  "
        f"{game['entries']:10,} {size(game['bytes']):>10}  {newest:<16}  {kept:<7}  {game['name']}"
    ).rstrip()


def _delete(folder: DataFolder, ids: list[str], empty: bool) -> None:
    if not (ids or empty):
        raise Problem("Name the games to delete, or give --empty. `panoptipong games` lists them.")
    games = stored_games.choose(folder, ids, empty=empty)
    freed = _free(folder, games) if games else 0
    entries = counted(sum(game.stored.entries for game in games), "entry", "entries")
    if len(games) == 1:
        game = games[0].stored.id.hex()[:ID_SHOWN]
        print(f"Deleted game {game} and its {entries}, which freed {size(freed)}.")
    elif games:
        print(f"Deleted {len(games):,} games and their {entries}, which freed {size(freed)}.")
    else:
        print(f"There are no empty games in {folder.path}.")


def _free(folder: DataFolder, games: list[stored_games.ListedGame]) -> int:
    """A running node deletes those of its own network. It never opens another's store."""
    with suppress(FolderInUse), folder.claimed():
        return stored_games.delete(games)
    node = RunningNode(folder)
    node.call("voting", "getTeam")  # Once it answers, the folder names its network.
    running = folder.last_store()
    its_own = [game.stored.id.hex() for game in games if game.store == running]
    freed: int = node.post("/games/delete", games=its_own)["freedBytes"]
    return freed + stored_games.delete([game for game in games if game.store != running])
