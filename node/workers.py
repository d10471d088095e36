"""What every worker process does first."""

import os
import signal
import threading
from multiprocessing import parent_process


def follow_parent() -> None:
    """Ctrl-C is for the parent, which ends its workers. If it is killed first, they end by themselves."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
