"""Builds a new store from all that is whole in a damaged one, which is set aside.

An entry proves itself by its signature. A loose one always lies within a page, as does each part of a block.
So the file is searched byte by byte, which finds them even where SQLite has lost the way.
"""

import asyncio
import mmap
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from crdt.codec import Invalid, first_item
from crdt.entry import MAX_ENTRY_BYTES, NO_GAME, SIGNATURE_BYTES, check_signature, parse
from node.errors import Problem
from node.storage.block import survivors
from node.storage.lists import PAGE_ROWS
from node.storage.migration import UNCHECKED, UNLISTED_GAMES
from node.storage.replica import Replica
from node.storage.spare_settings import surviving_settings
from node.storage.store import Store
from node.world import World
from zomes.registry import ENTRY_TYPES

SET_ASIDE = "set aside"
"""The setting that names the damaged file, until peers have made up for what it lost."""
ENTRY_START = re.compile(rb"(?:\x86\x01|\x87\x02)\x83\x54")  # An array, its format, and the anchor's game.


class Found(NamedTuple):
    """In order, each entry comes after those that it may name."""

    in_a_game: bool
    nameless: bool
    time: int
    raw: bytes


class Mended(NamedTuple):
    entries: int
    set_aside: Path
    has_secret: bool


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def _search(*paths: Path) -> Iterator[bytes]:
    with ExitStack() as stack:
        files = [
            stack.enter_context(path.open("rb")) for path in paths if path.exists() and path.stat().st_size
        ]
        contents = [stack.enter_context(mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_READ)) for f in files]
        yield from survivors(contents)
        for data in contents:
            for start in [match.start() for match in ENTRY_START.finditer(data, SIGNATURE_BYTES)]:
                with suppress(Invalid):
                    _, signed = first_item(data[start : start + MAX_ENTRY_BYTES])
                    yield data[start - SIGNATURE_BYTES : start] + signed


def _entries_in(path: Path) -> list[Found]:
    found = set()
    for raw in _search(path, _beside(path, "-wal")):
        with suppress(Invalid):
            entry = parse(raw)
            named = entry.type in ENTRY_TYPES and ENTRY_TYPES[entry.type].named
            found.add(Found(entry.anchor.game != NO_GAME, not named, entry.time, raw))
    return sorted(found)


async def take_in_survivors(replica: Replica, damaged: Path) -> None:
    """They pass the checks that a peer's entries do. One that names a lost entry must wait for that."""
    found = await asyncio.to_thread(_entries_in, damaged)
    for start in range(0, len(found), PAGE_ROWS):
        replica.receive(entry.raw for entry in found[start : start + PAGE_ROWS])
        await asyncio.sleep(0)
    replica.commit()


async def mend(path: Path) -> Mended:
    """No node may have the store open. Until the last step it is untouched, so this can be interrupted."""
    aside, draft = _beside(path, time.strftime(".damaged-%Y%m%d-%H%M%S")), _beside(path, ".mending")
    try:
        for ending in ("", "-wal"):
            _beside(draft, ending).unlink(missing_ok=True)
        settings = surviving_settings(path) | {SET_ASIDE: aside.name, UNCHECKED: 0}
        kept = await _rebuild(path, draft, settings)
        for ending in ("", "-wal"):
            if _beside(path, ending).exists():
                shutil.copy(_beside(path, ending), _beside(aside, ending))
        for ending in ("-wal", "-shm"):
            _beside(path, ending).unlink(missing_ok=True)
        draft.replace(path)
    except OSError as error:
        raise Problem(f"Cannot mend {path}: {error.strerror}. Free some space, and try again.") from error
    return Mended(kept, aside, "secret" in settings)


async def _rebuild(path: Path, draft: Path, settings: dict[str, object]) -> int:
    with closing(Store(draft)) as store:
        replica = Replica(store, World().wall_ms, check_signature)
        for name, value in settings.items():
            store.set_setting(name, value)
            if name.startswith("joined "):
                replica.keep(bytes.fromhex(name.split()[1]))
        await take_in_survivors(replica, path)
        if replica.disk_failing:
            raise Problem(f"Cannot mend {path}, since the disk is full. Free some space, and try again.")
        games = store.games()
        if UNLISTED_GAMES not in settings:  # The store may have been of format 1.
            store.set_setting(UNLISTED_GAMES, [game.id for game in games])
        return sum(game.entries for game in games)
