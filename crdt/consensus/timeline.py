"""Finds a game's state: follow the attested marks as far as they lead, then replay the votes."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, Protocol, TypeVar

from cachetools import FIFOCache

from crdt.consensus.forks import Forks
from crdt.consensus.marks import M
from crdt.entry import MAX_TIME

END_OF_TIME = MAX_TIME
MAX_WITNESSED = 256


class Votes(Protocol):
    def add(self, vote: Any) -> bool:
        """True if the vote changes its `turn`, and so those after it."""

    def forget_before(self, turn: int) -> None: ...


class Replay(Protocol[M]):
    """A game's play from one mark to the next."""

    mark: M
    child: M | None

    @property
    def trace(self) -> int:
        """A checksum of the votes that were replayed, or 0. Equal traces must give equal marks."""

    def rewind(self, turn: int) -> None: ...
    def advance(self, votes: Any, until: int) -> None: ...


V = TypeVar("V", bound=Votes)
L = TypeVar("L", bound=Replay[Any])


class Timeline(Generic[M, V, L]):
    """Holds only the votes that follow the settled mark, and asks `load` for older ones when needed."""

    def __init__(
        self,
        root: M,
        forks: Forks[M],
        votes: V,
        new_leg: Callable[[M], L],
        load: Callable[[int, int], Iterable[Any]],
        memory_turns: int,
    ) -> None:
        """A vote has no effect later than `memory_turns` after its own turn."""
        self._root, self._forks, self._new_leg, self._load = root, forks, new_leg, load
        self._memory_turns = memory_turns
        self._loaded_from = END_OF_TIME
        self._legs: dict[bytes, L] = {}
        self._witnessed: FIFOCache[tuple[bytes, int], bytes] = FIFOCache(MAX_WITNESSED)
        self.ballots = votes
        self.settled = root
        self.in_doubt = False
        """Whether the stances no longer lead as far as the settled mark, although no rival has won."""
        self.desyncs = 0
        """How often the same votes were seen to give two different marks."""

    def add(self, vote: Any) -> None:
        if vote.turn >= self._loaded_from and self.ballots.add(vote):
            self.rewind(vote.turn)

    def rewind(self, turn: int) -> None:
        for leg in self._legs.values():
            leg.rewind(turn)

    def first_needed_turn(self, mark: M) -> int:
        """Votes before this turn cannot affect what follows the mark."""
        return max(mark.next_turn - self._memory_turns, 0)

    def legs(self, turn: int, *, patient: bool = False) -> list[L]:
        """The replay from the settled mark to the end of a turn.

        While entries may be on their way, `patient` keeps their absence from unsettling play.
        """
        forks = self._forks
        mark = forks.settle(self._root)
        self.in_doubt = mark.depth < self.settled.depth and (
            bool(forks.gaps) or forks.descends(self.settled, mark)
        )
        if patient and self.in_doubt:
            mark = self.settled
        if mark.id != self.settled.id or not self._legs:
            self.settle(mark)
        legs = []
        while True:
            leg = self._legs.get(mark.id) or self._legs.setdefault(mark.id, self._new_leg(mark))
            legs.append(leg)
            if leg.child is None:
                leg.advance(self.ballots, turn)
                if leg.child:
                    self.witness(leg.child, leg.trace)
            if leg.child is None or leg.child.turn > turn:
                return legs
            mark = forks.follow(leg.child)

    def trace_of(self, mark: M) -> int:
        """The trace from which this node derived a mark, or 0 if it took the mark on trust."""
        leg = self._legs.get(mark.ancestors[0]) if mark.depth else None
        return leg.trace if leg and leg.child and leg.child.id == mark.id else 0

    def witness(self, mark: M, trace: int) -> None:
        if trace and mark.depth:
            self.desyncs += self._witnessed.setdefault((mark.ancestors[0], trace), mark.id) != mark.id

    def settle(self, mark: M) -> None:
        self.settled = mark
        self._legs = {key: leg for key, leg in self._legs.items() if leg.mark.depth >= mark.depth}
        needed = self.first_needed_turn(mark)
        if needed < self._loaded_from:
            for vote in self._load(needed, self._loaded_from):
                self.ballots.add(vote)
            self._legs.clear()
        else:
            self.ballots.forget_before(needed)
        self._loaded_from = needed
