"""Where an entry lies in a key's list: at a position made of its time and a little of its id."""

from crdt.entry import MAX_TIME, Entry

TIME_SHIFT = 20
BUCKET_SHIFT = 30  # Fingerprints are kept ready for each 1,024 ms.
END = (MAX_TIME + 1) << TIME_SHIFT


def position(time_ms: int) -> int:
    """The first position of a millisecond."""
    return min(max(time_ms, 0) << TIME_SHIFT, END)


def short_id(entry_id: bytes) -> int:
    return int.from_bytes(entry_id[:8]) >> 1


def place(entry: Entry) -> tuple[int, int]:
    """Its position and its short id."""
    return entry.time << TIME_SHIFT | int.from_bytes(entry.id[8:11]) >> 4, short_id(entry.id)
