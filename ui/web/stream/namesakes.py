"""Notices when several keys use one name, so that pages can show a little of each key beside it."""

import unicodedata

from cachetools import LRUCache

MAX_NAMES = 2048
MAX_KEYS_OF_A_NAME = 64
SHORTEST_KEY = 4


def _as_read(name: str) -> str:
    """Case, spacing, width and invisible characters do not make a name another one."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in folded if not (c.isspace() or unicodedata.category(c) in ("Cf", "Mn")))


class Namesakes:
    def __init__(self) -> None:
        self._keys: LRUCache[str, list[str]] = LRUCache(MAX_NAMES)

    def clear(self) -> None:
        self._keys.clear()

    def note(self, name: str, agent: bytes) -> None:
        keys = self._keys.setdefault(_as_read(name), [])
        if agent.hex() not in keys and len(keys) < MAX_KEYS_OF_A_NAME:
            keys.append(agent.hex())

    def marker(self, name: str, agent: bytes) -> dict[str, str]:
        """Nothing, or as much of the key as tells it from the others: a matching start is easily made."""
        key, digits = agent.hex(), SHORTEST_KEY
        others = [other for other in self._keys.get(_as_read(name), ()) if other != key]
        while any(other.startswith(key[:digits]) for other in others):
            digits += 1
        return {"key": key[:digits]} if others else {}
