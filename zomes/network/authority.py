"""What a set of stewards' records comes to. It is the same on every node that holds them, in any order.

Changes name their parents, so they form a graph, and no date plays a part. Every removal holds. A change that
has no child is a head, and the keys that any head lists stay in. A head's password admits newcomers only if
the head comes after every removal: otherwise a removed key may have been told it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from crdt.codec import digest
from zomes.network.records import Change, Naming, Record

DIGEST_BYTES = 8


@dataclass(frozen=True)
class Authority:
    founder: bytes | None
    records: dict[bytes, Record]
    """Those worth keeping, each after all that it depends on."""
    stewards: frozenset[bytes]
    removed: frozenset[bytes]
    heads: tuple[Change, ...]
    """The lowest id first."""
    open_heads: tuple[Change, ...]
    """Those whose passwords admit newcomers. Invites carry the first's."""
    digest: bytes

    @property
    def changes(self) -> list[Change]:
        return [record for record in self.records.values() if isinstance(record, Change)]

    def lists(self, agent: bytes) -> bool:
        """Whether a key is in, whatever password it knows."""
        listed = agent in self.stewards or any(agent in head.kept for head in self.heads)
        return listed and agent not in self.removed

    def listed(self) -> frozenset[bytes]:
        return self.stewards.union(*(head.kept for head in self.heads)) - self.removed


def authority_of(founder: bytes | None, records: Iterable[Record]) -> Authority:
    held = sorted(records, key=lambda record: record.id)
    namings = {r.id: r for r in held if isinstance(r, Naming) and r.author == founder}
    named = frozenset(filter(None, [founder, *(naming.steward for naming in namings.values())]))
    changes = _parents_first([r for r in held if isinstance(r, Change) and r.author in named])
    standing = _standing(changes, founder, named - {founder})

    def removed_by(ids: Iterable[bytes]) -> frozenset[bytes]:
        """Only the founder removes a steward, and nobody the founder."""
        theirs = (standing[id] for id in ids if id in standing)
        return frozenset[bytes]().union(
            *(c.removed - ({founder} if c.author == founder else named) for c in theirs)
        )

    removed, replaced = removed_by(standing), _ancestors(changes, standing.values())
    heads = tuple(standing[id] for id in sorted(standing.keys() - replaced))
    open_heads = tuple(h for h in heads if removed_by({h.id, *_ancestors(changes, [h])}) == removed)
    kept: dict[bytes, Record] = {**namings}
    kept |= {id: change for id, change in changes.items() if id in standing or id in replaced}
    summary = digest(b"".join([founder or b"", *sorted(kept)]))[:DIGEST_BYTES]
    return Authority(founder, kept, named - removed, removed, heads, open_heads, summary)


def _parents_first(changes: list[Change]) -> dict[bytes, Change]:
    """Leaves out any with a parent missing: across a gap, a replaced change would pass for a head."""
    ordered: dict[bytes, Change] = {}
    while ready := {c.id: c for c in changes if c.id not in ordered and c.parents <= ordered.keys()}:
        ordered |= ready
    return ordered


def _standing(
    changes: dict[bytes, Change], founder: bytes | None, others: frozenset[bytes]
) -> dict[bytes, Change]:
    """Of a removed steward's changes, only those stand that the founder had seen, and did not undo."""
    standing = changes
    for removal in changes.values():
        if removal.author == founder and (dismissed := removal.removed & others):
            seen = set() if removal.undoes else _ancestors(changes, [removal])
            standing = {id: c for id, c in standing.items() if c.author not in dismissed or id in seen}
    return standing


def _ancestors(changes: dict[bytes, Change], of: Iterable[Change]) -> set[bytes]:
    found: set[bytes] = set()
    due = [parent for change in of for parent in change.parents]
    while due:
        if (id := due.pop()) not in found:
            found.add(id)
            due += changes[id].parents
    return found
