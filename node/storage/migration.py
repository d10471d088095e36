"""Brings a store of format 1 up to date. It is one transaction, so a kill leaves the old store as it was."""

from sqlite3 import Connection, OperationalError
from zlib import crc32

import cbor2

from crdt.entry import parse
from node.errors import Problem
from node.storage import lanes
from node.storage.positions import TIME_SHIFT

UNLISTED_GAMES = "games without results"
"""The setting that names the games whose finished matches are still only in their attestations."""

# As format 2 has them. They must not follow later changes to schema.sql.
_LANES = (
    "ALTER TABLE lanes RENAME TO old_lanes",
    "CREATE TABLE lanes (game BLOB, author BLOB, key INTEGER, type TEXT NOT NULL, cell_ms INTEGER NOT NULL, "
    "newest INTEGER NOT NULL, PRIMARY KEY (game, author, key)) WITHOUT ROWID",
    "CREATE INDEX lanes_by_age ON lanes (game, type, newest)",
)


def from_format_1(db: Connection) -> None:
    """Raises Problem while another program has the store open: 0.1.0 could not write to it again."""
    db.execute("PRAGMA locking_mode=EXCLUSIVE")
    try:
        _migrate(db)
    except OperationalError as error:
        if getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY":
            raise
        raise Problem(
            "This data folder is of Panoptipong 0.1.0, and in use. Stop that node first."
        ) from error
    db.execute("PRAGMA locking_mode=NORMAL")
    db.execute("PRAGMA user_version").fetchall()  # The lock goes only with the next read.


def _migrate(db: Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        if db.execute("PRAGMA user_version").fetchone() != (1,):
            return  # Another process has just done it.
        for statement in _LANES:
            db.execute(statement)
        query = (
            "SELECT pos, whole(raw, NULL) FROM links JOIN entries USING (seq) "
            "WHERE key = ? ORDER BY pos DESC LIMIT 1"
        )
        for key, cell_ms in db.execute("SELECT key, cell_ms FROM old_lanes").fetchall():
            for pos, raw in db.execute(query, (key,)).fetchall():
                lanes.note(db, parse(raw), key, cell_ms, pos >> TIME_SHIFT)
        db.execute("DROP TABLE old_lanes")
        games = [game for (game,) in db.execute("SELECT id FROM games")]
        db.execute("INSERT INTO settings VALUES (?, ?)", (UNLISTED_GAMES, cbor2.dumps(games)))
        for table in ("entries", "settings"):
            db.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
        db.create_function("crc32", 1, crc32)
        db.execute("UPDATE settings SET checksum = crc32(value)")
        db.execute("PRAGMA user_version=2")
