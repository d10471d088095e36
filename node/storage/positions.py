"""Where an entry lies in a key's list: at a position made of its time and a little of its id."""

from crdt.entry import MAX_TIME, Entry

TIME_SHIFT = 20
BUCKET_SHIFT = 30  # Fingerprints are kept ready for each 1,024 ms.
END = (MAX_TIME + 1) << TIME_SHIFT
EARLY_MS = 250
"""An entry takes effect this long before its time, so that honest clocks need not agree exactly."""


def position(time_ms: int) -> int:
    """The first position of a millisecond."""
    return min(max(time_ms, 0) << TIME_SHIFT, END)


def horizon(now: int) -> int:
    """The position before which entries are in effect."""
    return position(now + EARLY_MS)


def short_id(entry_id: bytes) -> int:
    return int.from_bytes(entry_id[:8]) >> 1


def place(entry: Entry) -> tuple[int, int]:
    """Its position and its short id."""
    return entry.time << TIME_SHIFT | int.from_bytes(entry.id[8:11]) >> 4, short_id(entry.id)
