"""Changes a store's entries. Each is first *loose*, and then packed into a *block* with others of its kind.

A store has one writer. Any other process sees the entries as they were when it last called `rollback`.
"""

from sqlite3 import Connection
from typing import NamedTuple

from crdt.entry import Anchor, Entry, parse
from node.storage import lanes
from node.storage.block import BLOCK_ENTRIES
from node.storage.filing import Filing, lane_of
from node.storage.lists import EntryLists
from node.storage.loose import Group
from node.storage.positions import END, TIME_SHIFT, Row, position, position_of
from zomes.api.network import NETWORK

MAX_LOOSE = 4096
MAX_GAPS = 8192
_ADD_TO_GAME = (
    "INSERT INTO games VALUES (?, 0, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
    "entries = entries + excluded.entries, bytes = bytes + excluded.bytes, "
    "newest = max(newest, excluded.newest)"
)


class StoredGame(NamedTuple):
    id: bytes
    own: bool
    """Opened by this node's owner, and so kept; other games are only held for the network."""
    entries: int
    bytes: int
    newest: int


def _sizes(rows: list[Row]) -> tuple[int, int, int]:
    """Entries, bytes and the newest time."""
    return len(rows), sum(len(row[3]) for row in rows), max(rows)[0] >> TIME_SHIFT


