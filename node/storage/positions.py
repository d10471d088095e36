"""Where an entry lies in a key's list: at a position made of its time and a little of its id."""

from crdt.entry import MAX_TIME

TIME_SHIFT = 20
PERIOD_SHIFT = 41  # About 35 minutes. No block crosses from one period into the next.
END = (MAX_TIME + 1) << TIME_SHIFT
EARLY_MS = 250
"""An entry takes effect this long before its time, so that honest clocks need not agree exactly."""

Row = tuple[int, int, int, bytes]
"""A stored entry: its position, its short id, its number in order of arrival, and its bytes."""


def position(time_ms: int) -> int:
    """The first position of a millisecond."""
    return min(max(time_ms, 0) << TIME_SHIFT, END)


def horizon(now: int) -> int:
    """The position before which entries are in effect."""
    return position(now + EARLY_MS)


def position_of(time_ms: int, entry_id: bytes) -> int:
    return time_ms << TIME_SHIFT | int.from_bytes(entry_id[8:11]) >> 4


def short_id(entry_id: bytes) -> int:
    return int.from_bytes(entry_id[:8]) >> 1
