"""The entry in which a node says which mark it stands on, and the index of those entries."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from crdt.codec import Invalid, array, decode, encode, integer
from crdt.entry import Anchor, Entry
from crdt.marks import Mark, mark_from_wire
from crdt.rules import Rules
from zomes.host import Host, Want
from zomes.keys import lane_key, tag_key
from zomes.schema import EntryType, Lookup, require_anchor

CLOCK_ERROR_MS = 1000
"""How far ahead of an attestation's own time its mark may be."""
MAX_CACHED_MARKS = 2048


class Attestation(NamedTuple):
    mark: Mark
    trace: int


def marks_anchor(game: bytes) -> Anchor:
    return Anchor(game, "marks")


@lru_cache(maxsize=256)
def _mark(encoded: bytes, rules: Rules) -> Mark:
    """Read once, since every node attests the same."""
    return mark_from_wire(decode(encoded), rules)


def _read(entry: Entry, rules: Rules, _: Lookup) -> Attestation:
    require_anchor(entry, marks_anchor(entry.anchor.game))
    mark, trace = array(entry.body, "attestation", 2)
    attestation = Attestation(_mark(encode(mark), rules), integer(trace, "attestation"))
    if attestation.mark.turn * rules.turn_ms > entry.time + CLOCK_ERROR_MS:
        raise Invalid("bad time")
    return attestation


def _describe(entry: Entry) -> dict[str, Any]:
    mark: Mark = entry.content.mark
    return {"mark": mark.id.hex(), "rally": mark.rally_id.hex(), "depth": mark.depth, "turn": mark.turn}


ATTESTATION = EntryType(
    "attestation",
    _read,
    _describe,
    cell_ms=20,
    tag=lambda entry: entry.content.mark.id,
    keeps_heads=True,
    named=True,
)


class AttestationIndex:
    """Answers the choice of fork from the host's store, and notes what that had to look through."""

    def __init__(self, host: Host, game: bytes, rules: Rules) -> None:
        self._host = host
        self._game = game
        self._rules = rules
        self._marks: dict[bytes, Mark] = {}
        self.consulted: dict[bytes, Want] = {}

    def remember(self, mark: Mark) -> None:
        self._marks[mark.id] = mark
        if len(self._marks) > MAX_CACHED_MARKS:
            del self._marks[next(iter(self._marks))]

    def want(self, mark_id: bytes) -> Want:
        return Want(marks_anchor(self._game), tag_key(self._game, mark_id))

    def mark(self, mark_id: bytes) -> Mark | None:
        if mark_id not in self._marks:
            for entry in self._host.query(tag_key(self._game, mark_id), newest=1):
                self.remember(entry.content.mark)
        return self._marks.get(mark_id)

    def attesters(self, mark_id: bytes) -> set[bytes]:
        want = self.consulted[mark_id] = self.want(mark_id)
        return {entry.author for entry in self._host.query(want.key)}

    def attested_by(self, author: bytes, since_turn: int) -> Iterable[Mark]:
        since = max(since_turn * self._rules.turn_ms - CLOCK_ERROR_MS, 0)
        want = Want(marks_anchor(self._game), lane_key(self._game, ATTESTATION.name, author), since)
        self.consulted[author] = min(want, self.consulted.get(author, want))
        return [entry.content.mark for entry in self._host.query(want.key, since)]
