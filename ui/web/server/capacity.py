"""Fits the process for thousands of sockets: open files, and the garbage collector."""

import gc
import sys

MOST_FILES = 32_768
SPARE_FILES = 64
"""For the store, the UDP socket and the owner's pages."""
LOADING_SHARE = 0.1
"""Of the files left, the part kept for phones that are still fetching the page."""
MOST_LOADING_FILES = 1500
FEW_GUESTS = 2000
"""With room for no more than this, open files are scarce."""
CROWD = 200
"""Below this many connections a full collection is too short to notice."""
THAW_AFTER_DEPARTURES = 20_000
COLLECT_AFTER_GROWTH = 20_000
"""Objects. Each input replaces a few of its connection's, which costs a collection but is no growth."""


def make_room() -> int:
    """Raises the open-file limit as far as allowed, and returns how many guests then fit."""
    files = _raise_file_limit() - SPARE_FILES
    return max(1, int(files * (1 - LOADING_SHARE)), files - MOST_LOADING_FILES)


def most_connections(guests: int) -> int:
    """How many a listener may have, with those that are still fetching the page."""
    return min(int(guests / (1 - LOADING_SHARE)), guests + MOST_LOADING_FILES)


if sys.platform == "win32":

    def _raise_file_limit() -> int:
        return 512  # What select() takes there.

else:
    import resource

    def _raise_file_limit() -> int:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_FILES)
        # macOS reports no hard limit, yet refuses anything above a ceiling of its own.
        while soft != resource.RLIM_INFINITY and wanted > soft:
            try:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                return wanted
            except (ValueError, OSError):
                wanted = wanted * 3 // 4
        return wanted


class Collector:
    """Keeps collections short while a crowd is connected.

    A full collection walks every connection and stalls them all. So, whenever the heap has grown, what
    is new is collected and the survivors are frozen out of later collections. Cycles that die while frozen
    stay until a thaw, which comes when the crowd has gone or a great many connections have.
    """

    def __init__(self) -> None:
        self.departures = 0
        self._frozen = False

    def tend(self, connections: int) -> None:
        if connections < CROWD:
            self.thaw()
            return
        if self.departures > THAW_AFTER_DEPARTURES:
            self.thaw()
        if not self._frozen or gc.get_count()[0] > COLLECT_AFTER_GROWTH:
            gc.disable()
            gc.collect()
            gc.freeze()
            self._frozen = True

    def thaw(self) -> None:
        if self._frozen:
            gc.unfreeze()
            gc.enable()
            gc.collect()
        self._frozen = False
        self.departures = 0
