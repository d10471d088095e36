"""Reduces votes to a court, one leg after another."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import partial

from msgspec import Struct

from crdt.codec import digest, encode
from crdt.consensus.forks import Forks
from crdt.consensus.timeline import END_OF_TIME, Timeline
from crdt.pong.court import MAX_SPEED_FACTOR, Court, step
from crdt.pong.cues import NEVER, Cue, Cues
from crdt.pong.marks import Mark
from crdt.pong.rules import Rules
from crdt.pong.tallies import Ballots, Vote

NO_CUES = Cues()
TRACE_MODULUS = 2**31 - 1
SHORTEST_LEG_MS = 150
"""On a board that the ball can cross sooner, marks would come faster than nodes attest them."""


def _fewest_turns(rules: Rules) -> int:
    """How long a leg lasts before a return ends it."""
    turns, top_speed = (
        rules.turns(SHORTEST_LEG_MS),
        rules.serve_speed * (MAX_SPEED_FACTOR if rules.live else 1),
    )
    return turns if top_speed * (turns - 1) > rules.width else 1


class Leg:
    """The replay from one mark to the next, with a snapshot of every turn that had votes."""

    def __init__(self, rules: Rules, mark: Mark, cues: Cues = NO_CUES) -> None:
        self._rules = rules
        self._cues = cues
        self.mark = mark
        self.child: Mark | None = None
        self.turns: list[int] = []
        self.courts: list[Court] = []
        self._traces: list[int] = []
        self._cursor = self._first_turn = mark.next_turn
        self._runs_until = 0  # Before this turn, no cue stops play from the cursor on.
        self._waits, self._is_result = mark.waits(rules), mark.is_result(rules)
        self._opener: Cue | None = None
        self._cues_read = -1
        self._cued = False
        self._fewest_turns = _fewest_turns(rules)

    @property
    def trace(self) -> int:
        """A checksum of the pushes so far, or 0 if a cue ended the leg. Equal traces give equal courts."""
        if self._cued:
            return 0
        return self._traces[-1] if self._traces else 1

    def court_at(self, turn: int) -> Court:
        count = bisect_right(self.turns, turn)
        return self.courts[count - 1] if count else self.mark.court

    def clock_at(self, turn: int) -> int:
        return self.mark.clock_after(self._rules, bisect_right(self.turns, turn))

    def moved_in(self, turn: int) -> bool:
        return bisect_left(self.turns, turn) != bisect_right(self.turns, turn)

    def rewind(self, turn: int) -> None:
        if turn < self._cursor:
            self._runs_until = 0
            self._cursor = turn if turn > self._first_turn else self._first_turn
            self.child, self._cued = None, False
            count = bisect_left(self.turns, turn)
            del self.turns[count:], self.courts[count:], self._traces[count:]

    def advance(self, ballots: Ballots, until: int) -> None:
        rules, mark, trace = self._rules, self.mark, self.trace
        court = self.courts[-1] if self.courts else mark.court
        if self._cues_read != self._cues.revision:
            self._opener, self._runs_until = self._cues.opener(mark.turn, waiting=self._waits), 0
            self._cues_read = self._cues.revision
        opener = self._opener
        last = min(until, opener.turn - 1) if opener else until
        while self.child is None and (turn := self._cursor) <= last:
            if turn >= self._runs_until:
                self._cursor, self._runs_until = (
                    (NEVER, NEVER) if self._is_result else self._cues.running(turn)
                )
                continue
            push = ballots.push(mark.rally_id, turn)
            if push is None:
                self._cursor = ballots.next_turn(turn) or NEVER
                continue
            court, loser = step(rules, court, push)
            pushed = turn + 3 * push.left + 5 * push.right
            for seats, players in push.ball:
                pushed += 7 * seats + 11 * players
            trace = (trace * 1_000_003 + pushed) % TRACE_MODULUS + 1
            self._traces.append(trace)
            self.turns.append(turn)
            self.courts.append(court)
            self._cursor = turn + 1
            if loser is not None:
                self.child = mark.after_miss(rules, turn, loser, self.clock_at(turn))
            elif len(self.turns) >= (
                self._fewest_turns if court.returns > mark.court.returns else rules.mark_turns
            ):
                self.child = mark.child(mark.rally, turn, court, self.clock_at(turn))
        if self.child is None and opener and opener.turn <= until:
            self.child, self._cued = mark.after_cue(rules, opener), True
            self._cursor = max(self._cursor, opener.turn + 1)


class Position(Struct, frozen=True):
    legs: list[Leg]
    """Those that were replayed, oldest first. The first starts at the settled mark."""
    mark: Mark
    """That of the last leg."""
    court: Court

    @property
    def digest(self) -> bytes:
        return digest(encode([self.mark.rally_id, self.court]))


class Reducer(Timeline[Mark, Ballots, Leg]):
    def __init__(
        self,
        rules: Rules,
        root: Mark,
        forks: Forks[Mark],
        load: Callable[[int, int], Iterable[Vote]],
        cues: Cues = NO_CUES,
    ) -> None:
        memory_turns = rules.max_hold + rules.recent_turns
        super().__init__(root, forks, Ballots(rules), partial(Leg, rules, cues=cues), load, memory_turns)

    def position(self, turn: int = END_OF_TIME, *, patient: bool = False) -> Position:
        """The game at the end of a turn; by default, with every hold run out."""
        legs = self.legs(turn, patient=patient)
        return Position(legs, legs[-1].mark, legs[-1].court_at(turn))
