"""The tables of blocks, and of the two indexes that lead into them. The caller commits.

A *span* is what one block has under one key, with its fingerprint, so that only the blocks at the ends of a
stretch are opened. Every entry but a vote is also indexed by its id.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from sqlite3 import Connection
from typing import NamedTuple, TypeVar

from cachetools import LRUCache

from crdt.entry import entry_id
from node.storage.block import Block, joined, pack
from node.storage.damage import Changed
from node.storage.positions import END, PERIOD_SHIFT, Row
from zomes.voting.votes import VOTE

PART_BITS = 12
OPEN_ENTRIES = 16_000
MAX_KEYS_REMEMBERED = 8192
_KEPT = "block NOT IN (SELECT block FROM dropped)"
_SPANS = (
    "SELECT high - length, high, n, total, block FROM spans "
    f"WHERE key = ? AND high BETWEEN ? AND ? AND high - length < ? AND {_KEPT} ORDER BY high"
)

K = TypeVar("K")
V = TypeVar("V")


class Span(NamedTuple):
    low: int
    high: int
    """Both are positions of its entries."""
    entries: int
    total: int
    block: int


def _id_key(wanted: bytes) -> int:
    return int.from_bytes(wanted[:4], signed=True)


def _parts(db: Connection, block: int) -> list[bytes]:
    query = f"SELECT data FROM parts WHERE id >= ?1 << {PART_BITS} AND id < (?1 + 1) << {PART_BITS}"
    return [data for (data,) in db.execute(query, (block,))]


def _checksum(index_rows: Iterable[Sequence[int]]) -> int:
    return sum(map(sum, index_rows)) % 2**32


class BlockTables:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._open: LRUCache[int, Block] = LRUCache(OPEN_ENTRIES, len)
        self._tops: dict[int, int] = {}
        self._counts: dict[int, int] = {}
        self._fingerprints: dict[tuple[int, int, int], tuple[int, int]] = {}

    def forget(self) -> None:
        """Call when the tables may have changed in any other way than through this."""
        self._open.clear()
        self._forget_keys()

    def add(self, game: bytes, kind: str, entries: Iterable[tuple[Row, Iterable[int]]]) -> None:
        """Make a block of some rows of one period, each with its keys."""
        rows, places = [], defaultdict(list)
        for place, (row, keys) in enumerate(sorted(entries)):
            rows.append(row)
            for key in keys:
                places[key].append(place)
        spans = []
        for key, under in places.items():
            low, high = rows[under[0]][0], rows[under[-1]][0]
            spans.append((key, high, high - low, len(under), sum([rows[n][1] for n in under]) % 2**63))
        # Votes are too many for that, and nothing names one.
        ids = [] if kind == VOTE.name else [(_id_key(entry_id(row[3])), n) for n, row in enumerate(rows)]
        seqs, db = [row[2] for row in rows], self._db
        about = game, kind, rows[0][0], min(seqs), max(seqs), _checksum([*spans, *ids])
        block = db.execute("INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?, ?)", about).lastrowid or 0
        db.executemany("INSERT INTO parts VALUES (?, ?)", enumerate(pack(rows, places), block << PART_BITS))
        db.executemany(
            "INSERT INTO spans VALUES (?1, ?2, ?6, ?3, ?4, ?5)", [(*span, block) for span in spans]
        )
        db.executemany("INSERT INTO ids VALUES (?, ?, ?)", [(*one, block) for one in ids])
        self._forget_keys()

    def drop(self, column: str, value: int | bytes) -> None:
        """Blocks go at once, by id or by game. What they leave in the other tables is for deletion.py."""
        self._db.execute(f"INSERT INTO dropped SELECT id FROM blocks WHERE {column} = ?", (value,))
        self._db.execute(f"DELETE FROM blocks WHERE {column} = ?", (value,))
        self._forget_keys()

    def open(self, block: int) -> Block:
        if (opened := self._open.get(block)) is None:
            opened = self._open[block] = Block(_parts(self._db, block))
        return opened

    def find(self, wanted: bytes) -> Row | None:
        query = f"SELECT block, place FROM ids WHERE key = ? AND {_KEPT}"
        for block, place in self._db.execute(query, (_id_key(wanted),)):
            if place >= len(opened := self.open(block)):
                raise Changed
            if entry_id((row := opened.row(place))[3]) == wanted:
                return row
        return None

    def top(self, key: int) -> int:
        """The highest position under a key, or -1."""
        if (top := self._tops.get(key)) is None:
            query = f"SELECT high FROM spans WHERE key = ? AND {_KEPT} ORDER BY high DESC LIMIT 1"
            (top,) = self._db.execute(query, (key,)).fetchone() or (-1,)
            self._remember(self._tops, key, top)
        return top

    def count(self, key: int) -> int:
        if (count := self._counts.get(key)) is None:
            query = f"SELECT ifnull(sum(n), 0) FROM spans WHERE key = ? AND {_KEPT}"
            (count,) = self._db.execute(query, (key,)).fetchone()
            self._remember(self._counts, key, count)
        return count

    def fingerprint(self, key: int, low: int, high: int) -> tuple[int, int]:
        """The entries in a stretch, and the sum of their short ids."""
        if low > (top := self.top(key)):
            return 0, 0
        stretch = key, low, (high := min(high, top + 1))
        if (found := self._fingerprints.get(stretch)) is None:
            entries = total = 0
            for span in self.newest_spans(*stretch):
                whole = span.low >= low and span.high < high
                more, more_total = (span.entries, span.total) if whole else self._part(span, *stretch)
                entries, total = entries + more, total + more_total
            self._remember(self._fingerprints, stretch, found := (entries, total))
        return found

    def newest_spans(self, key: int, low: int, high: int) -> Iterator[Span]:
        """Those that reach into a stretch, the one that ends last first."""
        return self._spans(f"{_SPANS} DESC", key, low, high)

    def oldest_spans(self, key: int, low: int, high: int) -> Iterator[Span]:
        """The one that begins first first."""
        for _, spans in groupby(self._spans(_SPANS, key, low, high), lambda span: span.high >> PERIOD_SHIFT):
            yield from sorted(spans)

    def of_type(self, game: bytes, kind: str, order: str, after_seq: int = 0) -> Iterable[tuple[int, int]]:
        """The value by which they are put in order, and each block that has a later arrival."""
        query = f"SELECT {order}, id FROM blocks WHERE game = ? AND type = ? AND last_seq > ? ORDER BY 1"
        return self._db.execute(query, (game, kind, after_seq))

    def last_before(self, game: bytes, kind: str, seq: int) -> tuple[int, int] | None:
        """The last arrival in a block, and the block."""
        query = "SELECT last_seq, id FROM blocks WHERE game = ? AND type = ? AND last_seq < ? ORDER BY 1 DESC"
        found: tuple[int, int] | None = self._db.execute(f"{query} LIMIT 1", (game, kind, seq)).fetchone()
        return found

    def types(self, game: bytes) -> set[str]:
        return {kind for (kind,) in self._db.execute("SELECT type FROM blocks WHERE game = ?", (game,))}

    def last_seq(self) -> int:
        return int(self._db.execute("SELECT ifnull(max(last_seq), 0) FROM blocks").fetchone()[0])

    def _part(self, span: Span, key: int, low: int, high: int) -> tuple[int, int]:
        """Ids are dear, so it works out only those inside the stretch or, if fewer, those outside."""
        block = self.open(span.block)
        if 2 * len(inside := block.places(key, low, high)) <= span.entries:
            return len(inside), block.total(inside)
        return len(inside), span.total - block.total(block.places(key, 0, low) + block.places(key, high, END))

    def _spans(self, query: str, key: int, low: int, high: int) -> Iterator[Span]:
        if low > self.top(key):
            return iter(())
        return map(Span._make, self._db.execute(query, (key, low, high | (1 << PERIOD_SHIFT) - 1, high)))

    def _remember(self, answers: dict[K, V], key: K, answer: V) -> None:
        if len(answers) >= MAX_KEYS_REMEMBERED:
            answers.clear()
        answers[key] = answer

    def _forget_keys(self) -> None:
        self._tops.clear()
        self._counts.clear()
        self._fingerprints.clear()


def check_blocks(db: Connection) -> None:
    """Reads every block, and both indexes. Raises Changed."""
    sums: Counter[int] = Counter()
    for index in ("key, high, length, n, total FROM spans", "key, place FROM ids"):
        for block, *row in db.execute(f"SELECT block, {index} WHERE {_KEPT}"):
            if not all(type(value) is int for value in row):
                raise Changed
            sums[block] += sum(row)
    for block, checksum in db.execute("SELECT id, checksum FROM blocks"):
        joined(_parts(db, block))
        if _checksum([[sums.pop(block, 0)]]) != checksum:
            raise Changed
    if sums:
        raise Changed
