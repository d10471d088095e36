"""What a zome declares: entry types with their validation, and public functions."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crdt.codec import Invalid
from crdt.entry import Anchor, Entry
from crdt.pong.rules import Rules
from zomes.api.game import OpenGame
from zomes.api.host import Host

Lookup = Callable[[bytes], Entry | None]
HOUR_MS = 3_600_000


class Waiting(Exception):
    """An entry names another that this node does not hold yet."""

    def __init__(self, entry_id: bytes) -> None:
        self.entry_id = entry_id


class Rate(NamedTuple):
    """So many entries in each span. Spans are counted from 1970, so every node draws the same lines."""

    most: int
    span_ms: int
    what: str = ""
    """Completes "A node may sign 50 …"."""

    def span_of(self, time: int) -> tuple[int, int]:
        start = time - time % self.span_ms
        return start, start + self.span_ms


@dataclass(frozen=True, eq=False)
class EntryType:
    name: str
    read: Callable[[Entry, Rules, Lookup], Any]
    """Gives the entry's content, or raises Invalid or Waiting. It depends on nothing else."""
    describe: Callable[[Entry], dict[str, Any]]
    cell_ms: int = 1
    """An honest author signs at most one entry for a lane in each span of this length."""
    lane: Callable[[Anchor], str] = lambda anchor: ""
    tag: Callable[[Entry], bytes] | None = None
    keeps_heads: bool = False
    """Whether a newcomer needs the newest entry of each recent author's lanes, however old."""
    named: bool = False
    """Whether other entries name these, and so need them kept."""
    outlasts_author: bool = False
    """Whether these still count once their author is removed, because others build on them."""
    rate: Rate | None = None
    """For each lane. A node refuses to sign more, and of a peer's more keeps those with the lowest ids."""

    def to_json(self, entry: Entry) -> Any:
        """An EntryJson, with this type's own fields."""
        common = {
            "hash": entry.id.hex(),
            "type": entry.type,
            "agentHash": entry.author.hex(),
            "time": entry.time,
        }
        return common | self.describe(entry)

    def rank(self, entry: Entry) -> tuple[int, int, int]:
        """A lane is led by the lowest id in its newest cell, and an author's lanes by its latest era."""
        return max(entry.era, 1), entry.time // self.cell_ms, -int.from_bytes(entry.id)


class Call(NamedTuple):
    host: Host
    game: OpenGame
    entry_types: Mapping[str, EntryType]


@dataclass(frozen=True)
class Zome:
    entry_types: tuple[EntryType, ...] = ()
    functions: Mapping[str, Callable[..., Awaitable[Any]]] = field(default_factory=dict)
    """Each takes a Call and then its input, as zomes/api/signatures.py describes."""
    needs_game: bool = True
    writes: tuple[str, ...] = ()
    """The functions that commit entries. They wait in the action queue until the node may sign."""


def require_anchor(entry: Entry, anchor: Anchor) -> None:
    if entry.anchor != anchor:
        raise Invalid("bad anchor")


def own_earlier(entry: Entry, entry_id: bytes, entry_type: EntryType, lookup: Lookup) -> Entry:
    """Another entry that this one names, which must be by the same author in the same game."""
    named = lookup(entry_id)
    if named is None:
        raise Waiting(entry_id)
    if (
        named.type != entry_type.name
        or named.author != entry.author
        or named.anchor.game != entry.anchor.game
    ):
        raise Invalid(f"bad {entry_type.name}")
    return named
