"""The SQLite store.

Every entry is linked under a few keys. Each key keeps a count and a sum of ids for every second, so a
fingerprint of any span is cheap. New entries wait in a buffer until `commit`, or until a read needs them.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import cbor2

from crdt.entry import Anchor, Entry
from node.errors import DamagedStore, Problem
from node.storage import deletion, lanes, migration
from node.storage.damage import EMPTY, RAW, UNREADABLE, as_damage, check_tables, guard
from node.storage.positions import BUCKET_SHIFT, END, TIME_SHIFT, position
from node.storage.spare_settings import spare_of
from node.storage.write_buffer import Filing, WriteBuffer
from zomes.api.keys import game_key
from zomes.api.network import NETWORK

STORE_FORMAT = 2
POSSIBLE_FORMATS = range(1, 256)
MAX_GAPS = 8192
PAGE_ROWS = 200
PRAGMAS = """
    PRAGMA journal_mode=WAL;
    PRAGMA synchronous=NORMAL;  -- A commit survives any crash of the process, without waiting for the disk.
    PRAGMA wal_autocheckpoint=2000;  -- A checkpoint does wait for it.
    PRAGMA cache_size=-4096;
    PRAGMA secure_delete=OFF;  -- Some builds would zero each freed page. Deleting a game vacuums instead.
"""
_SUM_OF_BUCKETS = "SELECT sum(n), sum(low), sum(high) FROM sums WHERE key = ? AND bucket >= ? AND bucket < ?"
_SUM_OF_LINKS = (
    "SELECT count(*), sum(short & 0xFFFFFFFF), sum(short >> 32) FROM links "
    "WHERE key = ? AND pos >= ? AND pos < ?"
)


class Fingerprint(NamedTuple):
    entries: int
    sum: int


class StoredGame(NamedTuple):
    id: bytes
    own: bool
    """Opened by this node's owner, and so kept; other games are only held for the network."""
    entries: int
    bytes: int
    newest: int


def store_problem(path: Path | None, error: Exception) -> Problem:
    if damage := as_damage(path, error):
        return damage
    return Problem(f"Cannot write to {path} ({error}); if the disk is full, free some space.")


