"""A second copy of a store's settings. No peer can send those back, and they hold the network's secret."""

import asyncio
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import cbor2

from node.storage.folder import write_private

COPY_EVERY_S = 5.0


def _spare(store: Path) -> Path:
    return store.with_suffix(".settings")


async def keep_copying(store: Path, db: sqlite3.Connection) -> None:
    copied: object = None
    while True:
        if (settings := dict(db.execute("SELECT name, whole(value, checksum) FROM settings"))) != copied:
            with suppress(OSError):  # A full disk is reported where it stops play.
                await asyncio.to_thread(write_private, _spare(store), cbor2.dumps(settings))
                copied = settings
        await asyncio.sleep(COPY_EVERY_S)


def surviving_settings(store: Path) -> dict[str, Any]:
    """The store's own where they can still be read, since the copy may be a few seconds older."""
    encoded: dict[str, bytes] = {}
    with suppress(OSError, cbor2.CBORError):
        encoded = cbor2.loads(_spare(store).read_bytes())
    with suppress(sqlite3.Error), closing(sqlite3.connect(store)) as db:
        for name, value, *checksum in db.execute("SELECT * FROM settings"):  # Format 1 had no checksum.
            if type(name) is str and type(value) is bytes and checksum in ([], [crc32(value)]):
                encoded[name] = value
    settings = {}
    for name, value in encoded.items():
        with suppress(cbor2.CBORError):
            settings[name] = cbor2.loads(value)
    return settings
