"""The SQLite store: its file, and the settings that it holds beside the entries."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any
from zlib import crc32

import cbor2

from node.errors import DamagedStore, Problem
from node.storage import migration
from node.storage.damage import EMPTY, UNREADABLE, as_damage, check_tables, guard
from node.storage.entries import Entries
from node.storage.spare_settings import spare_of

STORE_FORMAT = 2
POSSIBLE_FORMATS = range(1, 256)
LOOSE_PAGES = 1000
SHRINKABLE = "PRAGMA auto_vacuum=INCREMENTAL;"
PRAGMAS = """
    PRAGMA journal_mode=WAL;
    PRAGMA synchronous=NORMAL;  -- A commit survives any crash of the process, without waiting for the disk.
    PRAGMA wal_autocheckpoint=4000;  -- A checkpoint does wait for it, so a node makes its own on a thread.
    PRAGMA journal_size_limit=4000000;
    PRAGMA cache_size=-4096;
    PRAGMA secure_delete=FAST;  -- Or mending would bring deleted entries back.
"""


def store_problem(path: Path | None, error: Exception) -> Problem:
    if damage := as_damage(path, error):
        return damage
    return Problem(f"Cannot write to {path} ({error}); if the disk is full, free some space.")


class Store(Entries):
    def __init__(self, path: Path | None = None) -> None:
        """With no path the store lives in memory."""
        self.path = path
        self.on_failure: Callable[[sqlite3.Error], object] = lambda error: self.rollback()
        """Must roll back. Called if a setting cannot be written."""
        self.warning = ""
        """While its disk is nearly full."""
        try:
            with ExitStack() as on_failure:
                is_new = not (path and (path.exists() or spare_of(path).exists()))
                if path and not path.exists():
                    path.touch(mode=0o600)  # It holds the network's secret.
                    on_failure.callback(path.unlink)
                self.db = sqlite3.connect(path or ":memory:")
                on_failure.callback(self.db.close)  # Its lock would keep mending from reading the settings.
                guard(self.db)
                self._prepare(is_new)
                self.db.execute("BEGIN")  # A running node may pack entries meanwhile.
                super().__init__(self.db, self.setting(migration.UNCHECKED, 0))
                self.db.rollback()
                on_failure.pop_all()
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise store_problem(path, error) from error

    def _prepare(self, is_new: bool) -> None:
        (version,) = self.db.execute("PRAGMA user_version").fetchone()
        if self.path and not is_new and version not in POSSIBLE_FORMATS:
            raise DamagedStore(self.path, UNREADABLE if version else EMPTY)
        if version > STORE_FORMAT:
            raise Problem(f"The store {self.path} has format {version}, from a newer Panoptipong; upgrade.")
        self.db.executescript(PRAGMAS if version else SHRINKABLE + PRAGMAS)
        schema = files("node.storage").joinpath("schema.sql").read_text("utf-8")
        if version == 0:
            self.db.executescript(f"BEGIN; {schema} PRAGMA user_version={STORE_FORMAT}; COMMIT")
        elif version == 1:
            migration.from_format_1(self.db, schema)
        if self.path:
            check_tables(self.path, self.db, schema)
        if self.db.execute("PRAGMA auto_vacuum").fetchone() == (0,):  # As in format 1.
            with suppress(sqlite3.OperationalError):  # If the disk is too full now, the next opening tries.
                self.db.executescript(f"{SHRINKABLE} VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def freeze(self) -> None:
        """For a reader: see the store as it is now, whatever its node writes, until the next `rollback`."""
        self.db.execute("BEGIN")
        self._read_afresh()

    def size(self) -> int:
        """In bytes, without its log."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.db.execute(query).fetchone()[0])

    def delete(self, game: bytes) -> None:
        """With its settings, each of which has the game's id in its name."""
        self.db.execute("DELETE FROM settings WHERE instr(name, ?)", (game.hex(),))
        self.db.execute("DELETE FROM settings WHERE name = 'game' AND value = ?", (cbor2.dumps(game),))
        super().delete(game)

    def pack_all(self) -> None:
        """It also commits, and gives back the pages in which they lay loose."""
        super().pack_all()
        self.db.executescript(f"PRAGMA incremental_vacuum({LOOSE_PAGES})")

    def copy_to(self, copy: "Store") -> None:
        self.db.backup(copy.db)
        copy.rollback()

    def close(self) -> None:
        self.db.close()

    def setting(self, name: str, default: Any = None) -> Any:
        row = self.db.execute(
            "SELECT whole(value, checksum) FROM settings WHERE name = ?", (name,)
        ).fetchone()
        return cbor2.loads(row[0]) if row else default

    def set_setting(self, name: str, value: object) -> None:
        """Raises Problem if the disk refuses."""
        try:
            encoded = cbor2.dumps(value)
            self.db.execute(
                "INSERT OR REPLACE INTO settings VALUES (?, ?, ?)", (name, encoded, crc32(encoded))
            )
            self.save()
        except sqlite3.Error as error:
            self.on_failure(error)
            raise store_problem(self.path, error) from error


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    with closing(Store(path)) as store:
        try:
            yield store
        except sqlite3.Error as error:
            raise store_problem(path, error) from error
