"""The SQLite store.

Every entry is linked under a few keys, at a position made of its time and a little of its id. Each key
keeps a count and a sum of ids for every second, so a fingerprint of any span is cheap. Writes gather in
one transaction until `commit`; reads see them at once.
"""

import sqlite3
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import cbor2

from crdt.entry import MAX_TIME, NO_GAME, Anchor, Entry
from node.errors import Problem
from node.recent import Recent
from zomes.keys import game_key

STORE_FORMAT = 1
TIME_SHIFT = 20
BUCKET_SHIFT = 30  # As in schema.sql: 1,024 ms.
END = (MAX_TIME + 1) << TIME_SHIFT
PRAGMAS = """
    PRAGMA page_size=1024;  -- Every vote is a commit, which writes a dozen whole pages.
    PRAGMA journal_mode=WAL;
    PRAGMA synchronous=NORMAL;  -- A commit survives any crash of the process, without waiting for the disk.
    PRAGMA wal_autocheckpoint=8000;  -- A checkpoint does wait for it.
    PRAGMA cache_size=-4096;
"""


def position(time_ms: int) -> int:
    """The first position of a millisecond."""
    return min(max(time_ms, 0) << TIME_SHIFT, END)


def short_id(entry_id: bytes) -> int:
    return int.from_bytes(entry_id[:8]) >> 1


def _place(entry: Entry) -> tuple[int, int]:
    return entry.time << TIME_SHIFT | int.from_bytes(entry.id[8:11]) >> 4, short_id(entry.id)


def game_of(entry: Entry) -> bytes:
    return entry.id if entry.anchor.game == NO_GAME else entry.anchor.game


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


def store_problem(path: object, error: Exception) -> Problem:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return Problem(f"The store {path} is damaged; restore it, or move it away and rejoin by invite.")
    return Problem(f"Cannot write to {path} ({error}); if the disk is full, free some space.")


