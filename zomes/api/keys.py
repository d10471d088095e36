"""Keys name time-ordered lists of entries. The store indexes by them and repair compares them."""

from functools import lru_cache

from crdt.codec import digest, encode
from crdt.entry import Anchor


def _key(*parts: str | bytes) -> int:
    return int.from_bytes(digest(encode(parts))[:8]) >> 1


@lru_cache(maxsize=2048)
def game_key(game: bytes) -> int:
    return _key("game", game)


@lru_cache(maxsize=2048)
def anchor_key(anchor: Anchor) -> int:
    return _key("anchor", *anchor)


@lru_cache(maxsize=2048)
def lane_key(game: bytes, entry_type: str, author: bytes, lane: str = "", era: int = 0) -> int:
    """One author's entries of one type, such as its votes for one team.

    Each time that its clock goes back, it starts new lanes.
    """
    return _key("lane", game, entry_type, author, lane if era <= 1 else f"{lane} {era}")


@lru_cache(maxsize=2048)
def tag_key(game: bytes, tag: bytes) -> int:
    return _key("tag", game, tag)
