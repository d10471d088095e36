"""A game file that answers what a game's state would ask a node's store, as of the export."""

from array import array
from bisect import bisect_left
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from cachetools import FIFOCache

from crdt.entry import MAX_TIME, Entry, parse
from node.archive.file import Reader
from node.archive.index import Index
from node.runner.game_state import GameState
from zomes.api.keys import game_key
from zomes.registry import validate

CACHED_BLOCKS = 96
CACHED_RECORDS = 2048
_TIME = attrgetter("time")


@dataclass
class Layout:
    """Where things are, in a form that other processes can be handed."""

    file: Path
    index: Path
    horizon: int
    """Entries from this time on were not yet in effect at the export."""
    record_offsets: "array[int]" = field(default_factory=lambda: array("q"))
    vote_offsets: "array[int]" = field(default_factory=lambda: array("q"))
    vote_times: "array[int]" = field(default_factory=lambda: array("q"))
    """That of each block's first vote."""


class Recording:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._source = layout.file.open("rb")
        self.reader = Reader(self._source)
        self.now = self.reader.header.moment
        self.removed = frozenset(self.reader.header.removed)
        self.index = Index(layout.index)
        self.founding = parse(self.reader.header.founding)
        validate(self.founding, lambda _: None)
        self._named: FIFOCache[bytes, Entry] = FIFOCache(CACHED_RECORDS)
        self.blocks: FIFOCache[int, list[Entry]] = FIFOCache(CACHED_BLOCKS)
        self.game = GameState(self, self.founding)

    def is_steward(self, agent: bytes) -> bool:
        return agent in self.reader.header.stewards

    def close(self) -> None:
        self._source.close()
        self.index.close()

    def load(self, raw: bytes) -> Entry:
        entry = parse(raw)
        validate(entry, self.get)
        return entry

    def apply(self, raw: bytes) -> None:
        """Let an entry count in the game's state, as it did on the exporter's node."""
        if (entry := self.load(raw)).author not in self.removed:
            self.game.add(entry)

    def get(self, entry_id: bytes) -> Entry | None:
        if entry_id == self.founding.id:
            return self.founding
        if (entry := self._named.get(entry_id)) is None and (raw := self.index.raw(entry_id)):
            entry = self._named[entry_id] = self.load(raw)
        return entry

    def query(self, key: int, since: int = 0, until: int = MAX_TIME, newest: int = -1) -> list[Entry]:
        found = self.held(key, since, min(until, self.layout.horizon), newest)
        return [entry for entry in found if entry.author not in self.removed] if self.removed else found

    def held(self, key: int, since: int = 0, until: int = MAX_TIME, newest: int = -1) -> list[Entry]:
        """The game's own key gives only its votes, which is all that the reducer takes from there."""
        if key != game_key(self.founding.id):
            return [self.load(raw) for raw in self.index.under(key, since, until, newest)]
        times, found = self.layout.vote_times, []
        for number in range(max(bisect_left(times, since) - 1, 0), bisect_left(times, until)):
            votes = self.blocks[number] = self.blocks.get(number) or self._votes_in(number)
            found += votes[bisect_left(votes, since, key=_TIME) : bisect_left(votes, until, key=_TIME)]
        return found

    def _votes_in(self, block: int) -> list[Entry]:
        return [self.load(raw) for raw in self.reader.entries_at(self.layout.vote_offsets[block])]
