"""The name that a data folder's owner plays under. Like their key, it goes with them into every network."""

from contextlib import suppress
from pathlib import Path

from zomes.api.arguments import tidy_name
from zomes.api.errors import Refusal

FILE = "name"


def read_name(folder: Path) -> str:
    """Empty if there is none to be had: the owner is then asked again."""
    with suppress(OSError, UnicodeError, Refusal):
        return tidy_name((folder / FILE).read_text("utf-8"))
    return ""


def write_name(folder: Path, name: str) -> None:
    try:
        (folder / FILE).write_text(f"{name}\n", "utf-8")
    except OSError as error:
        raise Refusal("StorageFailed", f"Cannot save your name in {folder}: {error.strerror}.") from error
