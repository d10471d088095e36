"""The entry in which a node says which mark it stands on."""

from functools import lru_cache
from typing import Any, NamedTuple

from crdt.codec import Invalid, array, decode, encode, integer
from crdt.entry import Anchor, Entry
from crdt.pong.marks import Mark, mark_from_wire
from crdt.pong.rules import Rules
from zomes.api.schema import EntryType, Lookup, require_anchor

CLOCK_ERROR_MS = 1000
"""How far ahead of an attestation's own time its mark may be."""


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
