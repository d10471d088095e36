"""Writes the files that people ask for, so that an earlier one is never lost to a failure or a Ctrl-C."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from node.errors import Problem


@contextmanager
def blaming(path: Path, option: str) -> Iterator[None]:
    """Explains the system's refusal to write the file that an option names."""
    try:
        yield
    except OSError as error:
        raise Problem(
            f"Cannot write {path}: {error.strerror}. Mend that, or choose another {option}."
        ) from error


@contextmanager
def replacing(path: Path, option: str = "--out") -> Iterator[BinaryIO]:
    """A draft beside the file, which takes its place only once it is whole and on the disk."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".panoptipong-{secrets.token_hex(4)}.draft"
    with blaming(path, option):
        if target.exists() and not target.is_file():
            raise Problem(f"{path} is a folder or a device; give {option} the name of a file.")
        try:
            with draft.open("xb") as out:
                yield out
                out.flush()
                os.fsync(out.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
