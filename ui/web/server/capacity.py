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
"""With fewer guests than this, a full collection is too short to notice."""
COLLECT_AFTER_OBJECTS = 10_000
TEND_EVERY_ARRIVALS = 100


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
    """Keeps collections short while the node holds a crowd.

    A full collection walks every guest and stalls them all. So, whenever enough objects are new, those are
    collected and the survivors are frozen out of later collections. Guests and their connections leave no
    cycles. The few others that die while frozen stay until the crowd has been forgotten.
    """

    def __init__(self) -> None:
        self._arrivals = 0
        self._frozen = False

    def note_arrival(self, connected: int) -> None:
        """Thousands may come between two regular calls of `tend`."""
        self._arrivals += 1
        if connected >= CROWD and not self._arrivals % TEND_EVERY_ARRIVALS:
            self.tend(connected)

    def tend(self, guests: int) -> None:
        if guests < CROWD:
            self.thaw()
        elif not self._frozen:
            gc.disable()
            gc.freeze()
            self._frozen = True
        elif len(gc.get_objects()) > COLLECT_AFTER_OBJECTS:
            gc.collect()
            gc.freeze()

    def thaw(self) -> None:
        if self._frozen:
            gc.unfreeze()
            gc.enable()
            gc.collect()
        self._frozen = False
