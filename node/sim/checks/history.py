"""Every mark that any machine has seen, as one tree. No node has this view; the checks rely on it."""

from collections.abc import Iterable, Iterator

from crdt.pong.marks import Mark


class History:
    def __init__(self) -> None:
        self._marks: dict[bytes, Mark] = {}

    def note(self, marks: Iterable[Mark]) -> None:
        self._marks.update((mark.id, mark) for mark in marks)

    def parent(self, mark: Mark) -> Mark | None:
        return self._marks.get(mark.ancestors[0]) if mark.depth else None

    def line(self, mark: Mark | None, above: int = 0) -> Iterator[Mark]:
        """A mark and its ancestors that are deeper than `above`, newest first."""
        while mark and mark.depth > above:
            yield mark
            mark = self.parent(mark)

    def only_in(self, mark: Mark, other: Mark) -> list[Mark]:
        """The marks of one history that another lacks, newest first."""
        found: list[Mark] = []
        theirs: Mark | None = other
        for ours in self.line(mark):
            while theirs and theirs.depth > ours.depth:
                theirs = self.parent(theirs)
            if theirs and theirs.id == ours.id:
                break
            found.append(ours)
        return found

    def leads_to(self, mark: Mark, other: Mark) -> bool:
        """Whether the other is this mark, or comes after it."""
        return not mark.depth or any(above.id == mark.id for above in self.line(other, mark.depth - 1))

    def is_event(self, mark: Mark) -> bool:
        """Whether a mark is a point or a return, and not one that only marks time."""
        parent = self.parent(mark)
        return mark.starts_rally() or mark.court.returns > (parent.court.returns if parent else 0)


def outcome(mark: Mark) -> tuple[int, int, int, int]:
    """What a player sees of a mark. A late vote often changes a mark and leaves this alone."""
    return mark.rally.match, mark.rally.score_left, mark.rally.score_right, mark.court.returns
