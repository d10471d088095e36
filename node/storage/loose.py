"""The entries that are not in a block yet. They are indexed in memory, so saving one only appends."""

from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache
from itertools import accumulate
from sqlite3 import Connection
from zlib import crc32

import cbor2
from msgspec import Struct

from crdt.entry import Entry, parse
from node.storage.damage import Changed
from node.storage.filing import Filing
from node.storage.lanes import Lane
from node.storage.positions import PERIOD_SHIFT, TIME_SHIFT, Row, position_of, short_id

Group = tuple[bytes, str, int]
"""A game, a type and a period: what the entries of a block have in common."""
_NONE: list[Row] = []


class Loose(Struct, gc=False):
    row: Row
    filing: Filing
    group: Group
    author: bytes


@lru_cache(maxsize=1024)
def _encoded(filing: Filing) -> bytes:
    return cbor2.dumps([*filing])


def _checked(raw: bytes, filing: bytes, checksum: int) -> tuple[Entry, Filing]:
    if type(raw) is not bytes or type(filing) is not bytes or crc32(raw + filing) != checksum:
        raise Changed
    keys, *lane = cbor2.loads(filing)
    return parse(raw), Filing(tuple(keys), *lane)


def check_loose(db: Connection) -> None:
    for saved in db.execute("SELECT raw, filing, checksum FROM loose"):
        _checked(*saved)


class LooseEntries:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self.entries: dict[bytes, Loose] = {}
        self.groups: defaultdict[Group, list[bytes]] = defaultdict(list)
        """The ids in each, in order of arrival."""
        self.unsaved: dict[bytes, Loose] = {}
        self._under: defaultdict[int, list[Row]] = defaultdict(list)
        self._sums: dict[int, list[int]] = {}
        """For some keys, the running sum of short ids before each row, as far as it was needed."""
        self._one_of_lane: dict[int, Loose] = {}

    def add(self, entry: Entry, filing: Filing, seq: int) -> None:
        entry_id, under = entry.id, self._under
        row = position_of(entry.time, entry_id), short_id(entry_id), seq, entry.raw
        group = entry.game, entry.type, row[0] >> PERIOD_SHIFT
        loose = self.entries[entry_id] = self.unsaved[entry_id] = Loose(row, filing, group, entry.author)
        if filing.head_cell_ms:
            self._one_of_lane[filing.lane] = loose
        self.groups[group].append(entry_id)
        for key in filing.keys:
            rows = under[key]
            if rows and row < rows[-1]:
                rows.insert(place := bisect_left(rows, row), row)
                if key in self._sums:
                    del self._sums[key][place + 1 :]
            else:
                rows.append(row)

    def save(self) -> None:
        """The caller commits."""
        if self.unsaved:
            saved = []
            for loose in self.unsaved.values():
                _, _, seq, raw = loose.row
                saved.append((seq, raw, encoded := _encoded(loose.filing), crc32(raw + encoded)))
            self._db.executemany("INSERT INTO loose VALUES (?, ?, ?, ?)", saved)
            self.unsaved.clear()

    def remove(self, ids: list[bytes]) -> list[Loose]:
        """The caller commits."""
        saved = [(self.entries[one].row[2],) for one in ids if one not in self.unsaved]
        self._db.executemany("DELETE FROM loose WHERE seq = ?", saved)
        return self._forget(ids)

    def follow_table(self) -> None:
        """Hold what the table has, and nothing else."""
        saved = {seq for (seq,) in self._db.execute("SELECT seq FROM loose")}
        self._forget([one for one, loose in self.entries.items() if loose.row[2] not in saved])
        for seq in sorted(saved.difference(loose.row[2] for loose in self.entries.values())):
            query = "SELECT raw, filing, checksum FROM loose WHERE seq = ?"
            self.add(*_checked(*self._db.execute(query, (seq,)).fetchone() or (None,) * 3), seq)
        self.unsaved.clear()

    def count(self, key: int) -> int:
        return len(self._under.get(key, _NONE))

    def rows(self, key: int, low: int, high: int) -> list[Row]:
        """Oldest first."""
        rows = self._under.get(key, _NONE)
        return rows[bisect_left(rows, (low,)) : bisect_left(rows, (high,))]

    def fingerprint(self, key: int, low: int, high: int) -> tuple[int, int]:
        rows = self._under.get(key, _NONE)
        start, end = bisect_left(rows, (low,)), bisect_left(rows, (high,))
        if start >= end:
            return 0, 0
        sums = self._sums.setdefault(key, [0])
        if len(sums) <= end:
            sums[-1:] = accumulate([row[1] for row in rows[len(sums) - 1 : end]], initial=sums[-1])
        return end - start, sums[end] - sums[start]

    def of_type(self, game: bytes, kind: str) -> list[Row]:
        ids = (ids for group, ids in self.groups.items() if group[:2] == (game, kind))
        return [self.entries[one].row for some in ids for one in some]

    def lanes(self, game: bytes, only_author: bytes | None = None) -> list[Lane]:
        """Those that keep heads."""
        return [
            Lane(
                game,
                one.author,
                key,
                one.group[1],
                one.filing.head_cell_ms,
                self._under[key][-1][0] >> TIME_SHIFT,
            )
            for key, one in self._one_of_lane.items()
            if only_author in (None, one.author) and one.group[0] == game
        ]

    def _forget(self, ids: list[bytes]) -> list[Loose]:
        gone = [self.entries.pop(one) for one in ids]
        seqs = {loose.row[2] for loose in gone}
        for one in ids:
            self.unsaved.pop(one, None)
        for key in {key for filing in {loose.filing for loose in gone} for key in filing.keys}:
            self._sums.pop(key, None)
            if left := [row for row in self._under.pop(key) if row[2] not in seqs]:
                self._under[key] = left
            else:
                self._one_of_lane.pop(key, None)
        for group in {loose.group for loose in gone}:
            if others := [one for one in self.groups.pop(group) if one in self.entries]:
                self.groups[group] = others
        return gone
