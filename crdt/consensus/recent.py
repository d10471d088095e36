"""Which of a game's authors are recent enough to read. Stores, peers and the choice of fork all use this."""

from collections.abc import Mapping
from heapq import nlargest
from typing import TypeVar

LATEST = 32
"""So many always count, however long ago they stopped."""
ACTIVE_MS = 30_000
"""So does everyone within this long of the newest."""
MOST = 1024
"""But no more than this. It bounds what free keys can put in a player's memory."""

K = TypeVar("K", bytes, tuple[bytes, int])


def outdated(times: Mapping[K, int]) -> list[K]:
    """Those that no longer count, given the time of each one's newest entry."""
    if len(times) <= LATEST:
        return []
    latest = nlargest(MOST, times.values())
    since = max(min(latest[LATEST - 1], latest[0] - ACTIVE_MS), latest[-1])
    return [key for key, time in times.items() if time < since]
