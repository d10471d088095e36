"""The table of lanes that keep heads. It finds a game's recent authors without reading its past ones.

It follows the blocks, so each question also comes with the lanes of the game's loose entries.
"""

from collections.abc import Collection, Iterable, Iterator
from heapq import merge
from sqlite3 import Connection
from typing import NamedTuple

from crdt.consensus.recent import ACTIVE_MS, LATEST, MOST


class Lane(NamedTuple):
    game: bytes
    author: bytes
    key: int
    type: str
    cell_ms: int
    newest_ms: int


def note(db: Connection, lanes: Iterable[Lane]) -> None:
    db.executemany(
        "INSERT INTO lanes VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET newest = excluded.newest WHERE excluded.newest > newest",
        lanes,
    )


def recent_authors(db: Connection, loose: list[Lane], game: bytes, before_ms: int) -> set[bytes]:
    """At least those that crdt/consensus/recent.py keeps, for each type of entry."""
    found: set[bytes] = set()
    query = "SELECT newest, author FROM lanes WHERE game = ? AND type = ? ORDER BY newest DESC, author DESC"
    for kind in {*_types(db, game), *(lane.type for lane in loose)}:
        unpacked = sorted(
            ((lane.newest_ms, lane.author) for lane in loose if lane.type == kind), reverse=True
        )
        ahead, latest, since = set(), set[bytes](), None
        for newest, author in merge(unpacked, db.execute(query, (game, kind)), reverse=True):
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


def of_authors(
    db: Connection, loose: list[Lane], game: bytes, authors: Collection[bytes]
) -> list[tuple[int, int]]:
    """Each lane's key and the length of its cells, in order."""
    query = "SELECT key, cell_ms FROM lanes WHERE game = ? AND author = ?"
    packed = {lane for author in authors for lane in db.execute(query, (game, author))}
    return sorted(packed.union((lane.key, lane.cell_ms) for lane in loose if lane.author in authors))


def _types(db: Connection, game: bytes) -> Iterator[str]:
    """One step of the index for each, where DISTINCT would read every lane."""
    kind, query = "", "SELECT min(type) FROM lanes WHERE game = ? AND type > ?"
    while kind := db.execute(query, (game, kind)).fetchone()[0]:
        yield kind
