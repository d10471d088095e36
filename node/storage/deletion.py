"""Gives back the space of blocks that were dropped. It can stop after any step, and begin again."""

import asyncio
from collections.abc import Iterator
from sqlite3 import Connection

from node.storage.block_tables import PART_BITS
from node.storage.checkpoints import checkpoint
from node.storage.store import Store

INDEX_ROWS_PER_STEP = 8000
BLOCKS_PER_STEP = 40
PAGES_PER_STEP = 1000
STEPS_PER_CHECKPOINT = 3


async def free_space(store: Store) -> None:
    for step, _ in enumerate(steps(store.db), 1):
        await (asyncio.sleep(0) if step % STEPS_PER_CHECKPOINT else checkpoint(store.path))
    await checkpoint(store.path)  # Only that shortens the file.


def steps(db: Connection) -> Iterator[None]:
    """Each takes a few milliseconds."""
    dropped = [(block,) for (block,) in db.execute("SELECT block FROM dropped")]
    for index in ("spans", "ids") if dropped else ():
        yield from _clear_index(db, index)
    for start in range(0, len(dropped), BLOCKS_PER_STEP):
        some = dropped[start : start + BLOCKS_PER_STEP]
        db.executemany(
            f"DELETE FROM parts WHERE id >= ?1 << {PART_BITS} AND id < (?1 + 1) << {PART_BITS}", some
        )
        db.executemany("DELETE FROM dropped WHERE block = ?", some)
        db.commit()
        yield
    (free,) = db.execute("PRAGMA freelist_count").fetchone()
    for _ in range(0, free, PAGES_PER_STEP):
        db.executescript(f"PRAGMA incremental_vacuum({PAGES_PER_STEP})")
        yield


def _clear_index(db: Connection, index: str) -> Iterator[None]:
    """In order of keys, which writes each page once. Block by block would write it for every row."""
    low, highest = -(2**63), 2**63 - 1
    while low <= highest:
        query = f"SELECT key FROM {index} WHERE key >= ? ORDER BY key LIMIT 1 OFFSET {INDEX_ROWS_PER_STEP}"
        (high,) = db.execute(query, (low,)).fetchone() or (highest,)
        db.execute(f"DELETE FROM {index} WHERE key BETWEEN ? AND ? AND block IN dropped", (low, high))
        db.commit()
        low = high + 1
        yield
