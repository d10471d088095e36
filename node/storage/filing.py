"""Where an entry is filed: under which keys, and in which cell of its author's lane."""

from functools import lru_cache
from typing import NamedTuple

from crdt.entry import Anchor, Entry, game_of
from zomes.api.keys import anchor_key, game_key, lane_key, tag_key
from zomes.api.schema import Rate
from zomes.registry import ENTRY_TYPES

MAX_PER_CELL = 4
"""One cell of a lane keeps only so many entries: those with the lowest ids. That bounds a flood, and honest
nodes end with the same few whatever the order, so repair falls silent. Only the lowest has any effect.
For a type with a rate, that gives the cells and how many each keeps."""


class Filing(NamedTuple):
    keys: tuple[int, ...]
    lane: int
    head_cell_ms: int = 0
    """The length of the lane's cells, if it keeps a head."""


@lru_cache(maxsize=2048)
def _lane_filing(game: bytes, anchor: Anchor, kind: str, author: bytes, era: int) -> Filing:
    entry_type = ENTRY_TYPES[kind]
    if entry_type.rate and not entry_type.keeps_heads:  # A head must be that of its own era.
        era = 0
    lane = lane_key(anchor.game, kind, author, entry_type.lane(anchor), era)
    return Filing(
        (game_key(game), anchor_key(anchor), lane), lane, entry_type.cell_ms * entry_type.keeps_heads
    )


def lane_of(entry: Entry) -> int:
    return _lane_filing(game_of(entry), entry.anchor, entry.type, entry.author, entry.era).lane


def filing_of(entry: Entry) -> Filing:
    """For a valid entry: its tag depends on its content."""
    game, tag = game_of(entry), ENTRY_TYPES[entry.type].tag
    filing = _lane_filing(game, entry.anchor, entry.type, entry.author, entry.era)
    return filing._replace(keys=(*filing.keys, tag_key(game, tag(entry)))) if tag else filing


def out_of_repair(filing: Filing) -> Filing:
    """Without the keys of the game and the anchor, which are what peers compare."""
    return filing._replace(keys=filing.keys[2:])


@lru_cache(maxsize=256)
def _rate(kind: str, format_1: bool) -> Rate:
    """Format 1 had no rates, and all that it stored must still travel."""
    entry_type = ENTRY_TYPES[kind]
    return (not format_1 and entry_type.rate) or Rate(MAX_PER_CELL, entry_type.cell_ms)


def cell_of(entry: Entry) -> tuple[int, int]:
    return _rate(entry.type, not entry.era).span_of(entry.time)


def most_in_cell(entry: Entry) -> int:
    return _rate(entry.type, not entry.era).most
