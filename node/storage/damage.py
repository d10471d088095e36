"""Notices that a store is damaged, before anything wrong is played, sent or exported."""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from zlib import crc32

from crdt.entry import check_signature, entry_id, parse
from node.errors import DamagedStore

RAW = "whole(raw, checksum)"
"""In a query: an entry's bytes, once they have been checked."""
CHANGED, UNREADABLE = "an entry's bytes have changed", "a page of it is unreadable"
EMPTY = "it has lost its contents"


def guard(db: sqlite3.Connection) -> None:
    db.create_function("whole", 2, _whole, deterministic=True)


def _whole(raw: bytes, checksum: int | None) -> bytes:
    if checksum is None:  # It is in the journal, or was stored in format 1.
        check_signature(parse(raw))
    elif crc32(raw) != checksum:
        raise ValueError(CHANGED)
    return raw


def as_damage(path: Path | None, error: BaseException | None) -> DamagedStore | None:
    """What an error says of damage, as against a full disk or any other fault."""
    if isinstance(error, DamagedStore):
        return error
    if path and isinstance(error, UnicodeDecodeError) and error.object.startswith(b"malformed"):
        return DamagedStore(path, UNREADABLE)  # SQLite's complaint quotes the damaged text.
    if path and isinstance(error, sqlite3.DatabaseError):
        if "user-defined function" in str(error):
            return DamagedStore(path, CHANGED)
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return DamagedStore(path, UNREADABLE)
    return None


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise (as_damage(path, error) or error) from None


def check_tables(path: Path, db: sqlite3.Connection, schema: str) -> None:
    """A changed letter in a column's name leaves a store that SQLite itself finds sound."""
    query = "SELECT t.name, CAST(c.name AS BLOB) FROM sqlite_master t, pragma_table_info(t.name) c"
    with closing(sqlite3.connect(":memory:")) as sound:
        if set(sound.executescript(schema).execute(query)) - set(db.execute(query)):
            raise DamagedStore(path, UNREADABLE)


async def check_all(path: Path) -> None:
    """Reads the whole store, on a thread and a connection of its own. Raises DamagedStore."""
    cancelled = False

    def check() -> None:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            guard(db)
            db.create_function("id_of", 1, entry_id)
            db.set_progress_handler(lambda: cancelled, 100_000)
            # Checking every old signature at each start would take minutes, so that waits until one is read.
            query = f"SELECT count(*) FROM entries WHERE id != id_of(iif(checksum IS NULL, raw, {RAW}))"
            if db.execute(query).fetchone() != (0,):
                raise DamagedStore(path, CHANGED)
            db.execute("SELECT count(whole(value, checksum)) FROM settings").fetchone()
            if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise DamagedStore(path, UNREADABLE)

    try:
        with naming_damage(path):
            await asyncio.to_thread(check)
    finally:
        cancelled = True
