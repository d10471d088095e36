"""The game file: a magic line, then checksummed blocks. docs/replays.md describes it.

Each checksum also covers the 16 bytes before its block, which are the checksum before. So blocks cannot
be dropped or swapped unseen, and yet any one can be read and checked by itself.
"""

import hashlib
import struct
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import islice
from typing import BinaryIO, NamedTuple

from crdt.entry import KEY_BYTES, MAX_ENTRY_BYTES, MAX_TIME
from node.errors import Problem

FILE_FORMAT = 2  # Its header lists stewards and removed keys, and it may hold entries of format 2.
MAGIC = b"\x89Panoptipong\r\n\x1a\n"  # As long as a checksum. A transfer in text mode would change it.
CHECKSUM_BYTES = len(MAGIC)
BLOCK_ENTRIES = 64  # A seek parses whole blocks, so they are small.
MAX_PAYLOAD_BYTES = BLOCK_ENTRIES * (2 + MAX_ENTRY_BYTES)
MAX_LISTED_KEYS = 960  # Two such lists and a founding fit one block.
_FRAME = struct.Struct(">BI")
_HEADER = struct.Struct(">HQ")


class BadFile(Problem):
    """Its text follows the file's name."""


def damaged(what: str) -> BadFile:
    return BadFile(f"is damaged: {what}. Get another copy, or export the game again.")


class BlockKind(IntEnum):
    """Blocks come in this order."""

    HEADER = 0
    RECORDS = 1
    """Every entry that is neither the founding one nor a vote."""
    VOTES = 2
    END = 3


class Header(NamedTuple):
    moment: int
    """When the game was exported, on its network's clock."""
    founding: bytes
    stewards: tuple[bytes, ...] = ()
    """Whose cues the exporter's node obeyed, besides the founder's."""
    removed: tuple[bytes, ...] = ()
    """Those of the game's players whose entries were void there."""


class FileBlock(NamedTuple):
    offset: int
    kind: int
    entries: list[bytes]


def _checksum(before: bytes, frame: bytes, payload: bytes) -> bytes:
    return hashlib.blake2b(before + frame + payload, digest_size=CHECKSUM_BYTES).digest()


def write(out: BinaryIO, header: Header, records: Iterable[bytes], votes: Iterable[bytes]) -> None:
    """Both runs of entries must be in order of time, then id."""

    def blocks() -> Iterator[tuple[BlockKind, bytes]]:
        keys = b"".join(len(some).to_bytes(2) + b"".join(some) for some in (header.stewards, header.removed))
        yield BlockKind.HEADER, _HEADER.pack(FILE_FORMAT, header.moment) + keys + header.founding
        for kind, raws in ((BlockKind.RECORDS, iter(records)), (BlockKind.VOTES, iter(votes))):
            while batch := list(islice(raws, BLOCK_ENTRIES)):
                yield kind, b"".join([len(raw).to_bytes(2) + raw for raw in batch])
        yield BlockKind.END, b""

    out.write(before := MAGIC)
    for kind, payload in blocks():
        frame = _FRAME.pack(kind, len(payload))
        before = _checksum(before, frame, payload)
        out.write(frame + payload + before)


class Reader:
    """Raises BadFile for anything that `write` would not have written, short of the entries themselves."""

    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        if source.read(len(MAGIC)) != MAGIC:
            raise BadFile("is not a game file, or its start is damaged. `panoptipong export` writes one.")
        kind, payload, self._first = self._read(len(MAGIC))
        version = int.from_bytes(payload[:2])
        if version > FILE_FORMAT:
            raise BadFile(f"has format {version}, from a newer Panoptipong; upgrade to open it.")
        if kind != BlockKind.HEADER or not version or len(payload) <= _HEADER.size:
            raise damaged("it has no header")
        end, keys = _HEADER.size, []
        for _ in ("stewards", "removed") if version > 1 else ():
            start, end = end + 2, end + 2 + KEY_BYTES * int.from_bytes(payload[end : end + 2])
            if len(payload) <= end:
                raise damaged("its header is cut short")
            keys.append(tuple(payload[at : at + KEY_BYTES] for at in range(start, end, KEY_BYTES)))
        self.header = Header(_HEADER.unpack_from(payload)[1], payload[end:], *keys)
        if self.header.moment > MAX_TIME:
            raise damaged("its date is impossible")

    def blocks(self) -> Iterator[FileBlock]:
        """Every block of entries. The file is known to be whole only once these have run out."""
        offset, last_kind = self._first, int(BlockKind.RECORDS)
        while True:
            kind, payload, following = self._read(offset)
            if not last_kind <= kind <= BlockKind.END:
                raise damaged(f"the block at byte {offset:,} is out of place")
            if kind == BlockKind.END:
                if payload or self._source.read(1):
                    raise damaged("something follows its end")
                return
            yield FileBlock(offset, kind, _split(payload, offset))
            offset, last_kind = following, kind

    def entries_at(self, offset: int) -> list[bytes]:
        return _split(self._read(offset)[1], offset)

    def _read(self, offset: int) -> tuple[int, bytes, int]:
        """A block's kind and payload, and where the next begins."""
        self._source.seek(offset - CHECKSUM_BYTES)
        before, frame = self._take(CHECKSUM_BYTES), self._take(_FRAME.size)
        kind, size = _FRAME.unpack(frame)
        if size > MAX_PAYLOAD_BYTES:
            raise damaged(f"the block at byte {offset:,} is too long")
        payload = self._take(size)
        if self._take(CHECKSUM_BYTES) != _checksum(before, frame, payload):
            raise damaged(f"the block at byte {offset:,} has been changed")
        return kind, payload, offset + _FRAME.size + size + CHECKSUM_BYTES

    def _take(self, size: int) -> bytes:
        if len(data := self._source.read(size)) < size:
            raise damaged("its end is cut off")
        return data


def _split(payload: bytes, offset: int) -> list[bytes]:
    raws, at, size = [], 0, len(payload)
    for _ in range(BLOCK_ENTRIES):
        start = at + 2
        if start >= size:
            break
        at = start + (payload[at] << 8 | payload[at + 1])
        raws.append(payload[start:at])
    if at != size or not raws:
        raise damaged(f"the block at byte {offset:,} is malformed")
    return raws