class Entries(EntryLists):
    def __init__(self, db: Connection, unchecked: int = 0) -> None:
        super().__init__(db, unchecked)
        self._gaps: dict[int, tuple[int, int]] = {}
        """For some lanes, two times between which they have no entry."""
        self._listed: set[Anchor] = set()
        """Some of those in the table of anchors."""
        self.last_seq = 0
        self._read_afresh()
        self._idle_until_seq = self.last_seq

    def add(self, entry: Entry, filing: Filing) -> None:
        """It is safe from a crash after the next `save` or `commit`."""
        if entry.anchor not in self._listed:
            self.db.execute("INSERT OR IGNORE INTO anchors VALUES (NULL, ?, ?, ?)", entry.anchor)
            self._listed.add(entry.anchor)
        self.last_seq += 1
        self._loose.add(entry, filing, self.last_seq)
        after, before = self._gaps.get(filing.lane, (0, 0))
        if after < entry.time < before:  # Play goes forwards, and catching up goes backwards.
            self._gaps[filing.lane] = (entry.time, END) if before == END else (after, entry.time)

    def remove(self, entry: Entry) -> None:
        if entry.id not in self._loose.entries:
            key, at = lane_of(entry), position_of(entry.time, entry.id)
            for span in list(self._blocks.newest_spans(key, at, at + 1)):
                if self._blocks.open(span.block).places(key, at, at + 1):
                    self._unpack(span.block)
        self._loose.remove([entry.id])
        self._noted.pop(entry.id, None)

    def save(self) -> bool:
        """True if there was anything to write."""
        self._loose.save()
        writing = self.db.in_transaction
        self.db.commit()
        return writing

    def commit(self) -> bool:
        """As `save`, which is quicker, but it first packs what is due."""
        self.pack_due()
        return self.save()

    def rollback(self) -> None:
        """Go back to what a crash would leave."""
        self.db.rollback()
        self._read_afresh()

    def pack_due(self) -> None:
        groups = self._loose.groups
        for group in list(groups):
            while len(groups.get(group, ())) >= BLOCK_ENTRIES:
                self._pack(group)
        for group in sorted(groups, key=self._last_seq_of) if len(self._loose.entries) > MAX_LOOSE else ():
            if len(self._loose.entries) > MAX_LOOSE:
                self._pack(group)

    def pack_idle(self) -> None:
        """Pack the groups to which nothing was added since the last call."""
        self._pack_until(self._idle_until_seq)
        self._idle_until_seq = self.last_seq

    def pack_all(self) -> None:
        self._pack_until(self.last_seq)

    def delete(self, game: bytes) -> None:
        """deletion.py then frees the space."""
        self._loose.remove([one for one, loose in self._loose.entries.items() if loose.group[0] == game])
        self._blocks.drop("game", game)
        for table, column in (("lanes", "game"), ("anchors", "game"), ("games", "id")):
            self.db.execute(f"DELETE FROM {table} WHERE {column} = ?", (game,))
        self.save()
        self._read_afresh()

    def keep(self, game: bytes) -> None:
        self.db.execute(
            "INSERT INTO games (id, own) VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET own = 1", (game,)
        )

    def is_saved(self, wanted: bytes) -> bool:
        return wanted not in self._loose.unsaved and not self.db.in_transaction

    def vacant(self, lane: int, since_ms: int, until_ms: int) -> bool:
        """Whether a lane has no entry in a span of time. For entries in order, that takes no query."""
        after, before = self._gaps.get(lane, (0, 0))
        if after < since_ms and until_ms <= before:
            return True
        if len(self._gaps) >= MAX_GAPS:
            self._gaps.clear()
        last, following = self.links(lane, 0, position(until_ms), 1), self.first(lane, position(until_ms))
        after = last[0][0] >> TIME_SHIFT if last else -1
        self._gaps[lane] = after, END if following is None else following >> TIME_SHIFT
        return after < since_ms

    def types(self, game: bytes) -> set[str]:
        return self._blocks.types(game) | {
            kind for its_game, kind, _ in self._loose.groups if its_game == game
        }

    def anchor_texts(self, game: bytes, anchor_type: str) -> list[str]:
        """Oldest first, so that whoever reads each anchor in turn opens each block once."""
        query = "SELECT text FROM anchors WHERE game = ? AND type = ? ORDER BY seq"
        return [text for (text,) in self.db.execute(query, (game, anchor_type))]

    def anchors(self, before_seq: int = END, limit: int = -1) -> list[tuple[int, Anchor]]:
        """Newest first, each with the number from which to go on."""
        query = "SELECT seq, game, type, text FROM anchors WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        return [(seq, Anchor(*anchor)) for seq, *anchor in self.db.execute(query, (before_seq, limit))]

    def games(self) -> list[StoredGame]:
        """The one with the newest entry first."""
        rows = self.db.execute("SELECT * FROM games")
        games = {game: StoredGame(game, bool(own), *sizes) for game, own, *sizes in rows}
        for (game, _, _), ids in self._loose.groups.items():
            _, own, entries, size, newest = games.get(game) or (game, False, 0, 0, 0)
            more, more_bytes, time = _sizes([self._loose.entries[one].row for one in ids])
            games[game] = StoredGame(game, own, entries + more, size + more_bytes, max(newest, time))
        games.pop(NETWORK, None)
        return sorted(games.values(), key=lambda game: -game.newest)

    def _read_afresh(self) -> None:
        for remembered in (self._gaps, self._noted, self._listed):
            remembered.clear()
        self._blocks.forget()
        self._loose.follow_table()
        loose = (one.row[2] for one in self._loose.entries.values())
        self.last_seq = max(self.last_seq, self._blocks.last_seq(), *loose)

    def _last_seq_of(self, group: Group) -> int:
        return self._loose.entries[self._loose.groups[group][-1]].row[2]

    def _pack_until(self, seq: int) -> None:
        self.pack_due()
        for group in [group for group in self._loose.groups if self._last_seq_of(group) <= seq]:
            self._pack(group)

    def _pack(self, group: Group) -> None:
        game, kind, _ = group
        lanes.note(self.db, (lane for lane in self._loose.lanes(game) if lane.type == kind))
        packed = self._loose.remove(self._loose.groups[group][:BLOCK_ENTRIES])
        self._blocks.add(game, kind, ((loose.row, loose.filing.keys) for loose in packed))
        self.db.execute(_ADD_TO_GAME, (game, *_sizes([loose.row for loose in packed])))
        self._listed.clear()

    def _unpack(self, number: int) -> None:
        rows, keys = (block := self._blocks.open(number)).rows(), block.keys()
        for row, its_keys in zip(rows, keys, strict=True):
            self._loose.add(entry := parse(row[3]), Filing(tuple(its_keys), 0), row[2])
        self._blocks.drop("id", number)
        entries, size, _ = _sizes(rows)
        self.db.execute(_ADD_TO_GAME, (self._loose.entries[entry.id].group[0], -entries, -size, 0))
