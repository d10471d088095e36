"""Tells a node's owner when its store is growing fast, and before the disk is full."""

import asyncio
import logging
import shutil
from pathlib import Path

from node.storage.store import Store

log = logging.getLogger(__name__)

LOOK_EVERY_S = 60.0
DAY_S = 24 * 3600
MB = 10**6
NOTABLE_GROWTH_BYTES = 5 * MB
"""In a day. Eight players add that in half an hour, and a lone bot in five hours."""
LOW_BYTES = 200 * MB
WARN_DAYS_AHEAD = 7
ADVICE = "Games that it plays are kept until they are deleted: see `panoptipong games`."


async def watch_space(path: Path, store: Store) -> None:
    """Sets `store.warning` while space is short."""
    loop = asyncio.get_running_loop()
    day_began, size_then, daily_bytes = loop.time(), store.size(), 0
    while True:
        free = (await asyncio.to_thread(shutil.disk_usage, path)).free
        if new_day := loop.time() - day_began >= DAY_S:
            daily_bytes, size_then, day_began = store.size() - size_then, store.size(), loop.time()
            if daily_bytes >= NOTABLE_GROWTH_BYTES:
                log.warning(
                    f"This node stored {daily_bytes // MB:,} MB in the last day, and {size_then // MB:,} MB "
                    f"in all. At that rate its disk is full in {free // daily_bytes:,} days. {ADVICE}"
                )
        low = free < LOW_BYTES + WARN_DAYS_AHEAD * max(daily_bytes, 0)
        warning = f"The disk of this game's node has only {free // MB:,} MB left." if low else ""
        if low and (new_day or not store.warning):
            log.warning(f"{warning} When it is full, no vote counts. {ADVICE}")
        store.warning = warning
        await asyncio.sleep(LOOK_EVERY_S)
