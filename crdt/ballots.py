"""Which votes are in force in a turn, and how far they push."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from crdt.court import LEFT, RIGHT, Push, share
from crdt.rules import Rules

UP, STAY, DOWN, ABSTAIN = -1, 0, 1, -2
MOVES = (UP, STAY, DOWN, ABSTAIN)
WHOLE_STEP = ((1, 1),)


class Tally(NamedTuple):
    """Seats for each move, in the order of MOVES."""

    up: int = 0
    stay: int = 0
    down: int = 0
    abstain: int = 0

    @property
    def move(self) -> int:
        """The way the seats lean."""
        if self.up != self.down:
            return DOWN if self.down > self.up else UP
        return STAY if self.stay or self.up else ABSTAIN


SINGLE = {move: Tally(*(int(move == other) for other in MOVES)) for move in MOVES}


class Vote(NamedTuple):
    id: bytes
    author: bytes
    team: int
    rally: bytes
    turn: int
    hold: int
    tally: Tally
    players: tuple[int, int]
    """Each team's size, as the voter saw it."""


class Ballots:
    """The votes that count: for each author, team and turn, the one with the lowest id."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._tracks: dict[tuple[int, bytes], tuple[list[int], list[Vote]]] = {}

    def add(self, vote: Vote) -> bool:
        """True if the vote counts, and so changes its turn and those after it."""
        turns, votes = self._tracks.setdefault((vote.team, vote.author), ([], []))
        index = bisect_left(turns, vote.turn)
        if index == len(turns) or turns[index] != vote.turn:
            turns.insert(index, vote.turn)
            votes.insert(index, vote)
        elif vote.id < votes[index].id:
            votes[index] = vote
        else:
            return False
        return True

    def forget_before(self, turn: int) -> None:
        for key, (turns, votes) in list(self._tracks.items()):
            count = bisect_left(turns, turn)
            del turns[:count], votes[:count]
            if not turns:
                del self._tracks[key]

    def next_turn(self, after: int) -> int | None:
        """The first later turn in which a vote begins."""
        tracks = self._tracks.values()
        return min(
            (turns[bisect_right(turns, after)] for turns, _ in tracks if turns[-1] > after), default=None
        )

    def in_force(self, rally: bytes, turn: int) -> tuple[list[Vote], list[int]]:
        """The votes that count in a turn, and each team's seats that voted recently."""
        counted, recent = [], [0, 0]
        forgotten = turn - self._rules.recent_turns
        for turns, votes in self._tracks.values():
            if turns[-1] <= turn:  # Nearly always, and much cheaper than a search.
                vote = votes[-1]
            elif turns[0] <= turn:
                vote = votes[bisect_right(turns, turn) - 1]
            else:
                continue
            _, _, team, its_rally, first, hold, tally, _ = vote
            if (end := first + hold) > forgotten and its_rally == rally:
                recent[team] += sum(tally)
                if end > turn:
                    counted.append(vote)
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
        counted, recent = self.in_force(rally, turn)
        if not counted:
            return None
        rules = self._rules
        paddles = [0, 0]
        for vote in counted:
            if lean := vote.tally.down - vote.tally.up:
                # Never fewer players than were seen voting, so that a false count buys no weight.
                players = max(vote.players[vote.team], recent[vote.team])
                paddles[vote.team] += share(rules.v_paddle, lean, players)
        if rules.live:
            return Push(paddles[LEFT], paddles[RIGHT], WHOLE_STEP)
        ball = sorted((sum(vote.tally), sum(map(max, vote.players, recent))) for vote in counted)
        return Push(paddles[LEFT], paddles[RIGHT], tuple(ball))
