"""The command line, as the library's child: it stops when its parent says so, or has gone.

It is run by its path, since the parent's project may have modules called `ui` and `node`.
"""

import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

PARENT_CHECK_S = 0.5
STOP_PATIENCE_S = 8
SCRATCH = "--scratch="
"""Names a folder to delete afterwards. A parent that is killed cannot do that itself."""


def _import_own_packages() -> None:
    sys.path.insert(0, str(Path(__file__).parent.parent))
    for package in ("crdt", "zomes", "node", "ui"):
        import_module(package)
    del sys.path[0]


def _follow_parent() -> None:
    parent, told = os.getppid(), threading.Event()

    def listen() -> None:
        os.read(0, 1)
        told.set()

    def stop() -> None:
        # The pipe outlasts a parent that has forked.
        while not told.wait(PARENT_CHECK_S) and os.getppid() == parent:
            pass
        signal.raise_signal(signal.SIGTERM)
        time.sleep(STOP_PATIENCE_S)
        os._exit(1)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Until the node handles it.
    for work in (listen, stop):
        threading.Thread(target=work, daemon=True).start()


def _default_listen(arguments: list[str]) -> str:
    """Loopback, unless the node has others to reach or to be reached by."""
    from node.errors import Problem
    from node.invite import Invite
    from node.net.address import spelled
    from node.net.interfaces import EVERY_INTERFACE
    from node.net.sockets import narrowest_host

    if any(argument.startswith(("--lan", "--advertise")) for argument in arguments):
        return spelled((EVERY_INTERFACE, 0))
    with suppress(Problem):
        return spelled((narrowest_host(Invite.parse(" ".join(arguments)).addresses), 0))
    return "127.0.0.1:0"


def main(arguments: list[str]) -> int:
    scratch = arguments.pop(0).removeprefix(SCRATCH) if arguments[0].startswith(SCRATCH) else None
    try:
        _follow_parent()
        _import_own_packages()
        from ui import cli

        command, *rest = arguments
        return cli.main([command, f"--listen={_default_listen(rest)}", *rest])  # A later --listen wins.
    except KeyboardInterrupt:
        return 1
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