class Store:
    def __init__(self, path: Path | None = None) -> None:
        """With no path the store lives in memory."""
        self.path = path
        self.on_failure: Callable[[sqlite3.Error], object] = lambda error: self.rollback()
        """Must roll back. Called if a setting cannot be written, or the buffer cannot be filed for a read."""
        self._gaps: dict[int, tuple[int, int]] = {}
        """For some lanes, two times between which they have no entry."""
        try:
            with ExitStack() as on_failure:
                is_new = not (path and (path.exists() or spare_of(path).exists()))
                if path and not path.exists():
                    path.touch(mode=0o600)  # It holds the network's secret.
                    on_failure.callback(path.unlink)
                self.db = sqlite3.connect(path or ":memory:")
                on_failure.callback(self.db.close)  # Its lock would keep mending from reading the settings.
                guard(self.db)
                self._prepare(is_new)
                on_failure.pop_all()
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise store_problem(path, error) from error
        self._buffer = WriteBuffer(self.db)

    def _prepare(self, is_new: bool) -> None:
        (version,) = self.db.execute("PRAGMA user_version").fetchone()
        if self.path and not is_new and version not in POSSIBLE_FORMATS:
            raise DamagedStore(self.path, UNREADABLE if version else EMPTY)
        if version > STORE_FORMAT:
            raise Problem(f"The store {self.path} has format {version}, from a newer Panoptipong; upgrade.")
        self.db.executescript(PRAGMAS)
        schema = files("node.storage").joinpath("schema.sql").read_text("utf-8")
        if version == 0:
            self.db.executescript(f"BEGIN; {schema} PRAGMA user_version={STORE_FORMAT}; COMMIT")
        elif version == 1:
            migration.from_format_1(self.db)
        if self.path:
            check_tables(self.path, self.db, schema)

    def add(self, entry: Entry, filing: Filing) -> None:
        self._buffer.add(entry, filing)
        after, before = self._gaps.get(filing.lane, (0, 0))
        if after < entry.time < before:  # Play goes forwards, and catching up goes backwards.
            self._gaps[filing.lane] = (entry.time, END) if before == END else (after, entry.time)

    def add_safely(self, entry: Entry, filing: Filing) -> None:
        """Add an entry that survives a crash from now on, though the rest of the buffer may not."""
        self._buffer.note(entry, filing)
        self.db.commit()
        self.add(entry, filing)

    def unlink(self, entry: Entry, keys: Iterable[int], *, delete: bool) -> None:
        """Take an entry out of its keys. Unless it is deleted too, it can still be had by its id."""
        self._buffer.file()
        deletion.unlink(self.db, entry, keys)
        if delete:
            deletion.delete_unlinked(self.db, entry)

    def commit(self) -> bool:
        """True if there was anything to write."""
        if self._buffer.entries:
            self._buffer.file()
        writing = self.db.in_transaction
        self.db.commit()
        return writing

    def rollback(self) -> None:
        """Go back to what a crash would leave. A node starts with this, to take up its journal."""
        self.db.rollback()
        self._gaps.clear()
        self._buffer.refill()

    def journal(self) -> set[bytes]:
        """The entries that are safe but not filed. A running node files them within moments."""
        return {raw for (raw,) in self.db.execute("SELECT raw FROM journal")}

    def recover(self) -> None:
        """File the journal of a node that was killed."""
        self.db.execute("BEGIN IMMEDIATE")
        self._buffer.refill()
        self.commit()

    def copy_to(self, copy: "Store") -> None:
        self.db.backup(copy.db)
        copy.rollback()

    def close(self) -> None:
        self.db.close()

    def raw(self, entry_id: bytes) -> bytes | None:
        if entry := self._buffer.entries.get(entry_id):
            return entry.raw
        row = self.db.execute(f"SELECT {RAW} FROM entries WHERE id = ?", (entry_id,)).fetchone()
        return row[0] if row else None

    def has(self, entry_id: bytes) -> bool:
        query = "SELECT 1 FROM entries WHERE id = ?"
        return entry_id in self._buffer.entries or self.db.execute(query, (entry_id,)).fetchone() is not None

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

    def links(self, key: int, low: int = 0, high: int = END, limit: int = -1) -> list[tuple[int, int]]:
        """Position and short id, newest first."""
        found = self.db.execute(
            "SELECT pos, short FROM links WHERE key = ? AND pos >= ? AND pos < ? ORDER BY pos DESC LIMIT ?",
            (key, low, high, limit),
        ).fetchall()
        if unfiled := self._buffer.links(key, low, high):
            found += [link[:2] for link in (unfiled if limit < 0 else unfiled[-limit:])]
            found.sort(reverse=True)
        return found if limit < 0 else found[:limit]

    def rows(self, key: int, low: int = 0, high: int = END, limit: int = -1) -> sqlite3.Cursor:
        """Position, short id and raw entry, newest first."""
        return self._read(
            f"SELECT pos, short, {RAW} FROM links JOIN entries USING (seq) "
            "WHERE key = ? AND pos >= ? AND pos < ? ORDER BY pos DESC LIMIT ?",
            (key, low, high, limit),
        )

    def first(self, key: int, low: int = 0) -> int | None:
        """The lowest position from `low` on."""
        query = "SELECT min(pos) FROM links WHERE key = ? AND pos >= ?"
        filed = [pos for (pos,) in self.db.execute(query, (key, low)) if pos is not None]
        return min(filed + [pos for pos, _, _ in self._buffer.links(key, low, END)[:1]], default=None)

    def fingerprint(self, key: int, low: int = 0, high: int = END) -> Fingerprint:
        first_bucket, end_bucket = -(-low >> BUCKET_SHIFT), high >> BUCKET_SHIFT
        inner_low = min(first_bucket << BUCKET_SHIFT, high)
        inner_high = max(end_bucket << BUCKET_SHIFT, inner_low)
        parts = self.db.execute(_SUM_OF_BUCKETS, (key, first_bucket, end_bucket)).fetchall()
        for start, end in ((low, inner_low), (inner_high, high)):
            if start < end:  # Summaries mostly ask for whole buckets.
                parts += self.db.execute(_SUM_OF_LINKS, (key, start, end))
        unfiled = self._buffer.links(key, low, high)
        entries, total = len(unfiled), sum(map(itemgetter(1), unfiled))
        for count, low_sum, high_sum in parts:
            if count:
                entries += count
                total += low_sum + (high_sum << 32)
        return Fingerprint(entries, total % 2**63)

    def count(self, key: int) -> int:
        if (filed := self._buffer.filed.get(key)) is None:
            filed = int(self.db.execute("SELECT total(n) FROM sums WHERE key = ?", (key,)).fetchone()[0])
            if self._buffer.entries:  # Then this is the store's one writer.
                self._buffer.filed[key] = filed
        return filed + self._buffer.count(key)

    def heads(
        self, game: bytes, before: int, after_lane: int = -1, limit: int | None = None
    ) -> list[tuple[int, bytes | None]]:
        """Each lane of a game's recent authors, and its head before a position."""
        self._file()
        recent = lanes.of_authors(self.db, game, lanes.recent_authors(self.db, game, before >> TIME_SHIFT))
        wanted = [lane for lane in recent if lane.key > after_lane][:limit]
        return [(lane.key, lanes.head(self.db, lane, before)) for lane in wanted]

    def heads_of(self, game: bytes, author: bytes, before: int = END) -> list[bytes]:
        """The head of each of one author's lanes, however long ago it stopped."""
        self._file()
        found = (lanes.head(self.db, lane, before) for lane in lanes.of_authors(self.db, game, [author]))
        return [head for head in found if head]

    def pages(self, key: int, newest: int = -1) -> Iterator[list[bytes]]:
        """A key's entries, or its `newest` few, oldest first. Each page is a short read."""
        query = "SELECT pos, short FROM links WHERE key = ? ORDER BY pos DESC, short DESC LIMIT 1 OFFSET ?"
        after = (newest >= 0 and self._read(query, (key, newest)).fetchone()) or (-1, 0)
        query = (
            f"SELECT pos, short, {RAW} FROM links JOIN entries USING (seq) "
            "WHERE key = ? AND (pos, short) > (?, ?) ORDER BY pos, short LIMIT ?"
        )
        while rows := self._read(query, (key, *after, PAGE_ROWS)).fetchall():
            after = rows[-1][:2]
            yield [raw for _, _, raw in rows]

    def by_arrival(self, game: bytes, after: bytes | None = None) -> Iterator[list[tuple[str, bytes]]]:
        """Types and entries, in short reads: those that came after one, or else all, the last first."""
        (last,) = self._read("SELECT ifnull(max(seq), 0) FROM entries").fetchone()
        starts = range(last - PAGE_ROWS, -PAGE_ROWS, -PAGE_ROWS)
        if after:
            (first,) = self.db.execute("SELECT seq FROM entries WHERE id = ?", (after,)).fetchone()
            starts = range(first, last, PAGE_ROWS)
        query = (
            f"SELECT type, {RAW} FROM entries WHERE seq > ?1 AND seq <= ?1 + ?2 AND game = ?3 ORDER BY seq"
        )
        for start in starts:
            rows = self.db.execute(query, (start, PAGE_ROWS, game_key(game))).fetchall()
            yield rows if after else rows[::-1]

    def anchor_texts(self, game: bytes, anchor_type: str) -> list[str]:
        query = "SELECT text FROM anchors WHERE game = ? AND type = ?"
        return [text for (text,) in self._read(query, (game, anchor_type))]

    def anchors(self, before_seq: int = END, limit: int = -1) -> list[tuple[int, Anchor]]:
        """Newest first, each with the number from which to go on."""
        query = "SELECT seq, game, type, text FROM anchors WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        return [(seq, Anchor(*anchor)) for seq, *anchor in self._read(query, (before_seq, limit))]

    def games(self) -> list[StoredGame]:
        """The one with the newest entry first."""
        rows = self._read("SELECT * FROM games WHERE id != ? ORDER BY newest DESC", (NETWORK,))
        return [StoredGame(game, bool(own), *sizes) for game, own, *sizes in rows]

    def keep(self, game: bytes) -> None:
        self.db.execute(
            "INSERT INTO games (id, own) VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET own = 1", (game,)
        )

    def delete(self, *games: bytes) -> None:
        self.commit()
        deletion.delete_entries(self.db, games)
        for game in games:
            self.forget(game)
        self.db.commit()

    def forget(self, game: bytes) -> None:
        """Drop what is known of a game whose entries have all been deleted."""
        self._gaps.clear()
        deletion.forget_game(self.db, game)

    def setting(self, name: str, default: Any = None) -> Any:
        row = self.db.execute(
            "SELECT whole(value, checksum) FROM settings WHERE name = ?", (name,)
        ).fetchone()
        return cbor2.loads(row[0]) if row else default

    def set_setting(self, name: str, value: object) -> None:
        """Raises Problem if the disk refuses."""
        try:
            encoded = cbor2.dumps(value)
            self.db.execute(
                "INSERT OR REPLACE INTO settings VALUES (?, ?, ?)", (name, encoded, crc32(encoded))
            )
            self.commit()
        except sqlite3.Error as error:
            self.on_failure(error)
            raise store_problem(self.path, error) from error

    def _read(self, query: str, values: tuple[object, ...] = ()) -> sqlite3.Cursor:
        """Runs a query that can see the buffer's entries only once they are filed."""
        self._file()
        return self.db.execute(query, values)

    def _file(self) -> None:
        if self._buffer.entries:
            try:
                self._buffer.file()
            except sqlite3.Error as error:
                self.on_failure(error)


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    with closing(Store(path)) as store:
        try:
            yield store
        except sqlite3.Error as error:
            raise store_problem(path, error) from error
