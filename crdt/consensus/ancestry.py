"""How marks relate, worked out from the few that a node holds."""

from collections.abc import Callable
from typing import Generic

from cachetools import FIFOCache

from crdt.consensus.marks import M

MAX_REMEMBERED = 4096


class Ancestry(Generic[M]):
    def __init__(self, mark: Callable[[bytes], M | None]) -> None:
        self._mark = mark
        self._found: FIFOCache[tuple[bytes, int], M] = FIFOCache(MAX_REMEMBERED)
        self.gaps: set[bytes] = set()
        """Marks that were needed and not found."""

    def ancestor(self, mark: M, depth: int) -> M:
        """The ancestor at a depth of one or more, or the nearest to it that is held."""
        if mark.depth <= depth:
            return mark
        key = mark.id, depth
        if (found := self._found.get(key)) is None:
            above = self._named(*mark.towards_depth(depth))
            found = self.ancestor(above, depth) if above else mark
            if found.depth == depth:
                self._found[key] = found
        return found

    def descends(self, mark: M, top: M) -> bool:
        """Whether `mark` is `top` or below it."""
        return top.depth == 0 or (mark.depth >= top.depth and self.ancestor(mark, top.depth).id == top.id)

    def earliest(self, mark: M, wanted: Callable[[M], bool]) -> M:
        """Go back, in long strides, for as long as marks are wanted, but not to the root."""
        while True:
            named = (self._named(*mark.towards_depth(d)) for d in reversed(mark.ancestor_depths()) if d)
            if (above := next((found for found in named if found and wanted(found)), None)) is None:
                return mark
            mark = above

    def _named(self, mark_id: bytes, depth: int) -> M | None:
        if (found := self._mark(mark_id)) is None:
            self.gaps.add(mark_id)
        return found if found and found.depth == depth else None
