"""Moves commits from SQLite's log into the store's file. That waits for the disk, so a thread does it."""

import asyncio
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

LOOK_EVERY_S = 1.0
CHANGED_ROWS = 2000
"""These fill some 10 MB of log at most. At 16 MB the store's own connection would do the work itself."""


async def checkpoint(path: Path | None) -> None:
    def run(store: Path) -> None:
        # Whatever stops this will stop the next write too, and be reported there.
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"{store.as_uri()}?mode=rw", uri=True)) as db:
            for _ in range(2):  # The second is quick, so that the log can start again before the next commit.
                db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    await (asyncio.to_thread(run, path.absolute()) if path else asyncio.sleep(0))


async def keep_checkpointing(path: Path, writer: sqlite3.Connection) -> None:
    done = 0
    while True:
        await asyncio.sleep(LOOK_EVERY_S)
        if writer.total_changes - done >= CHANGED_ROWS:
            done = writer.total_changes
            await checkpoint(path)
