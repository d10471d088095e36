"""Reads a store's entries as lists. Each question is put both to the loose ones and to the blocks."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import itemgetter
from sqlite3 import Connection
from typing import NamedTuple

from cachetools import FIFOCache

from crdt.codec import Invalid
from crdt.entry import Entry, check_signature, entry_id, parse
from node.storage import lanes
from node.storage.block import BLOCK_ENTRIES
from node.storage.block_tables import BlockTables
from node.storage.damage import Changed
from node.storage.filing import lane_of
from node.storage.loose import LooseEntries
from node.storage.positions import END, TIME_SHIFT, Row, position, position_of, short_id

MAX_NOTED = 8192
PAGE_ROWS = 200

Rank = Callable[[Row], tuple[int, ...]]


class Fingerprint(NamedTuple):
    entries: int
    sum: int


_oldest_first: Rank = itemgetter(0, 1)


def _newest_first(row: Row) -> tuple[int, int]:
    return -row[0], -row[1]


def _merged(
    rank: Rank, loose: list[Row], blocks: Iterable[tuple[int, int]], read: Callable[[int], list[Row]]
) -> Iterator[Row]:
    """Rows by rank. Blocks come in order, each after its least rank, and are read once that is due."""
    waiting = sorted(loose, key=rank)
    for least, block in blocks:
        due = bisect_left(waiting, least, key=lambda row: rank(row)[0])
        yield from waiting[:due]
        waiting = sorted(waiting[due:] + read(block), key=rank)
    yield from waiting


class EntryLists:
    def __init__(self, db: Connection, unchecked: int) -> None:
        """The first `unchecked` entries came with no checksum, so only their signatures can show damage."""
        self.db = db
        self._unchecked = unchecked
        self._loose, self._blocks = LooseEntries(db), BlockTables(db)
        self._noted: FIFOCache[bytes, Row] = FIFOCache(MAX_NOTED)
        """Entries that were just found by their position. A packed vote can be had by its id only here."""

    def raw(self, wanted: bytes) -> bytes | None:
        """Of old votes, it finds only those that `holds` or `heads` has just found."""
        loose = self._loose.entries.get(wanted)
        row = loose.row if loose else self._noted.get(wanted) or self._blocks.find(wanted)
        return self._checked(row) if row else None

    def has(self, wanted: bytes) -> bool:
        return self.raw(wanted) is not None

    def holds(self, entry: Entry) -> bool:
        if entry.id in self._loose.entries:
            return True
        at, short = position_of(entry.time, entry.id), short_id(entry.id)
        return any(
            row[1] == short and self._note(row) == entry.id
            for row in self._newest(lane_of(entry), at, at + 1)
        )

    def is_packed(self, key: int, low: int, high: int) -> bool:
        """Whether any block reaches into a stretch."""
        return any(self._blocks.newest_spans(key, low, high))

    def links(self, key: int, low: int = 0, high: int = END, limit: int = -1) -> list[tuple[int, int]]:
        """Position and short id, newest first."""
        return [row[:2] for row in self._newest(key, low, high, limit)]

    def rows(self, key: int, low: int = 0, high: int = END, limit: int = -1) -> list[tuple[int, int, bytes]]:
        """Position, short id and raw entry, newest first."""
        return [(row[0], row[1], self._checked(row)) for row in self._newest(key, low, high, limit)]

    def first(self, key: int, low: int = 0) -> int | None:
        """The lowest position from `low` on."""
        return next((row[0] for row in self._oldest(key, low, 1)), None)

    def fingerprint(self, key: int, low: int = 0, high: int = END) -> Fingerprint:
        entries, total = self._loose.fingerprint(key, low, high)
        packed, packed_total = self._blocks.fingerprint(key, low, high)
        return Fingerprint(entries + packed, (total + packed_total) % 2**63)

    def count(self, key: int) -> int:
        return self._blocks.count(key) + self._loose.count(key)

    def heads(
        self, game: bytes, before: int, after_lane: int = -1, limit: int | None = None
    ) -> list[tuple[int, bytes | None]]:
        """Each lane of a game's recent authors, and its head before a position."""
        loose = self._loose.lanes(game)
        authors = lanes.recent_authors(self.db, loose, game, before >> TIME_SHIFT)
        wanted = [lane for lane in lanes.of_authors(self.db, loose, game, authors) if lane[0] > after_lane]
        return [(key, self._head(key, cell_ms, before)) for key, cell_ms in wanted[:limit]]

    def heads_of(self, game: bytes, author: bytes, before: int = END) -> list[bytes]:
        """The head of each of one author's lanes, however long ago it stopped."""
        theirs = lanes.of_authors(self.db, self._loose.lanes(game, author), game, [author])
        return [head for key, cell_ms in theirs if (head := self._head(key, cell_ms, before))]

    def pages(self, key: int, newest: int = -1) -> Iterator[list[bytes]]:
        """A key's entries, or its `newest` few, oldest first. Each page is a short read, maybe of none."""
        low = END if 0 <= newest < self.count(key) else 0
        while newest > 0 and (rows := self._newest(key, 0, low, min(newest, BLOCK_ENTRIES))):
            low, newest = rows[-1][0], newest - len(rows)
            yield []
        while rows := self._oldest(key, low, PAGE_ROWS):
            low = (last := rows[-1][0]) + 1
            rows = [row for row in rows if row[0] < last] + self._newest(key, last, low)[::-1]
            yield list(map(self._checked, rows))

    def by_time(self, game: bytes, kind: str) -> Iterator[tuple[int, bytes]]:
        """The time and the bytes of all of a type, oldest first. Nothing may be stored meanwhile."""
        blocks = self._blocks.of_type(game, kind, "low")
        for row in _merged(_oldest_first, self._loose.of_type(game, kind), blocks, self._all_of):
            yield row[0] >> TIME_SHIFT, self._checked(row)

    def arrived_after(self, game: bytes, kind: str, seq: int, limit: int) -> Iterator[list[bytes]]:
        """In pages, the first few of a type that arrived after a number."""
        while limit > 0:
            blocks = self._blocks.of_type(game, kind, "first_seq", seq)
            merged = _merged(lambda row: (row[2],), self._loose.of_type(game, kind), blocks, self._all_of)
            if not (rows := list(islice((row for row in merged if row[2] > seq), min(limit, BLOCK_ENTRIES)))):
                return
            seq, limit = rows[-1][2], limit - len(rows)
            for start in range(0, len(rows), PAGE_ROWS):
                yield list(map(self._checked, rows[start : start + PAGE_ROWS]))

    def arrived_last(self, game: bytes, kind: str, limit: int) -> list[bytes]:
        """In order of arrival."""
        blocks = self._blocks.of_type(game, kind, "-last_seq")
        rows = _merged(lambda row: (-row[2],), self._loose.of_type(game, kind), blocks, self._all_of)
        return list(map(self._checked, islice(rows, limit)))[::-1]

    def search(self, game: bytes, kind: str, wanted: bytes) -> Iterator[int]:
        """Looks for an entry, a block at a time, and yields 0 or its number in order of arrival."""
        if (loose := self._loose.entries.get(wanted)) and loose.group[:2] == (game, kind):
            yield loose.row[2]
        before, short = END, short_id(wanted)
        while found := self._blocks.last_before(game, kind, before):
            before, block = found[0], self._blocks.open(found[1])
            row = block.row(block.shorts.index(short)) if short in block.shorts else None
            yield row[2] if row and entry_id(row[3]) == wanted else 0

    def _all_of(self, block: int) -> list[Row]:
        return self._blocks.open(block).rows()

    def _newest(self, key: int, low: int, high: int, limit: int = -1) -> list[Row]:
        def read(number: int) -> list[Row]:
            block = self._blocks.open(number)
            return list(map(block.row, block.places(key, low, high)[last]))

        last = slice(-limit if limit > 0 else None, None)
        blocks = ((-span.high, span.block) for span in self._blocks.newest_spans(key, low, high))
        rows = _merged(_newest_first, self._loose.rows(key, low, high)[last], blocks, read)
        return list(islice(rows, limit if limit >= 0 else None))

    def _oldest(self, key: int, low: int, limit: int) -> list[Row]:
        def read(number: int) -> list[Row]:
            block = self._blocks.open(number)
            return list(map(block.row, block.places(key, low, END)[:limit]))

        blocks = ((span.low, span.block) for span in self._blocks.oldest_spans(key, low, END))
        return list(
            islice(_merged(_oldest_first, self._loose.rows(key, low, END)[:limit], blocks, read), limit)
        )

    def _head(self, lane: int, cell_ms: int, before: int) -> bytes | None:
        """The lowest id in the newest cell that a lane has before a position."""
        for newest, _ in self.links(lane, 0, before, 1):
            cell = position((newest >> TIME_SHIFT) // cell_ms * cell_ms)
            return min(map(self._note, self._newest(lane, cell, newest + 1)))
        return None

    def _note(self, row: Row) -> bytes:
        self._noted[found := entry_id(row[3])] = row
        return found

    def _checked(self, row: Row) -> bytes:
        if row[2] <= self._unchecked:
            try:
                check_signature(parse(row[3]))
            except Invalid as error:
                raise Changed from error
        return row[3]
