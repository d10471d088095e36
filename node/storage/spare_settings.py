"""A second copy of a store's settings. No peer can send those back, and they hold the network's secret."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import cbor2

from node.storage.folder import write_private

COPY_EVERY_S = 5.0


def spare_of(store: Path) -> Path:
    return store.with_suffix(".settings")


class SettingsCopier:
    def __init__(self, store: Path, db: sqlite3.Connection) -> None:
        self._spare, self._db = spare_of(store), db
        self._writer = ThreadPoolExecutor(1)  # One thread, so that the newest copy is written last.
        self._copied: dict[str, bytes] | None = None

    def copy(self) -> None:
        self._writer.submit(self._write, self._read())

    async def keep_copying(self) -> None:
        while True:
            self.copy()
            await asyncio.sleep(COPY_EVERY_S)

    def close(self) -> None:
        with suppress(sqlite3.Error):  # The node may be stopping because they are damaged.
            self.copy()
        self._writer.shutdown()

    def _read(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT name, whole(value, checksum) FROM settings"))

    def _write(self, settings: dict[str, bytes]) -> None:
        if settings != self._copied:
            with suppress(OSError):  # A full disk is reported where it stops play.
                write_private(self._spare, cbor2.dumps(settings))
                self._copied = settings


def spare_settings(store: Path) -> dict[str, Any]:
    with suppress(OSError, cbor2.CBORError):
        if isinstance(encoded := cbor2.loads(spare_of(store).read_bytes()), dict):
            return _decoded(encoded)
    return {}


def surviving_settings(store: Path) -> dict[str, Any]:
    """The store's own where they can still be read, since the copy may be a few seconds older."""
    encoded = {}
    with suppress(sqlite3.Error), closing(sqlite3.connect(store)) as db:
        for name, value, *checksum in db.execute("SELECT * FROM settings"):  # Format 1 had no checksum.
            if type(value) is bytes and checksum in ([], [crc32(value)]):
                encoded[name] = value
    return spare_settings(store) | _decoded(encoded)


def _decoded(encoded: dict[Any, Any]) -> dict[str, Any]:
    settings = {}
    for name, value in encoded.items():
        if type(name) is str and type(value) is bytes:
            with suppress(cbor2.CBORError):
                settings[name] = cbor2.loads(value)
    return settings
