"""Lets scripts import the modules and packages that lie beside them."""

import sys
from pathlib import Path

OWN_PACKAGES = {"crdt", "zomes", "node", "ui", "panoptipong"}
"""A folder of scripts may be the checkout itself."""


def offer(folder: Path) -> None:
    """The folder comes last, so that a script called `random.py` or `node.py` hides nothing."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    # Cached bytecode is trusted by size and whole seconds, which misses a quick change from UP to -1.
    sys.dont_write_bytecode = True


def lies_in(folder: Path, filename: str) -> bool:
    """Whether that is a script, or a helper in the same folder or in a package there."""
    parent = Path(filename).parent
    return folder in (parent, parent.parent) and parent != Path(__file__).parent


def imported(folder: Path) -> dict[str, Path]:
    """The files of the folder's modules that are now in use, by module name."""
    tops = {path.stem for path in folder.glob("*")} - OWN_PACKAGES
    found = {}
    for name in list(sys.modules):
        if (top := name.partition(".")[0]) in tops:
            path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
            if path == folder / f"{top}.py" or path.is_relative_to(folder / top):
                found[name] = path
    return found


def forget(folder: Path) -> None:
    """Make the next import of each helper read its file again."""
    for name in imported(folder):
        parent, _, child = name.rpartition(".")
        if parent in sys.modules:  # A folder with no __init__.py stays loaded, and would hand it out.
            vars(sys.modules[parent]).pop(child, None)
        sys.modules.pop(name, None)
