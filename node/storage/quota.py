"""How much other nodes may make this one store."""

from collections import Counter

from crdt.codec import Invalid
from node.rate_limit import RateLimit
from node.storage.entries import StoredGame
from zomes.api.network import NETWORK

HELD_QUOTA_BYTES = 128 * 2**20
KEPT_SHARE = 0.75
"""Of the quota: what a sweep leaves, and the most for one game, so that a new game always finds room."""
DAY_MS = 24 * 3600 * 1000
HELD_EXPIRY_MS = 30 * DAY_MS
OWN_BYTES_PER_HOUR = 2 * 2**30
"""Into the games that this node plays, which never expire. 250 nodes at play write less than half of it."""
MAX_NETWORK_ENTRIES = 100_000
"""Those that belong to no game, and never expire either. A member signs one for each name it takes."""


class Quota:
    def __init__(self, games: list[StoredGame], network_entries: int) -> None:
        self.own = {game.id for game in games if game.own}
        self._held = Counter({game.id: game.bytes for game in games if not game.own})
        self._network_entries = network_entries
        self._held_bytes = self._held.total()
        self._hourly = RateLimit(OWN_BYTES_PER_HOUR / 3600, OWN_BYTES_PER_HOUR)

    def check(self, game: bytes, now_ms: int) -> None:
        if game in self.own:
            full = not self._hourly.take(now_ms / 1000, 0)
        elif game == NETWORK:
            full = self._network_entries >= MAX_NETWORK_ENTRIES
        else:
            full = self._held_bytes >= HELD_QUOTA_BYTES or self._held[game] >= HELD_QUOTA_BYTES * KEPT_SHARE
        if full:
            raise Invalid("over quota")

    def charge(self, game: bytes, size: int) -> None:
        if game in self.own:
            self._hourly.charge(size)
        elif game == NETWORK:
            self._network_entries += 1
        else:
            self._held[game] += size
            self._held_bytes += size

    def forget(self, game: bytes) -> None:
        self.own.discard(game)
        self._held_bytes -= self._held.pop(game, 0)

    def sweep(self, newest_first: list[StoredGame], now_ms: int) -> list[bytes]:
        """The held games to drop: those that have expired and, oldest first, enough to leave room."""
        self._held, self._held_bytes, doomed = Counter(), 0, []
        # Or one entry dated years ahead would keep its game before all others.
        for game in sorted(newest_first, key=lambda game: game.newest > now_ms + DAY_MS):
            if game.id not in self.own:
                crowded = self._held and self._held_bytes + game.bytes > HELD_QUOTA_BYTES * KEPT_SHARE
                if crowded or game.newest < now_ms - HELD_EXPIRY_MS:
                    doomed.append(game.id)
                else:
                    self.charge(game.id, game.bytes)
        return doomed
