"""Reads a whole store, so that damage is found while peers still have what it took."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

from node.errors import DamagedStore
from node.storage.block_tables import check_blocks
from node.storage.damage import UNREADABLE, guard, naming_damage
from node.storage.loose import check_loose


async def check_all(path: Path) -> None:
    """On a thread, and a connection, of its own. Raises DamagedStore."""
    cancelled = False

    def check() -> None:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            guard(db)
            db.set_progress_handler(lambda: cancelled, 100_000)
            db.execute("BEGIN")
            check_loose(db)
            check_blocks(db)
            db.execute("SELECT count(whole(value, checksum)) FROM settings").fetchone()
            if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise DamagedStore(path, UNREADABLE)

    try:
        with naming_damage(path):
            await asyncio.to_thread(check)
    finally:
        cancelled = True
