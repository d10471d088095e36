"""Chooses the play that is going on now, by where the nodes stand. Finished matches do not depend on it.

A node stands on the mark of its newest attestation. At a mark, each child's camp is the nodes that stand on
or below it. The leading camp is the largest, then the one with more play, then that of the lowest id.

- It wins if it outnumbers the nodes that are still playing elsewhere. Nodes that have stopped on rival
  branches do not add up, and can hold nothing up.
- Where as many are playing elsewhere, the latest mark that both sides attested wins. Failing that the
  leading camp does, if it has stopped and its rival has a branch of its own, or if it is in a later match.
- Otherwise the walk stops, and the votes decide (see timeline.py).

The walk is made among the nodes of the last ten minutes, which finds the present match. It is then made
again with that match's earlier players, so that nobody undoes its settled play by coming back alone.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from heapq import nlargest
from typing import Generic, NamedTuple, Protocol, TypeVar

from crdt.consensus.ancestry import Ancestry
from crdt.consensus.marks import M, TreeMark
from crdt.consensus.recent import outdated

PRESENT_MS = 600_000
OLD_FORK_MS = 60_000
"""Branches that parted longer ago than this were played apart; no late vote made them."""
PLAYED_ON = 3
"""Marks beyond a fork. Fewer may be no more than a disputed match point."""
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
    def __init__(
        self, attestations: Attestations[M], recent_ms: int, turn_ms: int, match_of: Callable[[M], int]
    ) -> None:
        """A node counts as still playing for `recent_ms` after it last voted or attested."""
        self._recent_ms, self._turn_ms, self._match_of = recent_ms, turn_ms, match_of
        self._attestations = attestations
        self.ancestry = Ancestry(attestations.mark)
        self.descends, self.gaps = self.ancestry.descends, self.ancestry.gaps
        self.stances: Stances[M] = {}
        """Those of the most recent nodes only, so that past visitors cost nothing."""
        self._last_vote_ms: dict[bytes, int] = {}
        self._newest_ms = 0
        self._counted: Stances[M] = {}
        self._playing: set[bytes] = set()
        self._followed: dict[bytes, M] = {}

    def stand(self, author: bytes, stance: Stance[M]) -> None:
        self.stances[author] = stance
        times = {author: stance.time for author, stance in self.stances.items()}
        self._newest_ms = max(times.values())
        for gone in outdated(times):
            del self.stances[gone]
        since = self._newest_ms - self._recent_ms
        self._last_vote_ms = {author: time for author, time in self._last_vote_ms.items() if time > since}
        self.reconsider()

    def voted(self, author: bytes, time: int) -> None:
        before = self._last_vote_ms.get(author, -1)
        if time > before:
            self._last_vote_ms[author] = time
            # A steady voter already counts as playing, so its votes cost no walk.
            if before <= self._newest_ms - self._recent_ms < time:
                self._followed.clear()

    def reconsider(self) -> None:
        self._followed.clear()
        self.gaps.clear()

    def settle(self, root: M) -> M:
        """The deepest mark to which the stances alone lead."""
        if (at := self._followed.get(root.id)) is None:
            since = self._newest_ms - self._recent_ms
            self._playing = {
                author
                for author, stance in self.stances.items()
                if max(stance.time, stance.resumes_ms, self._last_vote_ms.get(author, 0)) > since
            }
            since = self._newest_ms - PRESENT_MS
            self._counted = {author: s for author, s in self.stances.items() if s.time >= since}
            at = self._walk(self._shortcut(root))
            if len(self._counted) < len(self.stances):
                at = self._with_earlier_players(root, at)
            self._followed[root.id] = at
        return at

    def follow(self, start: M) -> M:
        """The same from a mark that the votes have given. `settle` comes first."""
        if (at := self._followed.get(start.id)) is None:
            at = self._followed[start.id] = self._walk(start)
        return at

    def opening(self, root: M, mark: M) -> M:
        """The mark from which a mark's match is played."""
        match = self._match_of(mark)
        if match == self._match_of(root):
            return root
        return self.ancestry.earliest(mark, lambda above: self._match_of(above) == match)

    def _with_earlier_players(self, root: M, at: M) -> M:
        """Count the older nodes that stand in a mark's match, or that have played on from the mark."""
        match = self._match_of(at)
        earlier = {author: s for author, s in self.stances.items() if author not in self._counted}
        alike = {author: s for author, s in earlier.items() if self._match_of(s.mark) == match}
        top = self.opening(root, at) if alike else at
        if not (joining := self._below(top, alike) | self._below(at, earlier)):
            return at
        self._counted |= joining
        return self._walk(self._shortcut(top))

    def _walk(self, at: M) -> M:
        below = self._below(at, self._counted)
        while below and (deeper := self._step(at, below)):
            at, below = deeper, self._below(deeper, below)
        return at

    def _below(self, top: M, among: Stances[M]) -> Stances[M]:
        return {
            author: stance
            for author, stance in among.items()
            if stance.mark.depth > top.depth and self.descends(stance.mark, top)
        }

    def _shortcut(self, top: M) -> M:
        """A recent mark that wins at every fork from `top` down to it, which spares that walk."""
        counted = self._counted
        by_age = sorted(counted.values(), key=lambda stance: (stance.time, stance.mark.id))
        newest = {stance.mark.id: (index, stance.mark) for index, stance in enumerate(by_age)}
        for _, mark in nlargest(SHORTCUT_TRIES, newest.values()):
            backers = {author for author, s in counted.items() if self.descends(s.mark, mark)}
            if len(backers) > len(self._playing - backers) and self.descends(mark, top):
                others = [stance.mark for author, stance in counted.items() if author not in backers]
                if len(backers) > len(others) or len(backers) > sum(
                    not self.descends(mark, other) for other in others
                ):
                    return mark
        return top

    def _step(self, at: M, below: Stances[M]) -> M | None:
        children: dict[bytes, M] = {}
        camps: dict[bytes, Stances[M]] = defaultdict(dict)
        for author, stance in below.items():
            child = self.ancestry.ancestor(stance.mark, at.depth + 1)
            children[child.id] = child
            camps[child.id][author] = stance

        def tip(child_id: bytes) -> M:
            return max((stance.mark for stance in camps[child_id].values()), key=lambda m: (m.depth, m.id))

        size = max(map(len, camps.values()))
        largest = sorted((c for c in camps if len(camps[c]) == size), key=lambda c: (-tip(c).depth, c))
        leader, end = largest[0], tip(largest[0])
        opponents = self._playing - camps[leader].keys()
        moved_on = self._match_of(end) > self._match_of(at) and end.depth >= at.depth + PLAYED_ON
        if moved_on and children[leader].turn * self._turn_ms < self._newest_ms - OLD_FORK_MS:
            opponents -= below.keys()  # Or whole matches would be replayed to tell the branches apart.
        if len(opponents) > size:
            return None
        if len(opponents) == size or len(largest) > 1:
            contenders = self._playing.union(*(camps[c] for c in largest))
            agreed = [
                (mark.turn, mark.id, mark.depth, c)
                for c in largest
                if len(self._playing - camps[c].keys()) <= size
                for mark in self._attested_by_both(children[c], camps[c], contenders - camps[c].keys())
            ]
            if agreed:
                _, _, depth, child_id = max(agreed)
                return self._common(children[child_id], camps[child_id], depth)
            outplayed = len(largest) > 1 and self._playing.isdisjoint(camps[leader])
            if len(opponents) == size and not (outplayed or moved_on):
                return None
        return self._common(children[leader], camps[leader])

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
        marks, ancestor = [stance.mark for stance in backers.values()], self.ancestry.ancestor
        deepest = min(mark.depth for mark in marks)
        depths = range(child.depth + 1, min(deepest, limit or deepest) + 1)

        def split(depth: int) -> bool:
            return len({ancestor(mark, depth).id for mark in marks}) > 1

        shared = len(depths) if depths and not split(depths[-1]) else bisect_left(depths, True, key=split)
        return ancestor(marks[0], depths[shared - 1]) if shared else child
