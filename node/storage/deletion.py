"""Takes entries out of the store's tables, and keeps the sums true. The caller commits."""

from collections.abc import Iterable
from sqlite3 import Connection

from crdt.entry import Entry, game_of
from node.storage.positions import BUCKET_SHIFT, place
from zomes.api.keys import game_key


def unlink(db: Connection, entry: Entry, keys: Iterable[int]) -> None:
    pos, short = place(entry)
    for key in keys:
        if db.execute(
            "DELETE FROM links WHERE key = ? AND pos = ? AND short = ?", (key, pos, short)
        ).rowcount:
            db.execute(
                "UPDATE sums SET n = n - 1, low = low - ?, high = high - ? WHERE key = ? AND bucket = ?",
                (short & 0xFFFFFFFF, short >> 32, key, pos >> BUCKET_SHIFT),
            )
            db.execute("DELETE FROM sums WHERE key = ? AND bucket = ? AND n = 0", (key, pos >> BUCKET_SHIFT))


def delete_unlinked(db: Connection, entry: Entry) -> None:
    db.execute("DELETE FROM entries WHERE id = ?", (entry.id,))
    shrink = "UPDATE games SET entries = entries - 1, bytes = bytes - ? WHERE id = ?"
    db.execute(shrink, (len(entry.raw), game_of(entry)))


def delete_entries(db: Connection, games: Iterable[bytes]) -> None:
    """All at once, which takes seconds in a large store, however many games go."""
    theirs = f"FROM entries WHERE game IN ({', '.join(str(game_key(game)) for game in games)})"
    their_links = f"seq IN (SELECT seq {theirs})"
    db.execute(f"CREATE TEMP TABLE touched AS SELECT DISTINCT key FROM links WHERE {their_links}")
    db.execute(f"DELETE FROM links WHERE key IN touched AND {their_links}")
    db.execute(f"DELETE {theirs}")
    db.execute("DELETE FROM sums WHERE key IN touched OR n = 0")
    db.execute(  # Some keys, such as the list of games, are shared with games that stay.
        f"INSERT INTO sums SELECT key, pos >> {BUCKET_SHIFT}, count(*), sum(short & 0xFFFFFFFF), "
        "sum(short >> 32) FROM links WHERE key IN touched GROUP BY 1, 2"
    )
    db.execute("DROP TABLE touched")


def forget_game(db: Connection, game: bytes) -> None:
    for table, column in (("lanes", "game"), ("anchors", "game"), ("games", "id")):
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", (game,))
