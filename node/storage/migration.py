"""Brings a store of format 1 up to date. It is one transaction, so a kill leaves the old store as it was."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from sqlite3 import Connection, OperationalError
from zlib import crc32

import cbor2

from crdt.codec import Invalid
from crdt.entry import Entry, entry_id, parse
from node.errors import Problem
from node.storage.block import BLOCK_ENTRIES
from node.storage.damage import Changed
from node.storage.entries import Entries
from node.storage.filing import Filing, filing_of, out_of_repair
from node.storage.positions import position_of, short_id
from zomes.api.schema import Waiting
from zomes.registry import ENTRY_TYPES, validate

log = logging.getLogger(__name__)

UNLISTED_GAMES = "games without results"
"""The setting that names the games whose finished matches are still only in their attestations."""
UNCHECKED = "entries of format 1"
"""The setting that says how many of the first entries were stored with no checksum."""
OLD_TABLES = "entries", "journal", "links", "sums", "lanes", "anchors", "games", "settings"
NOTICEABLE_ENTRIES = 100_000


def from_format_1(db: Connection, schema: str) -> None:
    """Raises Problem while another program has the store open: 0.1.0 could not write to it again."""
    db.execute("PRAGMA locking_mode=EXCLUSIVE")
    try:
        _migrate(db, schema)
    except OperationalError as error:
        if getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY":
            raise
        raise Problem(
            "This data folder is of Panoptipong 0.1.0, and in use. Stop that node first."
        ) from error
    db.execute("PRAGMA locking_mode=NORMAL")
    db.execute("PRAGMA user_version").fetchall()  # The lock goes only with the next read.


def _migrate(db: Connection, schema: str) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        if db.execute("PRAGMA user_version").fetchone() != (1,):
            return  # Another process has just done it.
        for table in OLD_TABLES:
            db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
        for statement in schema.split(";"):  # As a script, it would end the transaction.
            db.execute(statement)
        (count,) = db.execute("SELECT total(entries) FROM old_games").fetchone()
        if count > NOTICEABLE_ENTRIES:
            log.warning(f"Upgrading the store, which has {count:,.0f} entries. This happens once.")
        db.execute("INSERT INTO games (id, own) SELECT id, own FROM old_games")
        entries = Entries(db)
        for entry, filing in _old_entries(db):
            entries.add(entry, filing)
            if entries.last_seq % BLOCK_ENTRIES == 0:
                entries.pack_due()
        entries.pack_all()
        games = [game for (game,) in db.execute("SELECT id FROM games")]
        added = {UNLISTED_GAMES: cbor2.dumps(games), UNCHECKED: cbor2.dumps(entries.last_seq)}
        for name, value in (dict(db.execute("SELECT * FROM old_settings")) | added).items():
            db.execute("INSERT INTO settings VALUES (?, ?, ?)", (name, value, crc32(value)))
        for table in OLD_TABLES:
            db.execute(f"DROP TABLE old_{table}")
        db.execute("PRAGMA user_version=2")


def _old_entries(db: Connection) -> Iterator[tuple[Entry, Filing]]:
    """In order of arrival."""

    @lru_cache(maxsize=1024)
    def lookup(wanted: bytes) -> Entry | None:
        for (raw,) in db.execute("SELECT raw FROM old_entries WHERE id = ?", (wanted,)):
            validate(named := parse(raw), lookup)
            return named
        return None

    def read(stored_id: bytes, raw: bytes) -> tuple[Entry, Filing]:
        if type(raw) is not bytes or (entry := parse(raw)).id != stored_id:
            raise Changed
        if ENTRY_TYPES[entry.type].tag:  # That depends on its content.
            validate(entry, lookup)
        return entry, filing_of(entry)

    linked = "SELECT 1 FROM old_links WHERE key = ? AND pos = ? AND short = ?"
    try:
        for row in db.execute("SELECT id, raw FROM old_entries ORDER BY seq"):
            entry, filing = read(*row)
            if ENTRY_TYPES[entry.type].named:  # A flood may have pushed it out.
                link = filing.keys[0], position_of(entry.time, entry.id), short_id(entry.id)
                filing = filing if db.execute(linked, link).fetchone() else out_of_repair(filing)
            yield entry, filing
        for (raw,) in db.execute("SELECT raw FROM old_journal GROUP BY raw ORDER BY min(rowid)"):
            if lookup(entry_id(raw)) is None:
                yield read(entry_id(raw), raw)
    except (Invalid, Waiting) as error:
        raise Changed from error