class Store:
    def __init__(self, path: Path | None = None) -> None:
        """With no path the store lives in memory."""
        self.path = path
        self._growth: dict[bytes, list[int]] = {}
        self._known: Recent[object, None] = Recent(4096)  # Anchors and lanes that need no new row.
        try:
            if path:
                path.touch(mode=0o600)  # It holds the network's secret.
            self.db = sqlite3.connect(path or ":memory:")
            self._prepare()
        except (sqlite3.Error, OSError) as error:
            raise store_problem(path, error) from error

    def _prepare(self) -> None:
        (version,) = self.db.execute("PRAGMA user_version").fetchone()
        if version > STORE_FORMAT:
            self.db.close()
            raise Problem(f"The store {self.path} has format {version}, from a newer Panoptipong; upgrade.")
        self.db.executescript(PRAGMAS)
        if version == 0:
            schema = files("node").joinpath("schema.sql").read_text("utf-8")
            self.db.executescript(f"BEGIN; {schema} PRAGMA user_version={STORE_FORMAT}; COMMIT")

    def add(self, entry: Entry, keys: Iterable[int], head_lane: tuple[int, int] | None) -> None:
        """`head_lane` is the key and cell length of the entry's lane, if that keeps a head."""
        execute, game = self.db.execute, game_of(entry)
        row = entry.id, game_key(game), entry.type, entry.raw
        seq = execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
        pos, short = _place(entry)
        self.db.executemany(
            "INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", [(k, pos, short, seq) for k in keys]
        )
        if entry.anchor not in self._known:
            execute("INSERT OR IGNORE INTO anchors VALUES (NULL, ?, ?, ?)", entry.anchor)
            self._known.put(entry.anchor, None)
        if head_lane and head_lane[0] not in self._known:
            execute("INSERT OR IGNORE INTO lanes VALUES (?, ?, ?)", (game, *head_lane))
            self._known.put(head_lane[0], None)
        growth = self._growth.setdefault(game, [0, 0, 0])
        growth[:] = growth[0] + 1, growth[1] + len(entry.raw), max(growth[2], entry.time)

    def unlink(self, entry: Entry, keys: Iterable[int], *, delete: bool) -> None:
        """Take an entry out of its keys. Unless it is deleted too, it can still be had by its id."""
        query = "DELETE FROM links WHERE key = ? AND pos = ? AND short = ?"
        self.db.executemany(query, [(key, *_place(entry)) for key in keys])
        if delete:
            self.db.execute("DELETE FROM entries WHERE id = ?", (entry.id,))
            growth = self._growth.setdefault(game_of(entry), [0, 0, 0])
            growth[:2] = growth[0] - 1, growth[1] - len(entry.raw)

    def commit(self) -> None:
        self.db.executemany(
            "INSERT INTO games VALUES (?, 0, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
            "entries = entries + excluded.entries, bytes = bytes + excluded.bytes, "
            "newest = max(newest, excluded.newest)",
            [(game, *growth) for game, growth in self._growth.items()],
        )
        self._growth.clear()
        self.db.commit()

    def rollback(self) -> None:
        self._growth.clear()
        self._known.clear()
        self.db.rollback()

    def close(self) -> None:
        self.db.close()

    def raw(self, entry_id: bytes) -> bytes | None:
        row = self.db.execute("SELECT raw FROM entries WHERE id = ?", (entry_id,)).fetchone()
        return row[0] if row else None

    def has(self, entry_id: bytes) -> bool:
        return self.db.execute("SELECT 1 FROM entries WHERE id = ?", (entry_id,)).fetchone() is not None

    def links(self, key: int, low: int = 0, high: int = END, limit: int = -1) -> list[tuple[int, int]]:
        """Position and short id, newest first."""
        return self.db.execute(
            "SELECT pos, short FROM links WHERE key = ? AND pos >= ? AND pos < ? ORDER BY pos DESC LIMIT ?",
            (key, low, high, limit),
        ).fetchall()

    def rows(self, key: int, low: int = 0, high: int = END, limit: int = -1) -> sqlite3.Cursor:
        """Position, short id and raw entry, newest first."""
        return self.db.execute(
            "SELECT pos, short, raw FROM links JOIN entries USING (seq) "
            "WHERE key = ? AND pos >= ? AND pos < ? ORDER BY pos DESC LIMIT ?",
            (key, low, high, limit),
        )

    def first(self, key: int, low: int = 0) -> int | None:
        """The lowest position from `low` on."""
        query = "SELECT min(pos) FROM links WHERE key = ? AND pos >= ?"
        found: int | None = self.db.execute(query, (key, low)).fetchone()[0]
        return found

    def fingerprint(self, key: int, low: int = 0, high: int = END) -> Fingerprint:
        first_bucket, end_bucket = -(-low >> BUCKET_SHIFT), high >> BUCKET_SHIFT
        inner_low = min(first_bucket << BUCKET_SHIFT, high)
        inner_high = max(end_bucket << BUCKET_SHIFT, inner_low)
        edge = "SELECT count(*), sum(short & 0xFFFFFFFF), sum(short >> 32) FROM links WHERE key = ?"
        parts = self.db.execute(
            "SELECT sum(n), sum(low), sum(high) FROM sums WHERE key = ? AND bucket >= ? AND bucket < ? "
            f"UNION ALL {edge} AND pos >= ? AND pos < ? UNION ALL {edge} AND pos >= ? AND pos < ?",
            (key, first_bucket, end_bucket, key, low, inner_low, key, inner_high, high),
        )
        entries = total = 0
        for count, low_sum, high_sum in parts:
            if count:
                entries += count
                total += low_sum + (high_sum << 32)
        return Fingerprint(entries, total % 2**63)

    def count(self, key: int) -> int:
        return int(self.db.execute("SELECT total(n) FROM sums WHERE key = ?", (key,)).fetchone()[0])

    def lanes_besides(self, game: bytes, lane: int) -> int:
        """How many lanes with heads a game has, or 0 if this is one of them already."""
        if lane in self._known:
            return 0
        query = "SELECT count(*) * (total(key = ?) = 0) FROM lanes WHERE game = ?"
        return int(self.db.execute(query, (lane, game)).fetchone()[0])

    def heads(
        self, game: bytes, before: int, after_lane: int = -1, limit: int = -1
    ) -> list[tuple[int, bytes | None]]:
        """Each lane's key, and the lowest id in the newest cell that it has before a position."""
        found = []
        query = "SELECT key, cell_ms FROM lanes WHERE game = ? AND key > ? ORDER BY key LIMIT ?"
        for lane, cell_ms in self.db.execute(query, (game, after_lane, limit)).fetchall():
            head = None
            for newest, _ in self.links(lane, 0, before, 1):
                cell = position((newest >> TIME_SHIFT) // cell_ms * cell_ms)
                (head,) = self.db.execute(
                    "SELECT min(id) FROM links JOIN entries USING (seq) "
                    "WHERE key = ? AND pos BETWEEN ? AND ?",
                    (lane, cell, newest),
                ).fetchone()
            found.append((lane, head))
        return found

    def arrivals(self, game: bytes, entry_type: str, after: bytes | None, limit: int) -> list[bytes]:
        """In order of arrival: the first after an entry, or else the last."""
        which = "SELECT raw FROM entries WHERE game = ? AND type = ?"
        if after is None:
            rows = self.db.execute(f"{which} ORDER BY seq DESC LIMIT ?", (game_key(game), entry_type, limit))
            return [raw for (raw,) in rows][::-1]
        query = f"{which} AND seq > (SELECT seq FROM entries WHERE id = ?) ORDER BY seq LIMIT ?"
        return [raw for (raw,) in self.db.execute(query, (game_key(game), entry_type, after, limit))]

    def anchor_texts(self, game: bytes, anchor_type: str) -> list[str]:
        query = "SELECT text FROM anchors WHERE game = ? AND type = ?"
        return [text for (text,) in self.db.execute(query, (game, anchor_type))]

    def anchors(self, before_seq: int = END, limit: int = -1) -> list[tuple[int, Anchor]]:
        """Newest first, each with the number from which to go on."""
        query = "SELECT seq, game, type, text FROM anchors WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        return [(seq, Anchor(*anchor)) for seq, *anchor in self.db.execute(query, (before_seq, limit))]

    def games(self) -> list[StoredGame]:
        """As of the last commit, the one with the newest entry first."""
        rows = self.db.execute("SELECT * FROM games ORDER BY newest DESC")
        return [StoredGame(game, bool(own), *sizes) for game, own, *sizes in rows]

    def keep(self, game: bytes) -> None:
        self.db.execute(
            "INSERT INTO games (id, own) VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET own = 1", (game,)
        )

    def delete(self, games: Iterable[bytes]) -> None:
        self.commit()
        self._known.clear()
        execute = self.db.execute
        execute("CREATE TEMP TABLE IF NOT EXISTS doomed (id BLOB, key INTEGER PRIMARY KEY)")
        self.db.executemany("INSERT INTO doomed VALUES (?, ?)", [(game, game_key(game)) for game in games])
        theirs = "FROM entries WHERE game IN (SELECT key FROM doomed)"
        execute(f"DELETE FROM links WHERE seq IN (SELECT seq {theirs})")
        execute(f"DELETE {theirs}")
        execute("DELETE FROM sums WHERE n = 0")
        for table, column in (("lanes", "game"), ("anchors", "game"), ("games", "id")):
            execute(f"DELETE FROM {table} WHERE {column} IN (SELECT id FROM doomed)")
        execute("DELETE FROM doomed")
        self.db.commit()

    def setting(self, name: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return cbor2.loads(row[0]) if row else default

    def set_setting(self, name: str, value: object) -> None:
        """Raises Problem if the disk refuses."""
        try:
            self.db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, cbor2.dumps(value)))
            self.commit()
        except sqlite3.Error as error:
            self.rollback()
            raise store_problem(self.path, error) from error
