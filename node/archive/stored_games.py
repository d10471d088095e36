"""The games in a data folder, over all its networks."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crdt.codec import Invalid
from crdt.entry import parse
from node.errors import Problem
from node.storage import deletion
from node.storage.entries import StoredGame
from node.storage.folder import DataFolder
from node.storage.store import Store, opened
from zomes.api.schema import Waiting
from zomes.lobby.founding import Founding
from zomes.registry import validate

SHORTEST_ID = 4


class ListedGame(NamedTuple):
    store: Path
    stored: StoredGame
    founding: Founding | None
    """None if no peer has sent it yet."""
    current: bool
    disk_bytes: int
    """Its part of the store's file, going by the size of its entries."""


def stored_games(folder: DataFolder) -> list[ListedGame]:
    """The most recently played first. A node may be running meanwhile."""
    found = [game for path in folder.stores() for game in _games_in(path, path == folder.last_store())]
    return sorted(found, key=lambda game: -game.stored.newest)


def find(folder: DataFolder, id_start: str | None = None) -> ListedGame:
    """The game whose id starts so, or else the current one."""
    if id_start is None:
        last = folder.last_store()
        if game := next((game for game in (_games_in(last, True) if last else ()) if game.current), None):
            return game
        raise Problem(
            f"There is no current game in {folder.path}. Check --data-dir, or name one with --game; "
            "`panoptipong games` lists them."
        )
    return _named(stored_games(folder), id_start, folder)


def choose(folder: DataFolder, id_starts: Sequence[str], *, empty: bool = False) -> list[ListedGame]:
    """`empty` adds those that hold no more than their founding, but for the current one."""
    games = stored_games(folder)
    chosen = {_named(games, id_start, folder) for id_start in id_starts}
    return list(chosen | {game for game in games if empty and game.stored.entries <= 1 and not game.current})


def delete(games: Sequence[ListedGame]) -> int:
    """Gives the bytes freed. No node may be running in their networks."""
    freed = 0
    for path in {game.store for game in games}:
        with opened(path) as store:
            before = store.size()
            for game in games:
                if game.store == path:
                    store.delete(game.stored.id)
            deque(deletion.steps(store.db), 0)
            freed += max(before - store.size(), 0)
    return freed


def _named(games: list[ListedGame], id_start: str, folder: DataFolder) -> ListedGame:
    start = id_start.strip().lower()
    matching = [game for game in games if game.stored.id.hex().startswith(start)]
    if not matching:
        raise Problem(f"There is no game {id_start!r} in {folder.path}; `panoptipong games` lists them.")
    if len(start) < SHORTEST_ID or len({game.stored.id for game in matching}) > 1:
        raise Problem(f"{id_start!r} is too short to name a game; give more of its id.")
    return matching[0]


def _games_in(path: Path, is_last: bool) -> list[ListedGame]:
    with opened(path) as store:
        store.freeze()
        games, current = store.games(), store.setting("game") if is_last else None
        size, total = store.size(), sum(game.bytes for game in games) or 1
        return [
            ListedGame(path, game, _founding(store, game.id), game.id == current, size * game.bytes // total)
            for game in games
        ]


def _founding(store: Store, game: bytes) -> Founding | None:
    try:
        entry = parse(store.raw(game) or b"")
        validate(entry, lambda _: None)
    except (Invalid, Waiting):
        return None
    founding: Founding = entry.content
    return founding
