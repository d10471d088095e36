"""The table of lanes that keep heads. It finds a game's recent authors without reading its past ones."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import NamedTuple

from crdt.consensus.recent import ACTIVE_MS, LATEST, MOST
from crdt.entry import Entry, game_of
from node.storage.positions import TIME_SHIFT, position


class Lane(NamedTuple):
    key: int
    cell_ms: int


def note(db: Connection, entry: Entry, key: int, cell_ms: int, newest_ms: int) -> None:
    db.execute(
        "INSERT INTO lanes VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET newest = excluded.newest WHERE excluded.newest > newest",
        (game_of(entry), entry.author, key, entry.type, cell_ms, newest_ms),
    )


def recent_authors(db: Connection, game: bytes, before_ms: int) -> set[bytes]:
    """At least those that crdt/consensus/recent.py keeps, for each type of entry."""
    found: set[bytes] = set()
    query = "SELECT author, newest FROM lanes WHERE game = ? AND type = ? ORDER BY newest DESC"
    for kind in _types(db, game):
        ahead, latest, since = set(), set[bytes](), None
        for author, newest in db.execute(query, (game, kind)):
            if newest >= before_ms or author in ahead:  # Its head may be of any age, so it takes no place.
                ahead.add(author)
                continue
            if since is None:
                since = newest - ACTIVE_MS
            if len(latest) >= MOST or (len(latest) >= LATEST and newest < since):
                break
            latest.add(author)
            since = min(since, newest)
        found |= ahead | latest
    return found


def of_authors(db: Connection, game: bytes, authors: Iterable[bytes]) -> list[Lane]:
    query = "SELECT key, cell_ms FROM lanes WHERE game = ? AND author = ?"
    return sorted(Lane(*row) for author in authors for row in db.execute(query, (game, author)))


def head(db: Connection, lane: Lane, before: int) -> bytes | None:
    """The lowest id in the newest cell that a lane has before a position."""
    (newest,) = db.execute(
        "SELECT max(pos) FROM links WHERE key = ? AND pos < ?", (lane.key, before)
    ).fetchone()
    if newest is None:
        return None
    cell = position((newest >> TIME_SHIFT) // lane.cell_ms * lane.cell_ms)
    query = "SELECT min(id) FROM links JOIN entries USING (seq) WHERE key = ? AND pos BETWEEN ? AND ?"
    return bytes(db.execute(query, (lane.key, cell, newest)).fetchone()[0])


def _types(db: Connection, game: bytes) -> Iterator[str]:
    """One step of the index for each, where DISTINCT would read every lane."""
    kind, query = "", "SELECT min(type) FROM lanes WHERE game = ? AND type > ?"
    while kind := db.execute(query, (game, kind)).fetchone()[0]:
        yield kind
