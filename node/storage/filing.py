"""Where an entry is filed: under which keys, and in which cell of its author's lane."""

from functools import lru_cache
from typing import NamedTuple

from crdt.entry import Anchor, Entry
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
def _lane(game: bytes, anchor: Anchor, kind: str, author: bytes, era: int) -> tuple[Filing, Rate]:
    entry_type = ENTRY_TYPES[kind]
    # Format 1 had no rates, and all that it stored must still travel.
    rate = (era and entry_type.rate) or Rate(MAX_PER_CELL, entry_type.cell_ms)
    if entry_type.rate and not entry_type.keeps_heads:  # A head must be that of its own era.
        era = 0
    lane = lane_key(anchor.game, kind, author, entry_type.lane(anchor), era)
    keys = game_key(game), anchor_key(anchor), lane
    return Filing(keys, lane, entry_type.cell_ms * entry_type.keeps_heads), rate


def lane_filing(entry: Entry) -> tuple[Filing, Rate]:
    """The filing that the lane's entries have in common, and how many a cell of it keeps."""
    return _lane(entry.game, entry.anchor, entry.type, entry.author, entry.era)


def lane_of(entry: Entry) -> int:
    return lane_filing(entry)[0].lane


def tagged(filing: Filing, entry: Entry) -> Filing:
    """For a valid entry: its tag depends on its content."""
    tag = ENTRY_TYPES[entry.type].tag
    return Filing((*filing.keys, tag_key(entry.game, tag(entry))), *filing[1:]) if tag else filing


def filing_of(entry: Entry) -> Filing:
    return tagged(lane_filing(entry)[0], entry)


def out_of_repair(filing: Filing) -> Filing:
    """Without the keys of the game and the anchor, which are what peers compare."""
    return filing._replace(keys=filing.keys[2:])
