"""Marks form a tree, in which a fork is a disagreement. A game's own kind of mark adds its whole state.

Each names its parent and a few far ancestors, so that ancestry is settled in a logarithmic number of steps
by a node that holds almost none of the history.
"""

from dataclasses import dataclass, field
from typing import TypeVar

SKIP_BASE = 8
MAX_MARK_DEPTH = SKIP_BASE**12


@dataclass(slots=True)
class TreeMark:
    depth: int
    ancestors: tuple[bytes, ...]
    """Item i is the nearest ancestor whose depth is a multiple of SKIP_BASE**i."""
    turn: int
    """The last turn that its state includes."""
    id: bytes = field(init=False)

    @property
    def next_turn(self) -> int:
        return self.turn + 1

    def ancestor_depths(self) -> list[int]:
        return [(self.depth - 1) // SKIP_BASE**i * SKIP_BASE**i for i in range(len(self.ancestors))]

    def towards_depth(self, depth: int) -> tuple[bytes, int]:
        """The id and depth of the farthest named ancestor that is not above `depth`."""
        for level in range(len(self.ancestors) - 1, 0, -1):
            stride = SKIP_BASE**level
            if (reached := (self.depth - 1) // stride * stride) >= depth:
                return self.ancestors[level], reached
        return self.ancestors[0], self.depth - 1

    def lineage_of_child(self) -> tuple[bytes, ...]:
        return tuple(
            self.ancestors[level] if self.depth % SKIP_BASE**level else self.id
            for level in range(levels(self.depth + 1))
        )


M = TypeVar("M", bound=TreeMark)


def levels(depth: int) -> int:
    """How many ancestors a mark names."""
    count = min(depth, 1)
    while SKIP_BASE**count < depth:
        count += 1
    return count
