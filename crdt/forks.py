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
from typing import NamedTuple, Protocol

from crdt.marks import Mark
from crdt.rules import RECENT_MS

SHORTCUT_TRIES = 4


class Attestations(Protocol):
    """Every attestation in effect, looked up on demand so that history can stay on disk."""

    def mark(self, mark_id: bytes) -> Mark | None: ...

    def attesters(self, mark_id: bytes) -> set[bytes]: ...

    def attested_by(self, author: bytes, since_turn: int) -> Iterable[Mark]:
        """At least the marks from that turn on that the author has attested."""


class Standing(NamedTuple):
    time: int
    mark: Mark
    serve_ms: int = 0
    """When the mark's rally starts. A node that is waiting for the serve is still playing."""


Standings = dict[bytes, Standing]


class Forks:
    def __init__(self, attestations: Attestations) -> None:
        self._attestations = attestations
        self.standings: Standings = {}
        self.gaps: set[bytes] = set()
        """Marks that the walk needed and did not find."""
        self._last_vote_ms: dict[bytes, int] = {}
        self._newest_ms = 0
        self._followed: dict[bytes, Mark] = {}
        self._ancestors: dict[tuple[bytes, int], Mark] = {}

    def stand(self, author: bytes, standing: Standing) -> None:
        self.standings[author] = standing
        self._newest_ms = max(self._newest_ms, standing.time)
        self.reconsider()

    def voted(self, author: bytes, time: int) -> None:
        before = self._last_vote_ms.get(author, -1)
        if time > before:
            self._last_vote_ms[author] = time
            # A steady voter already counts as playing for every child, so its votes cost no walk.
            if before <= self._newest_ms - RECENT_MS:
                self._followed.clear()

    def reconsider(self) -> None:
        self._followed.clear()
        self._ancestors.clear()
        self.gaps.clear()

    def follow(self, start: Mark) -> Mark:
        """The deepest mark to which the standings alone lead from `start`."""
        if (at := self._followed.get(start.id)) is None:
            at = start if start.depth else self._shortcut(start)
            below = self._below(at, self.standings)
            while below and (deeper := self._step(at, below)):
                at, below = deeper, self._below(deeper, below)
            self._followed[start.id] = at
        return at

    def ancestor(self, mark: Mark, depth: int) -> Mark:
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

    def descends(self, mark: Mark, top: Mark) -> bool:
        """Whether `mark` is `top` or below it."""
        return top.depth == 0 or (mark.depth >= top.depth and self.ancestor(mark, top.depth).id == top.id)

    def _below(self, top: Mark, among: Standings) -> Standings:
        return {
            author: standing
            for author, standing in among.items()
            if standing.mark.depth > top.depth and self.descends(standing.mark, top)
        }

    def _still_playing(self, backers: Standings) -> set[bytes]:
        since = max(standing.time for standing in backers.values()) - RECENT_MS
        return {
            author
            for author, standing in self.standings.items()
            if author not in backers
            and max(standing.time, standing.serve_ms, self._last_vote_ms.get(author, 0)) > since
        }

    def _shortcut(self, root: Mark) -> Mark:
        """A recent mark that wins at every fork above it, which spares the walk from the root."""
        everyone = self.standings
        by_age = sorted(everyone.values(), key=lambda standing: (standing.time, standing.mark.id))
        newest = {standing.mark.id: (index, standing.mark) for index, standing in enumerate(by_age)}
        for _, mark in nlargest(SHORTCUT_TRIES, newest.values()):
            backers = {author: s for author, s in everyone.items() if self.descends(s.mark, mark)}
            if 2 * len(backers) > len(everyone):
                return mark
            astray = {a for a, s in everyone.items() if a not in backers and not self.descends(mark, s.mark)}
            if len(backers) > len(astray | self._still_playing(backers)):
                return mark
        return root

    def _step(self, at: Mark, below: Standings) -> Mark | None:
        children: dict[bytes, Mark] = {}
        camps: dict[bytes, Standings] = defaultdict(dict)
        for author, standing in below.items():
            child = self.ancestor(standing.mark, at.depth + 1)
            children[child.id] = child
            camps[child.id][author] = standing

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

    def _attested_by_both(self, child: Mark, backers: Standings, opponents: set[bytes]) -> list[Mark]:
        attestations = self._attestations
        marks = {m.id: m for author in opponents for m in attestations.attested_by(author, child.turn)}
        return [
            mark
            for mark in marks.values()
            if self.descends(mark, child) and not attestations.attesters(mark.id).isdisjoint(backers)
        ]

    def _common(self, child: Mark, backers: Standings, limit: int | None = None) -> Mark:
        """The deepest mark, down to a limit, that all of a child's backers stand on or below."""
        marks = [standing.mark for standing in backers.values()]
        deepest = min(mark.depth for mark in marks)
        depths = range(child.depth + 1, min(deepest, limit or deepest) + 1)

        def split(depth: int) -> bool:
            return len({self.ancestor(mark, depth).id for mark in marks}) > 1

        shared = len(depths) if depths and not split(depths[-1]) else bisect_left(depths, True, key=split)
        return self.ancestor(marks[0], depths[shared - 1]) if shared else child
