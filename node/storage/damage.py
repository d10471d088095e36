"""Tells damage to a store from its other faults."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from zlib import crc32

from node.errors import DamagedStore

CHANGED, UNREADABLE = "an entry's bytes have changed", "a page of it is unreadable"
EMPTY = "it has lost its contents"


class Changed(sqlite3.DatabaseError):
    """Bytes that do not match their checksum, though SQLite finds nothing wrong."""


def guard(db: sqlite3.Connection) -> None:
    db.create_function("whole", 2, _whole, deterministic=True)


def _whole(value: bytes, checksum: int) -> bytes:
    if crc32(value) != checksum:
        raise Changed
    return value


def as_damage(path: Path | None, error: BaseException | None) -> DamagedStore | None:
    """What an error says of damage, as against a full disk or any other fault."""
    if isinstance(error, DamagedStore):
        return error
    if path and isinstance(error, UnicodeDecodeError) and error.object.startswith(b"malformed"):
        return DamagedStore(path, UNREADABLE)  # SQLite's complaint quotes the damaged text.
    if path and isinstance(error, sqlite3.DatabaseError):
        if isinstance(error, Changed) or "user-defined function" in str(error):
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
