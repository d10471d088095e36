"""Which votes are in force in a turn, and how far they push."""

from bisect import bisect_left, bisect_right, insort
from typing import NamedTuple

from msgspec import Struct

from crdt.entry import MAX_TIME
from crdt.pong.court import LEFT, RIGHT, Push, share
from crdt.pong.rules import Rules

UP, STAY, DOWN, ABSTAIN = -1, 0, 1, -2
MOVES = (UP, STAY, DOWN, ABSTAIN)
WHOLE_STEP = ((1, 1),)
NO_TURN = MAX_TIME + 1
Track = tuple[int, bytes, int]
"""A team, an author and a match."""


class Tally(NamedTuple):
    """Seats for each move, in the order of MOVES."""

    up: int = 0
    stay: int = 0
    down: int = 0
    abstain: int = 0

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(self, other, strict=True)))

    @property
    def move(self) -> int:
        """The way the seats lean."""
        if self.up != self.down:
            return DOWN if self.down > self.up else UP
        return STAY if self.stay or self.up else ABSTAIN


SINGLE = {move: Tally(*(int(move == other) for other in MOVES)) for move in MOVES}


class Vote(Struct, gc=False):
    id: bytes
    author: bytes
    team: int
    rally: bytes
    turn: int
    hold: int
    tally: Tally
    players: tuple[int, int]
    """Each team's size, as the voter saw it."""
    match: int = 0
    seats: int = 0
    lean: int = 0
    """The seats that press down, less those that press up. Both follow from the tally."""

    def __post_init__(self) -> None:
        self.seats, self.lean = sum(self.tally), self.tally.down - self.tally.up


class Ballots:
    """The votes that count: for each author, team and turn, the one with the lowest id."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._tracks: dict[Track, tuple[list[int], list[Vote]]] = {}
        self._beginning: dict[int, dict[Track, Vote]] = {}
        self._beginnings: list[int] = []
        # Turns are mostly read in order, so one turn's votes are kept and moved on to the next.
        self._turn = NO_TURN
        self._latest: dict[Track, Vote] = {}
        self._pushed: tuple[bytes, Push | None] | None = None
        self._next_expiry = self._last_end = 0

    def add(self, vote: Vote) -> bool:
        """True if the vote counts, and so changes its turn and those after it."""
        track, turn = (vote.team, vote.author, vote.match), vote.turn
        turns, votes = self._tracks.get(track) or self._tracks.setdefault(track, ([], []))
        index = bisect_left(turns, turn)
        if index == len(turns) or turns[index] != turn:
            turns.insert(index, turn)
            votes.insert(index, vote)
        elif vote.id < votes[index].id:
            votes[index] = vote
        else:
            return False
        if turn in self._beginning:
            self._beginning[turn][track] = vote
        else:
            self._beginning[turn] = {track: vote}
            insort(self._beginnings, turn)
        if turn <= self._turn:
            self._turn = NO_TURN
        return True

    def forget_before(self, turn: int) -> None:
        self._turn = NO_TURN
        for key, (turns, votes) in list(self._tracks.items()):
            count = bisect_left(turns, turn)
            del turns[:count], votes[:count]
            if not turns:
                del self._tracks[key]
        count = bisect_left(self._beginnings, turn)
        for old in self._beginnings[:count]:
            del self._beginning[old]
        del self._beginnings[:count]

    def next_turn(self, after: int) -> int | None:
        """The first later turn in which a vote begins."""
        index = bisect_right(self._beginnings, after)
        return self._beginnings[index] if index < len(self._beginnings) else None

    def in_force(self, rally: bytes, turn: int) -> tuple[list[Vote], list[int]]:
        """The votes that count in a turn, and each team's seats that voted recently."""
        self._go_to(turn)
        counted, recent, memory = [], [0, 0], self._rules.recent_turns
        expiry, last_end = MAX_TIME, turn
        for vote in self._latest.values():
            if (end := vote.turn + vote.hold) + memory > turn and vote.rally == rally:
                recent[vote.team] += vote.seats
                if end > last_end:
                    last_end = end
                if end > turn:
                    counted.append(vote)
                else:
                    end += memory
                if end < expiry:
                    expiry = end
        self._pushed, self._next_expiry, self._last_end = None, expiry, last_end
        return counted, recent

    def tallies(self, rally: bytes, turn: int) -> tuple[Tally, Tally]:
        """Each team's seats for each move, among the votes that count in a turn."""
        counted, _ = self.in_force(rally, turn)
        left, right = (
            Tally(*map(sum, zip(*(vote.tally for vote in counted if vote.team == team), strict=True)))
            for team in (LEFT, RIGHT)
        )
        return left, right

    def push(self, rally: bytes, turn: int) -> Push | None:
        """What the turn's votes add up to, or None if there are none."""
        self._go_to(turn)
        if self._pushed and self._pushed[0] == rally:
            if turn >= self._last_end:
                return None
            if turn < self._next_expiry:
                return self._pushed[1]
        self._pushed = rally, self._add_up(*self.in_force(rally, turn))
        return self._pushed[1]

    def _go_to(self, turn: int) -> None:
        if turn == self._turn:
            return
        if turn == self._turn + 1 or (turn > self._turn and turn == self.next_turn(self._turn)):
            if begun := self._beginning.get(turn):
                self._latest |= begun
                self._pushed = None
        else:
            self._latest = {
                track: votes[bisect_right(turns, turn) - 1]
                for track, (turns, votes) in self._tracks.items()
                if turns[0] <= turn
            }
            self._pushed = None
        self._turn = turn

    def _add_up(self, counted: list[Vote], recent: list[int]) -> Push | None:
        if not counted:
            return None
        rules = self._rules
        paddles = [0, 0]
        for vote in counted:
            if lean := vote.lean:
                # Never fewer players than were seen voting, so that a false count buys no weight.
                paddles[vote.team] += share(
                    rules.v_paddle, lean, max(vote.players[vote.team], recent[vote.team])
                )
        if rules.live:
            return Push(paddles[LEFT], paddles[RIGHT], WHOLE_STEP)
        ball = sorted((vote.seats, sum(map(max, vote.players, recent))) for vote in counted)
        return Push(paddles[LEFT], paddles[RIGHT], tuple(ball))
