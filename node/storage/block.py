"""A block: up to a thousand entries of one type and game, by position, at a third of their size.

The signatures come first, as they are, since they cannot be compressed. The rest is one zlib stream. It is
cut into parts that each fit within a page and say what they are, so that they can be found in a damaged file.
"""

import re
import struct
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, pairwise
from mmap import mmap
from operator import sub

import cbor2

from crdt.codec import digest
from crdt.entry import MAX_ENTRY_BYTES, SIGNATURE_BYTES
from node.storage.damage import Changed
from node.storage.positions import TIME_SHIFT, Row, position_of, short_id

BLOCK_ENTRIES = 1000
PART_BYTES = 2016  # Two, with their headers, fill a page.
MAGIC = b"\xb1\x0c\x9a\x27"
_PART = struct.Struct(">4sIHH")  # The magic, the block's CRC-32, its entries, and the part's number.
_MOST_PARTS = 2 * BLOCK_ENTRIES * MAX_ENTRY_BYTES // PART_BYTES


def _steps(numbers: Sequence[int]) -> list[int]:
    return list(map(sub, numbers, [0, *numbers]))


def pack(rows: Sequence[Row], places: Mapping[int, Sequence[int]]) -> list[bytes]:
    """The parts. `places` says which of the rows are under each key."""
    bodies = [raw[SIGNATURE_BYTES:] for *_, raw in rows]
    index = [
        _steps([row[0] >> TIME_SHIFT for row in rows]),
        _steps([row[2] for row in rows]),
        {key: _steps(under) for key, under in places.items()},
    ]
    plain = b"".join([struct.pack(f">{len(rows)}H", *map(len, bodies)), *bodies, cbor2.dumps(index)])
    data = b"".join([*(raw[:SIGNATURE_BYTES] for *_, raw in rows), zlib.compress(plain)])
    checksum = zlib.crc32(data)
    return [
        _PART.pack(MAGIC, checksum, len(rows), number) + data[start : start + PART_BYTES]
        for number, start in enumerate(range(0, len(data), PART_BYTES))
    ]


def joined(parts: Sequence[bytes]) -> tuple[bytes, int]:
    """A block's data, and its number of entries. Raises Changed."""
    with suppress(IndexError, TypeError, struct.error):
        _, checksum, count, _ = _PART.unpack_from(parts[0])
        data = b"".join([part[_PART.size :] for part in parts])
        if zlib.crc32(data) == checksum and parts[-1][: _PART.size - 2] == parts[0][: _PART.size - 2]:
            return data, count
    raise Changed


def _bodies(plain: bytes, count: int) -> tuple[list[bytes], bytes]:
    """With what follows them."""
    ends = list(accumulate(struct.unpack_from(f">{count}H", plain), initial=2 * count))
    return [plain[start:end] for start, end in pairwise(ends)], plain[ends[-1] :]


class Block:
    """An entry is named by its place in the block. Ids are dear, so they are worked out only when needed."""

    def __init__(self, parts: Sequence[bytes]) -> None:
        data, count = joined(parts)
        self._signatures = data[: count * SIGNATURE_BYTES]
        try:
            self._bodies, index = _bodies(zlib.decompress(data[count * SIGNATURE_BYTES :]), count)
        except zlib.error as error:
            raise Changed from error
        times, seqs, self._steps_under = cbor2.loads(index)
        self._times: list[int] = list(accumulate(times))
        self._seqs: list[int] = list(accumulate(seqs))
        self._under: dict[int, list[int]] = {}
        self._some_shorts: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._bodies)

    @cached_property
    def shorts(self) -> list[int]:
        return list(map(short_id, map(digest, self._bodies)))

    def total(self, places: list[int]) -> int:
        """The sum of some entries' short ids."""
        shorts = self._some_shorts
        for place in set(places).difference(shorts):
            shorts[place] = short_id(digest(self._bodies[place]))
        return sum(map(shorts.__getitem__, places))

    def row(self, place: int) -> Row:
        entry_id, start = digest(body := self._bodies[place]), place * SIGNATURE_BYTES
        raw = self._signatures[start : start + SIGNATURE_BYTES] + body
        return position_of(self._times[place], entry_id), short_id(entry_id), self._seqs[place], raw

    def rows(self) -> list[Row]:
        return list(map(self.row, range(len(self))))

    def places(self, key: int, low: int, high: int) -> list[int]:
        """Those under a key, from one position up to another."""
        if (under := self._under.get(key)) is None:
            under = self._under[key] = list(accumulate(self._steps_under.get(key, ())))
        return under[bisect_left(under, self._place_of(low)) : bisect_left(under, self._place_of(high))]

    def keys(self) -> list[list[int]]:
        """Those of each entry."""
        keys: list[list[int]] = [[] for _ in self._bodies]
        for key, steps in self._steps_under.items():
            for place in accumulate(steps):
                keys[place].append(key)
        return keys

    def _place_of(self, position: int) -> int:
        time, within = divmod(position, 1 << TIME_SHIFT)
        first = bisect_left(self._times, time)
        end = bisect_left(self._times, time + 1) if within else first
        return bisect_left(range(end), position, first, key=lambda place: self.row(place)[0])


def survivors(files: Iterable[mmap]) -> Iterator[bytes]:
    """What may be entries, from every block of which parts can be found. Only their signatures can tell."""
    blocks: defaultdict[tuple[int, int], dict[int, bytes]] = defaultdict(dict)
    for file in files:
        for start in [found.start() for found in re.finditer(MAGIC, file)]:
            part = file[start : start + _PART.size + PART_BYTES].ljust(_PART.size + PART_BYTES)
            _, checksum, count, number = _PART.unpack_from(part)
            if number < _MOST_PARTS:
                blocks[checksum, count][number] = part[_PART.size :]
    for (_, count), parts in blocks.items():
        data = b"".join(parts.get(number, bytes(PART_BYTES)) for number in range(max(parts) + 1))
        bodies, _ = _bodies(_inflate_what_is_left(data[count * SIGNATURE_BYTES :]).ljust(2 * count), count)
        for place, body in enumerate(bodies):
            yield data[place * SIGNATURE_BYTES : (place + 1) * SIGNATURE_BYTES] + body


def _inflate_what_is_left(stream: bytes) -> bytes:
    inflater, pieces = zlib.decompressobj(), []
    with suppress(zlib.error):
        for start in range(0, len(stream), 16):  # What a failing call had inflated is lost with it.
            pieces.append(inflater.decompress(stream[start : start + 16]))
    return b"".join(pieces)
