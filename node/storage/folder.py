"""The data folder: one identity, and one store for each network that it has joined."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from nacl.signing import SigningKey
from platformdirs import user_data_path

from crdt.codec import digest
from node.errors import Problem

IDENTITY_FORMAT = "panoptipong-identity-1"


class FolderInUse(Problem):
    pass


def write_private(path: Path, data: bytes) -> None:
    """Owner-only from the first byte, and whole or not at all."""
    draft = path.with_suffix(".draft")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


class DataFolder:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path.expanduser() if path else user_data_path("panoptipong", appauthor=False)
        self._networks = self.path / "networks"
        self._last = self.path / "last-network"
        self._lock = FileLock(self.path / "lock")

    def claim(self) -> None:
        """Create the folder if need be, and keep other nodes out of it until `release` or exit."""
        try:
            for folder in (self.path, self._networks):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout as error:
            raise FolderInUse(f"Another node is using the data folder {self.path}.") from error
        except OSError as error:
            raise self._unusable(error) from error

    def release(self) -> None:
        self._lock.release()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self.claim()
        try:
            yield
        finally:
            self.release()

    def identity(self) -> SigningKey:
        path = self.path / "identity"
        if not path.exists():
            self._write(path, f"{IDENTITY_FORMAT} {bytes(SigningKey.generate()).hex()}\n")
        label, _, seed = self._read(path).partition(" ")
        if label.startswith(IDENTITY_FORMAT[:-1]) and label != IDENTITY_FORMAT:
            raise Problem(f"{path} was written by a newer Panoptipong; upgrade to use it.")
        try:
            return SigningKey(bytes.fromhex(seed))
        except ValueError as error:
            raise Problem(f"{path} is damaged; restore it, or move it away to get a new identity.") from error

    def store_for(self, secret: bytes) -> Path:
        return self._networks / f"{digest(b'store name' + secret).hex()[:16]}.sqlite"

    def stores(self) -> list[Path]:
        return sorted(self._networks.glob("*.sqlite"))

    def last_store(self) -> Path | None:
        name = self._read(self._last) if self._last.exists() else None
        return next((path for path in self.stores() if path.name == name), None)

    def remember_store(self, store: Path) -> None:
        if self.last_store() != store:
            self._write(self._last, f"{store.name}\n")

    def _read(self, path: Path) -> str:
        try:
            return path.read_text("utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise self._unusable(error) from error

    def _write(self, path: Path, text: str) -> None:
        try:
            write_private(path, text.encode())
        except OSError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: OSError) -> Problem:
        return Problem(
            f"Cannot use the data folder {self.path}: {error.strerror}. "
            "Mend that, or choose another with --data-dir."
        )
