"""What Pong's nodes attest.

A rally is one point. A mark is the whole state of the game at a miss, at a return, or after a few seconds
with neither.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crdt.codec import array, blob, digest, encode, integer
from crdt.consensus.marks import MAX_MARK_DEPTH, TreeMark, levels
from crdt.entry import MAX_TIME
from crdt.pong.court import LEFT, RIGHT, Court, court_from_wire, serve
from crdt.pong.rules import MATCH_PAUSE_MS, SERVE_PAUSE_MS, Rules


class Rally(NamedTuple):
    """Holds the score as the last point left it, so a match's first rally holds the result before."""

    parent: bytes
    match: int
    score_left: int
    score_right: int
    start: int
    towards: int

    @property
    def scorer(self) -> int:
        """The team that took the last point."""
        return 1 - self.towards

    def winner(self, rules: Rules) -> int | None:
        """The team that took the match with the last point."""
        if max(self.score_left, self.score_right) < rules.points:
            return None
        return LEFT if self.score_left > self.score_right else RIGHT

    def score_in_play(self, rules: Rules) -> tuple[int, int, int]:
        """The match and score once this rally is served."""
        if self.winner(rules) is None:
            return self.match, self.score_left, self.score_right
        return self.match + 1, 0, 0


@dataclass(slots=True)
class Mark(TreeMark):
    rally: Rally
    court: Court
    rally_id: bytes = field(init=False)

    def __post_init__(self) -> None:
        self.id = digest(encode(self.to_wire()))
        self.rally_id = digest(encode(self.rally))

    @property
    def next_turn(self) -> int:
        return max(self.turn + 1, self.rally.start)

    def starts_rally(self) -> bool:
        return self.depth == 0 or self.turn < self.rally.start

    def to_wire(self) -> list[Any]:
        return [self.depth, self.ancestors, self.rally, self.turn, self.court]

    def child(self, rally: Rally, turn: int, court: Court) -> "Mark":
        return Mark(self.depth + 1, self.lineage_of_child(), turn, rally, court)

    def after_miss(self, rules: Rules, turn: int, loser: int) -> "Mark":
        match, left, right = self.rally.score_in_play(rules)
        left, right = left + (loser == RIGHT), right + (loser == LEFT)
        pause_ms = SERVE_PAUSE_MS if max(left, right) < rules.points else MATCH_PAUSE_MS
        rally = Rally(self.rally_id, match, left, right, turn + rules.turns(pause_ms), loser)
        return self.child(rally, turn, _serve(rules, rally))

    def resumed(self, rules: Rules, turn: int) -> "Mark":
        """The same score with a fresh serve, after the clock has gone back to before this mark.

        It takes the next match's number, which keeps its votes apart from those that were stamped ahead.
        """
        match, left, right = self.rally.score_in_play(rules)
        start = turn + rules.turns(MATCH_PAUSE_MS)
        rally = self.rally._replace(
            parent=self.rally_id, match=match + 1, score_left=left, score_right=right, start=start
        )
        return self.child(rally, turn, _serve(rules, rally))

    def match(self, rules: Rules) -> int:
        """The match that the play after this mark belongs to."""
        return self.rally.score_in_play(rules)[0]

    def ends_match(self, rules: Rules) -> bool:
        return self.starts_rally() and self.rally.winner(rules) is not None


def _serve(rules: Rules, rally: Rally) -> Court:
    # The record holds the turn of the last miss, which nobody knows until it happens.
    return serve(rules, rally.towards, int.from_bytes(digest(encode(rally))))


def first_mark(game: bytes, rules: Rules) -> Mark:
    rally = Rally(game, 0, 0, 0, 0, RIGHT)
    return Mark(0, (), 0, rally, _serve(rules, rally))


def mark_from_wire(value: object, rules: Rules) -> Mark:
    depth, ancestors, rally, turn, court = array(value, "mark", 5)
    depth = integer(depth, "mark", 0, MAX_MARK_DEPTH)
    turn = integer(turn, "mark", 0, MAX_TIME)
    parent, match, left, right, start, towards = array(rally, "rally", 6)
    return Mark(
        depth,
        tuple(blob(ancestor, "mark") for ancestor in array(ancestors, "mark", levels(depth))),
        turn,
        Rally(
            blob(parent, "rally"),
            integer(match, "rally", 0, depth),
            integer(left, "rally", 0, rules.points),
            integer(right, "rally", 0, rules.points),
            integer(start, "rally", 0, turn + rules.turns(MATCH_PAUSE_MS)),
            integer(towards, "rally", LEFT, RIGHT),
        ),
        court_from_wire(court, rules),
    )
