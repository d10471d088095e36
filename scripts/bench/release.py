"""The first release's source, from this repository's history, to be run beside the present one."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scripts.nodes import ROOT

RELEASE, COMMIT = "0.1.0", "34f558e"


@contextmanager
def unpacked_release() -> Iterator[Path | None]:
    """A folder in which `python -m ui` runs it. None without git or the commit, as in a shallow clone."""
    try:
        archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        yield Path(folder)
