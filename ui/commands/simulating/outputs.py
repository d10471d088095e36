"""The files that a simulation writes. None replaces an earlier one until the whole command has succeeded."""

import argparse
import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from node.errors import Problem
from node.files import blaming, replacing

OPTIONS = ("trace", "report", "csv", "save")


class Outputs:
    def __init__(self, files: Mapping[str, tuple[Path, BinaryIO]]) -> None:
        self._files = files

    def write(self, option: str, data: bytes) -> None:
        path, out = self._files[option]
        with blaming(path, f"--{option}"):
            out.write(data)
            out.flush()

    def write_rows(self, rows: Sequence[Mapping[str, object]]) -> None:
        table = csv.DictWriter(text := io.StringIO(), list(rows[0]))
        table.writeheader()
        table.writerows(rows)
        self.write("csv", text.getvalue().encode())


@contextmanager
def opened(arguments: argparse.Namespace) -> Iterator[Outputs]:
    """Entered before the run, so that a bad path does not waste it."""
    named = {"the scenario": arguments.scenario, "--rules": arguments.rules}
    used = {Path(name).expanduser().resolve(): what for what, name in named.items() if name}
    files: dict[str, tuple[Path, BinaryIO]] = {}
    with ExitStack() as stack:
        for option in filter(vars(arguments).get, OPTIONS):
            path, flag = getattr(arguments, option).expanduser(), f"--{option}"
            with blaming(path, flag):
                if path.parent == Path("/dev") or path.is_fifo():  # A stream has nothing to lose.
                    files[option] = path, stack.enter_context(path.open("wb"))
                elif (other := used.setdefault(path.resolve(), flag)) != flag:
                    raise Problem(f"{flag} and {other} are the same file, {path}; give {flag} another.")
                else:
                    files[option] = path, stack.enter_context(replacing(path, flag))
        yield Outputs(files)
