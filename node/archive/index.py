"""A scratch database of one file's records, out of memory and shared among processes."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_SCHEMA = """
PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF;
CREATE TABLE records (id BLOB, time INTEGER, lane INTEGER, tag INTEGER, raw BLOB);
CREATE TABLE marks (turn INTEGER, id BLOB, parent BLOB, PRIMARY KEY (turn, id)) WITHOUT ROWID;
"""
_INDEXES = """
CREATE INDEX by_id ON records (id);
CREATE INDEX by_lane ON records (lane, time);
CREATE INDEX by_tag ON records (tag, time);
"""


class IndexRow(NamedTuple):
    id: bytes
    time: int
    lane: int
    tag: int | None
    raw: bytes


Step = tuple[int, bytes, bytes]
"""An attested mark's turn, its id and its parent's."""


class Index:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path)

    def create(self) -> None:
        self._db.executescript(_SCHEMA)

    def add(self, rows: Iterable[IndexRow], marks: Iterable[Step]) -> None:
        self._db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", rows)
        self._db.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?, ?)", marks)
        self._db.commit()

    def finish(self) -> None:
        """Sorting once is far quicker than keeping order while adding."""
        self._db.executescript(_INDEXES)

    def raw(self, entry_id: bytes) -> bytes | None:
        row = self._db.execute("SELECT raw FROM records WHERE id = ?", (entry_id,)).fetchone()
        return row[0] if row else None

    def under(self, key: int, since: int, until: int, newest: int) -> list[bytes]:
        """The records of a lane or a tag, oldest first."""
        part = "SELECT time, raw FROM records WHERE {} = ?1 AND time >= ?2 AND time < ?3"
        query = f"{part.format('lane')} UNION ALL {part.format('tag')} ORDER BY time DESC LIMIT ?4"
        return [raw for _, raw in self._db.execute(query, (key, since, until, newest))][::-1]

    def marks(self, first_turn: int, end_turn: int) -> list[Step]:
        query = "SELECT * FROM marks WHERE turn >= ? AND turn < ? ORDER BY turn"
        return self._db.execute(query, (first_turn, end_turn)).fetchall()

    def close(self) -> None:
        self._db.close()
