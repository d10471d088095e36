"""Looks up a game's attestations for the choice of fork, and notes what that had to look through."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from cachetools import FIFOCache

from crdt.entry import MAX_TIME, Anchor, Entry
from crdt.pong.marks import Mark
from crdt.pong.rules import Rules
from zomes.api.keys import lane_key, tag_key
from zomes.voting.attestation import ATTESTATION, CLOCK_ERROR_MS, marks_anchor

MAX_CACHED_MARKS = 2048


class EntrySource(Protocol):
    """A store, or a game file, at one moment."""

    now: int

    def is_steward(self, agent: bytes) -> bool: ...

    def query(self, key: int, since: int = 0, until: int = MAX_TIME, newest: int = -1) -> list[Entry]:
        """The entries of a key that are in effect, oldest first; only the `newest` few if given."""

    def held(self, key: int, since: int = 0, until: int = MAX_TIME, newest: int = -1) -> list[Entry]:
        """The same, with those that are stamped ahead."""


class Want(NamedTuple):
    """Entries that the state depends on, and the anchor whose holders have them."""

    anchor: Anchor
    key: int
    since: int = 0


class AttestationIndex:
    def __init__(self, entries: EntrySource, game: bytes, rules: Rules, heads: Mapping[bytes, Entry]) -> None:
        self._heads = heads
        self._entries = entries
        self._game = game
        self._rules = rules
        self._marks: FIFOCache[bytes, Mark] = FIFOCache(MAX_CACHED_MARKS)
        self.consulted: dict[bytes, Want] = {}

    def remember(self, mark: Mark) -> None:
        self._marks[mark.id] = mark

    def want(self, mark_id: bytes) -> Want:
        return Want(marks_anchor(self._game), tag_key(self._game, mark_id))

    def mark(self, mark_id: bytes) -> Mark | None:
        if mark_id not in self._marks:
            for entry in self._entries.held(tag_key(self._game, mark_id), newest=1):
                self.remember(entry.content.mark)
        return self._marks.get(mark_id)

    def attesters(self, mark_id: bytes) -> set[bytes]:
        want = self.consulted[mark_id] = self.want(mark_id)
        return {entry.author for entry in self._entries.query(want.key)}

    def attested_by(self, author: bytes, since_turn: int) -> Iterable[Mark]:
        since = max(since_turn * self._rules.turn_ms - CLOCK_ERROR_MS, 0)
        era = self._heads[author].era if author in self._heads else 0
        want = Want(marks_anchor(self._game), lane_key(self._game, ATTESTATION.name, author, "", era), since)
        self.consulted[author] = min(want, self.consulted.get(author, want))
        return [entry.content.mark for entry in self._entries.query(want.key, since)]
