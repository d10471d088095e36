"""Failures that the person running the node can do something about."""

from pathlib import Path


class Problem(Exception):
    """Its text is one line that names the cause and the next step."""


class DamagedStore(Problem):
    """A command that meets this mends the store, and runs again."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"The store {path} is damaged: {cause}.")
        self.path = path
