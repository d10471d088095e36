"""New entries, on their way into the store's tables.

Filing them together costs a fraction of filing each as it comes. This node's own must be safe sooner than
that, so they are also noted in the journal, which takes a single row.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from sqlite3 import Connection
from typing import NamedTuple
from zlib import crc32

import cbor2

from crdt.entry import Entry, game_of, parse
from node.storage import lanes
from node.storage.positions import BUCKET_SHIFT, TIME_SHIFT, place
from zomes.api.keys import game_key

_ADD_TO_SUMS = (
    "INSERT INTO sums VALUES (?, ?, ?, ?, ?) ON CONFLICT (key, bucket) DO UPDATE SET "
    "n = n + excluded.n, low = low + excluded.low, high = high + excluded.high"
)
_ADD_TO_GAME = (
    "INSERT INTO games VALUES (?, 0, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
    "entries = entries + excluded.entries, bytes = bytes + excluded.bytes, "
    "newest = max(newest, excluded.newest)"
)


class Filing(NamedTuple):
    """Where an entry goes."""

    keys: tuple[int, ...]
    lane: int
    head_cell_ms: int = 0
    """The length of the lane's cells, if it keeps a head."""


class WriteBuffer:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self.entries: dict[bytes, Entry] = {}
        """In order of arrival."""
        self._links: defaultdict[int, list[tuple[int, int, bytes]]] = defaultdict(list)
        self.filed: dict[int, int] = {}
        """How many entries some keys have in the tables, which holds until the buffer is emptied."""
        self._lanes: dict[Filing, Entry] = {}
        self._noted = False

    def add(self, entry: Entry, filing: Filing) -> None:
        self.entries[entry.id] = self._lanes[filing] = entry
        link = *place(entry), entry.id
        for key in filing.keys:
            insort(self._links[key], link)

    def count(self, key: int) -> int:
        return len(self._links.get(key, ()))

    def links(self, key: int, low: int, high: int) -> list[tuple[int, int, bytes]]:
        """Position, short id and id, oldest first."""
        links = self._links.get(key, [])
        return links[bisect_left(links, (low,)) : bisect_left(links, (high,))]

    def note(self, entry: Entry, filing: Filing) -> None:
        self._db.execute("INSERT INTO journal VALUES (?, ?)", (entry.raw, cbor2.dumps([*filing])))
        self._noted = True

    def refill(self) -> None:
        """Hold what the journal has, and nothing else."""
        self._empty()
        for raw, filing in self._db.execute(
            "SELECT whole(raw, NULL), filing FROM journal ORDER BY rowid"
        ).fetchall():
            keys, *lane = cbor2.loads(filing)
            self.add(parse(raw), Filing(tuple(keys), *lane))
            self._noted = True

    def file(self) -> None:
        """Write everything to the tables, and leave the transaction open."""
        db, seqs = self._db, {}
        by_game: defaultdict[bytes, list[Entry]] = defaultdict(list)
        for entry in self.entries.values():
            game = game_of(entry)
            row = entry.id, game_key(game), entry.type, entry.raw, crc32(entry.raw)
            # A command that took this node for dead may have filed its journal already.
            if (
                added := db.execute("INSERT OR IGNORE INTO entries VALUES (NULL, ?, ?, ?, ?, ?)", row)
            ).rowcount:
                seqs[entry.id] = added.lastrowid
                by_game[game].append(entry)
        self._link(seqs)
        anchors = dict.fromkeys(entry.anchor for entry in self._lanes.values())
        db.executemany("INSERT OR IGNORE INTO anchors VALUES (NULL, ?, ?, ?)", anchors)
        for (_, lane, cell_ms), entry in self._lanes.items():
            if cell_ms:
                lanes.note(db, entry, lane, cell_ms, self._links[lane][-1][0] >> TIME_SHIFT)
        for game, new in by_game.items():
            db.execute(_ADD_TO_GAME, (game, len(new), sum(len(e.raw) for e in new), max(e.time for e in new)))
        if self._noted:
            db.execute("DELETE FROM journal")
        self._empty()

    def _link(self, seqs: dict[bytes, int | None]) -> None:
        rows = []
        buckets: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for key, links in self._links.items():
            for pos, short, entry_id in links:
                if seq := seqs.get(entry_id):
                    rows.append((key, pos, short, seq))
                    buckets[key, pos >> BUCKET_SHIFT].append(short)
        self._db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", rows)
        sums = []
        for bucket, shorts in buckets.items():
            high = sum([short >> 32 for short in shorts])
            sums.append((*bucket, len(shorts), sum(shorts) - (high << 32), high))
        self._db.executemany(_ADD_TO_SUMS, sums)

    def _empty(self) -> None:
        self.entries.clear()
        self._links.clear()
        self.filed.clear()
        self._lanes.clear()
        self._noted = False
