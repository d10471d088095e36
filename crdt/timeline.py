"""The reducer: follow the attested marks as far as they lead, then replay the votes."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

from crdt.ballots import Ballots, Vote
from crdt.codec import digest, encode
from crdt.court import Court, step
from crdt.entry import MAX_TIME
from crdt.forks import Forks
from crdt.marks import Mark
from crdt.rules import Rules

END_OF_TIME = MAX_TIME
TRACE_MODULUS = 2**31 - 1
MAX_WITNESSED = 256


class Leg:
    """The replay from one mark to the next, with a snapshot of every turn that had votes."""

    def __init__(self, rules: Rules, mark: Mark) -> None:
        self._rules = rules
        self.mark = mark
        self.child: Mark | None = None
        self.turns: list[int] = []
        self.courts: list[Court] = []
        self._traces: list[int] = []
        self._cursor = mark.next_turn

    @property
    def trace(self) -> int:
        """A checksum of the pushes so far, never 0. Equal traces must give equal courts."""
        return self._traces[-1] if self._traces else 1

    def court_at(self, turn: int) -> Court:
        count = bisect_right(self.turns, turn)
        return self.courts[count - 1] if count else self.mark.court

    def moved_in(self, turn: int) -> bool:
        return bisect_left(self.turns, turn) != bisect_right(self.turns, turn)

    def rewind(self, turn: int) -> None:
        if turn < self._cursor:
            self._cursor = max(turn, self.mark.next_turn)
            self.child = None
            count = bisect_left(self.turns, turn)
            del self.turns[count:], self.courts[count:], self._traces[count:]

    def advance(self, ballots: Ballots, until: int) -> None:
        rules, mark, trace = self._rules, self.mark, self.trace
        court = self.courts[-1] if self.courts else mark.court
        while self.child is None and (turn := self._cursor) <= until:
            push = ballots.push(mark.rally_id, turn)
            if push is None:
                self._cursor = ballots.next_turn(turn) or END_OF_TIME + 1
                continue
            court, loser = step(rules, court, push)
            left, right, ball = push
            pushed = turn + 3 * left + 5 * right
            for seats, players in ball:
                pushed += 7 * seats + 11 * players
            trace = (trace * 1_000_003 + pushed) % TRACE_MODULUS + 1
            self._traces.append(trace)
            self.turns.append(turn)
            self.courts.append(court)
            self._cursor = turn + 1
            if loser is not None:
                self.child = mark.after_miss(rules, turn, loser)
            elif court.returns > mark.court.returns or len(self.turns) >= rules.mark_turns:
                self.child = mark.child(mark.rally, turn, court)


class Position(NamedTuple):
    legs: list[Leg]
    """Those that were replayed, oldest first. The first starts at the settled mark."""
    court: Court

    @property
    def mark(self) -> Mark:
        return self.legs[-1].mark

    @property
    def digest(self) -> bytes:
        return digest(encode([self.mark.rally_id, self.court]))


class Timeline:
    """Holds only the votes that follow the settled mark, and asks `load` for older ones when needed."""

    def __init__(
        self, rules: Rules, root: Mark, forks: Forks, load: Callable[[int, int], Iterable[Vote]]
    ) -> None:
        self._rules = rules
        self._root = root
        self._forks = forks
        self._load = load
        self._loaded_from = END_OF_TIME
        self._legs: dict[bytes, Leg] = {}
        self._witnessed: dict[tuple[bytes, int], bytes] = {}
        self.ballots = Ballots(rules)
        self.settled = root
        self.desyncs = 0
        """How often the same votes were seen to give two different marks."""

    def add(self, vote: Vote) -> None:
        if vote.turn >= self._loaded_from and self.ballots.add(vote):
            for leg in self._legs.values():
                leg.rewind(vote.turn)

    def first_needed_turn(self, mark: Mark) -> int:
        """Votes before this turn cannot affect what follows the mark."""
        return max(mark.next_turn - self._rules.max_hold - self._rules.recent_turns, 0)

    def position(self, turn: int = END_OF_TIME, *, fetching: bool = False) -> Position:
        """The game at the end of a turn; by default, with every hold run out.

        While missing marks are being fetched, `fetching` keeps their absence from unsettling play.
        """
        mark = self._forks.follow(self._root)
        if fetching and self._forks.gaps and mark.depth < self.settled.depth:
            mark = self.settled
        if mark.id != self.settled.id or not self._legs:
            self._settle(mark)
        legs = []
        while True:
            leg = self._legs.get(mark.id) or self._legs.setdefault(mark.id, Leg(self._rules, mark))
            legs.append(leg)
            if leg.child is None:
                leg.advance(self.ballots, turn)
                if leg.child:
                    self.witness(leg.child, leg.trace)
            if leg.child is None or leg.child.turn > turn:
                return Position(legs, leg.court_at(turn))
            mark = self._forks.follow(leg.child)

    def trace_of(self, mark: Mark) -> int:
        """The trace from which this node derived a mark, or 0 if it took the mark on trust."""
        leg = self._legs.get(mark.ancestors[0]) if mark.depth else None
        return leg.trace if leg and leg.child and leg.child.id == mark.id else 0

    def witness(self, mark: Mark, trace: int) -> None:
        if trace and mark.depth:
            self.desyncs += self._witnessed.setdefault((mark.ancestors[0], trace), mark.id) != mark.id
            if len(self._witnessed) > MAX_WITNESSED:
                del self._witnessed[next(iter(self._witnessed))]

    def _settle(self, mark: Mark) -> None:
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
