"""Chooses among marks by where the nodes stand.

A node stands on the mark of its newest attestation. At a mark, a child's backers are the nodes that
stand on or below it. Its opponents are the others that stand on or below a sibling, or were still
playing, anywhere in the game, when its newest backer attested. The walk takes

1. the child with more backers than opponents; or, where they are as many,
2. the child holding the latest mark that a backer and an opponent both attested; or
3. a child with no opponent still playing.

Otherwise it stops, and the votes decide (see timeline.py). The verdict cannot change along a stretch on
which all backers agree, so such stretches are crossed in one step.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest
from typing import Generic, NamedTuple, Protocol, TypeVar

from crdt.consensus.marks import M, TreeMark

SHORTCUT_TRIES = 4

C = TypeVar("C", bound=TreeMark, covariant=True)


class Attestations(Protocol[C]):
    """Every attestation in effect, looked up on demand so that history can stay on disk."""

    def mark(self, mark_id: bytes) -> C | None: ...

    def attesters(self, mark_id: bytes) -> set[bytes]: ...

    def attested_by(self, author: bytes, since_turn: int) -> Iterable[C]:
        """At least the marks from that turn on that the author has attested."""


class Stance(NamedTuple, Generic[M]):
    time: int
    mark: M
    resumes_ms: int = 0
    """When play goes on from the mark. A node that is waiting for that is still playing."""


Stances = dict[bytes, Stance[M]]


class Forks(Generic[M]):
    def __init__(self, attestations: Attestations[M], recent_ms: int) -> None:
        """A node counts as still playing for `recent_ms` after it last voted or attested."""
        self._recent_ms = recent_ms
        self._attestations = attestations
        self.stances: Stances[M] = {}
        self.gaps: set[bytes] = set()
        """Marks that the walk needed and did not find."""
        self._last_vote_ms: dict[bytes, int] = {}
        self._newest_ms = 0
        self._followed: dict[bytes, M] = {}
        self._ancestors: dict[tuple[bytes, int], M] = {}

    def stand(self, author: bytes, stance: Stance[M]) -> None:
        self.stances[author] = stance
        self._newest_ms = max(self._newest_ms, stance.time)
        self.reconsider()

    def voted(self, author: bytes, time: int) -> None:
        before = self._last_vote_ms.get(author, -1)
        if time > before:
            self._last_vote_ms[author] = time
            # A steady voter already counts as playing for every child, so its votes cost no walk.
            if before <= self._newest_ms - self._recent_ms:
                self._followed.clear()

    def reconsider(self) -> None:
        self._followed.clear()
        self._ancestors.clear()
        self.gaps.clear()

    def follow(self, start: M) -> M:
        """The deepest mark to which the stances alone lead from `start`."""
        if (at := self._followed.get(start.id)) is None:
            at = start if start.depth else self._shortcut(start)
            below = self._below(at, self.stances)
            while below and (deeper := self._step(at, below)):
                at, below = deeper, self._below(deeper, below)
            self._followed[start.id] = at
        return at

    def ancestor(self, mark: M, depth: int) -> M:
        """The ancestor at a depth of one or more, or the nearest to it that is held."""
        key = mark.id, depth
        if (found := self._ancestors.get(key)) is None:
            found = mark
            while found.depth > depth:
                mark_id, expected_depth = found.towards_depth(depth)
                above = self._attestations.mark(mark_id)
                if above is None:
                    self.gaps.add(mark_id)
                if above is None or above.depth != expected_depth:
                    break
                found = above
            self._ancestors[key] = found
        return found

    def descends(self, mark: M, top: M) -> bool:
        """Whether `mark` is `top` or below it."""
        return top.depth == 0 or (mark.depth >= top.depth and self.ancestor(mark, top.depth).id == top.id)

    def _below(self, top: M, among: Stances[M]) -> Stances[M]:
        return {
            author: stance
            for author, stance in among.items()
            if stance.mark.depth > top.depth and self.descends(stance.mark, top)
        }

    def _still_playing(self, backers: Stances[M]) -> set[bytes]:
        since = max(stance.time for stance in backers.values()) - self._recent_ms
        return {
            author
            for author, stance in self.stances.items()
            if author not in backers
            and max(stance.time, stance.resumes_ms, self._last_vote_ms.get(author, 0)) > since
        }

    def _shortcut(self, root: M) -> M:
        """A recent mark that wins at every fork above it, which spares the walk from the root."""
        everyone = self.stances
        by_age = sorted(everyone.values(), key=lambda stance: (stance.time, stance.mark.id))
        newest = {stance.mark.id: (index, stance.mark) for index, stance in enumerate(by_age)}
        for _, mark in nlargest(SHORTCUT_TRIES, newest.values()):
            backers = {author: s for author, s in everyone.items() if self.descends(s.mark, mark)}
            if 2 * len(backers) > len(everyone):
                return mark
            astray = {a for a, s in everyone.items() if a not in backers and not self.descends(mark, s.mark)}
            if len(backers) > len(astray | self._still_playing(backers)):
                return mark
        return root

    def _step(self, at: M, below: Stances[M]) -> M | None:
        children: dict[bytes, M] = {}
        camps: dict[bytes, Stances[M]] = defaultdict(dict)
        for author, stance in below.items():
            child = self.ancestor(stance.mark, at.depth + 1)
            children[child.id] = child
            camps[child.id][author] = stance

        agreed: list[tuple[int, bytes, int, bytes]] = []
        unopposed: list[bytes] = []
        for child_id, backers in camps.items():
            playing = self._still_playing(backers)
            opponents = playing | (below.keys() - backers.keys())
            if len(backers) > len(opponents):
                return self._common(children[child_id], backers)
            if len(backers) == len(opponents):
                both = self._attested_by_both(children[child_id], backers, opponents)
                agreed += [(mark.turn, mark.id, mark.depth, child_id) for mark in both]
                if not playing:
                    unopposed.append(child_id)
        if agreed:
            _, _, depth, child_id = max(agreed)
            return self._common(children[child_id], camps[child_id], depth)
        if unopposed:
            return self._common(children[min(unopposed)], camps[min(unopposed)])
        return None

    def _attested_by_both(self, child: M, backers: Stances[M], opponents: set[bytes]) -> list[M]:
        attestations = self._attestations
        marks = {m.id: m for author in opponents for m in attestations.attested_by(author, child.turn)}
        return [
            mark
            for mark in marks.values()
            if self.descends(mark, child) and not attestations.attesters(mark.id).isdisjoint(backers)
        ]

    def _common(self, child: M, backers: Stances[M], limit: int | None = None) -> M:
        """The deepest mark, down to a limit, that all of a child's backers stand on or below."""
        marks = [stance.mark for stance in backers.values()]
        deepest = min(mark.depth for mark in marks)
        depths = range(child.depth + 1, min(deepest, limit or deepest) + 1)

        def split(depth: int) -> bool:
            return len({self.ancestor(mark, depth).id for mark in marks}) > 1

        shared = len(depths) if depths and not split(depths[-1]) else bisect_left(depths, True, key=split)
        return self.ancestor(marks[0], depths[shared - 1]) if shared else child
