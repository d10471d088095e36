"""One reading of the clock, which all of a runner's parts share, and the entries in effect at it."""

from collections.abc import Iterable

from crdt.entry import MAX_TIME, Entry
from node.storage.positions import EARLY_MS, TIME_SHIFT, position
from node.storage.replica import Replica
from zomes.api.keys import game_key


class Moment:
    """Each entry before the horizon is handed out exactly once, by `admit` or by `advance`."""

    def __init__(self, replica: Replica, game: bytes, now: int) -> None:
        self._replica = replica
        self._game = game
        self.count = replica.store.count
        self._next_ms = MAX_TIME  # That of the first stored entry which is not yet in effect.
        self.reset(now)

    def reset(self, now: int) -> None:
        """Start again, from whatever `heads` then gives."""
        self.now, self._horizon_ms = now, now + EARLY_MS
        self._find_next()

    def advance(self, now: int) -> list[Entry]:
        """The stored entries that have come into effect."""
        self.now = now
        if now + EARLY_MS > self._horizon_ms:
            self._horizon_ms = now + EARLY_MS
        if self._next_ms >= self._horizon_ms:
            return []
        due = self.query(game_key(self._game), self._next_ms)
        self._find_next()
        return due

    def admit(self, entry: Entry, now: int) -> bool:
        """Whether an entry that was just stored is in effect. If not, `advance` gives it later."""
        if self._horizon_ms < now + EARLY_MS <= self._next_ms:
            self._horizon_ms = now + EARLY_MS
        if entry.time >= self._horizon_ms:
            self._next_ms = min(self._next_ms, entry.time)
        return entry.time < self._horizon_ms and self._replica.counts(entry)

    def query(self, key: int, since: int = 0, until: int = MAX_TIME, newest: int = -1) -> list[Entry]:
        found = self._replica.query(key, position(since), position(min(until, self._horizon_ms)), newest)
        return list(filter(self._replica.counts, found))

    def is_steward(self, agent: bytes) -> bool:
        return self._replica.is_steward(agent)

    def heads(self) -> list[Entry]:
        """The entry that leads each lane of the recent authors, for the types that keep heads."""
        heads = self._replica.store.heads(self._game, position(self._horizon_ms))
        return self._counting(head for _, head in heads if head)

    def heads_of(self, author: bytes, *, ahead: bool = False) -> list[Entry]:
        """One author's, however old. With `ahead`, as they will be once all its entries are in effect."""
        before = position(MAX_TIME if ahead else self._horizon_ms)
        heads = self._replica.store.heads_of(self._game, author, before)
        return self._counting(heads)

    def held(self, key: int, since: int = 0, until: int = MAX_TIME, newest: int = -1) -> list[Entry]:
        """A key's entries, whether or not they are in effect."""
        return self._replica.query(key, position(since), position(until), newest)

    def _counting(self, ids: Iterable[bytes]) -> list[Entry]:
        return [entry for entry in map(self._replica.get, ids) if entry and self._replica.counts(entry)]

    def _find_next(self) -> None:
        first = self._replica.store.first(game_key(self._game), position(self._horizon_ms))
        self._next_ms = MAX_TIME if first is None else first >> TIME_SHIFT
