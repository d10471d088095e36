"""What Pong's nodes attest.

A rally is one point. A mark is the whole state of the game at a miss, at a return, or after a few seconds
with neither.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from crdt.codec import array, blob, digest, encode, integer
from crdt.consensus.marks import MAX_MARK_DEPTH, TreeMark, levels
from crdt.entry import MAX_TIME
from crdt.pong.court import LEFT, RIGHT, Court, court_from_wire, serve
from crdt.pong.cues import MAX_COUNTDOWN_MS, Cue, CueKind
from crdt.pong.rules import MATCH_PAUSE_MS, SERVE_PAUSE_MS, Rules


class Mode(IntEnum):
    UNATTENDED = 0
    """One match follows another."""
    WARM_UP = 1
    """Nobody scores."""
    HOSTED = 2
    """Play stops at the result."""


MODES = {CueKind.PLAY_ON: Mode.UNATTENDED, CueKind.WARM_UP: Mode.WARM_UP, CueKind.START: Mode.HOSTED}


class Rally(NamedTuple):
    """Holds the score as the last point left it, so a match's first rally holds the result before."""

    parent: bytes
    match: int
    score_left: int
    score_right: int
    start: int
    towards: int
    mode: Mode = Mode.UNATTENDED
    time_up: bool = False
    """Whether the last point ended the match by its time limit."""

    def to_wire(self) -> tuple[Any, ...]:
        """Without a cue or a time limit it is as in format 1, so that those marks keep their ids."""
        return (*self[:6], int(self.mode), int(self.time_up)) if self.mode or self.time_up else self[:6]

    @property
    def scorer(self) -> int:
        """The team that took the last point."""
        return 1 - self.towards

    def winner(self, rules: Rules) -> int | None:
        """The team that took the match with the last point."""
        if max(self.score_left, self.score_right) < rules.points and not self.time_up:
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
    clock: int = 0
    """Under a time limit, the match's turns before the next one: those played, and the waits for a serve."""
    rally_id: bytes = field(init=False)

    def __post_init__(self) -> None:
        self.id = digest(encode(self.to_wire()))
        self.rally_id = digest(encode(self.rally.to_wire()))

    @property
    def next_turn(self) -> int:
        return max(self.turn + 1, self.rally.start)

    def starts_rally(self) -> bool:
        return self.depth == 0 or self.turn < self.rally.start

    def opens_match(self) -> bool:
        """Whether a cue made it, or a miss in a warm-up."""
        return self.turn < self.rally.start and not (self.rally.score_left or self.rally.score_right)

    def is_result(self, rules: Rules) -> bool:
        """Whether it ends a match that a host started, so that only a cue can follow."""
        return self.rally.mode is Mode.HOSTED and self.rally.winner(rules) is not None

    def waits(self, rules: Rules) -> bool:
        """Whether no match is on until a host starts one."""
        return self.rally.mode is Mode.WARM_UP or self.is_result(rules)

    def to_wire(self) -> list[Any]:
        fields = [self.depth, self.ancestors, self.rally.to_wire(), self.turn, self.court]
        return [*fields, self.clock] if self.clock else fields

    def child(self, rally: Rally, turn: int, court: Court, clock: int = 0) -> "Mark":
        return Mark(self.depth + 1, self.lineage_of_child(), turn, rally, court, clock)

    def clock_after(self, rules: Rules, played: int) -> int:
        """Once some turns have been played from here."""
        if not rules.limit_ms or self.rally.mode is Mode.WARM_UP:
            return 0
        return played + (0 if self.ends_match(rules) else self.clock)

    def after_miss(self, rules: Rules, turn: int, loser: int, clock: int = 0) -> "Mark":
        mode, (match, left, right) = self.rally.mode, self.rally.score_in_play(rules)
        if mode is not Mode.WARM_UP:
            left, right = left + (loser == RIGHT), right + (loser == LEFT)
        time_up = 0 < rules.limit_ms <= clock * rules.turn_ms and left != right
        over = time_up or max(left, right) >= rules.points
        pause = rules.turns(MATCH_PAUSE_MS if over else SERVE_PAUSE_MS)
        rally = Rally(self.rally_id, match, left, right, turn + pause, loser, mode, time_up)
        return self.child(
            rally, turn, _serve(rules, rally), clock + pause - 1 if clock and not over else clock
        )

    def after_cue(self, rules: Rules, cue: Cue) -> "Mark":
        """A new match at 0:0. Whatever was being played is left unfinished."""
        unplayed = self.depth == 0 or self.waits(rules)  # Then the match's number is still free.
        match = self.match(rules) + (not unplayed)
        start = cue.turn + max(cue.countdown, 1)
        rally = Rally(self.rally_id, match, 0, 0, start, (LEFT, RIGHT)[cue.id[0] % 2], MODES[cue.kind])
        return self.child(rally, cue.turn, _serve(rules, rally))

    def resumed(self, rules: Rules, turn: int) -> "Mark":
        """The same score with a fresh serve, after the clock has gone back to before this mark.

        It takes the next match's number, which keeps its votes apart from those that were stamped ahead.
        """
        match, left, right = self.rally.score_in_play(rules)
        start = turn + rules.turns(MATCH_PAUSE_MS)
        mode = Mode.WARM_UP if self.waits(rules) else self.rally.mode
        rally = Rally(self.rally_id, match + 1, left, right, start, self.rally.towards, mode)
        return self.child(rally, turn, _serve(rules, rally), self.clock_after(rules, 0))

    def match(self, rules: Rules) -> int:
        """The match that the play after this mark belongs to."""
        return self.rally.score_in_play(rules)[0]

    def ends_match(self, rules: Rules) -> bool:
        return self.starts_rally() and self.rally.winner(rules) is not None


def _serve(rules: Rules, rally: Rally) -> Court:
    # The record holds the turn of the last miss, which nobody knows until it happens.
    return serve(rules, rally.towards, int.from_bytes(digest(encode(rally.to_wire()))))


def first_mark(game: bytes, rules: Rules) -> Mark:
    rally = Rally(game, 0, 0, 0, 0, RIGHT)
    return Mark(0, (), 0, rally, _serve(rules, rally))


def mark_from_wire(value: object, rules: Rules) -> Mark:
    depth, ancestors, rally, turn, court, *clock = array(value, "mark", 5, 6)
    depth = integer(depth, "mark", 0, MAX_MARK_DEPTH)
    turn = integer(turn, "mark", 0, MAX_TIME)
    return Mark(
        depth,
        tuple(blob(ancestor, "mark") for ancestor in array(ancestors, "mark", levels(depth))),
        turn,
        _rally_from_wire(rally, rules, depth, turn),
        court_from_wire(court, rules),
        *(integer(turns, "mark", 1, MAX_TIME if rules.limit_ms else 0) for turns in clock),
    )


def _rally_from_wire(value: object, rules: Rules, depth: int, turn: int) -> Rally:
    parent, match, left, right, start, towards, *show = array(value, "rally", 6, 8)
    mode, time_up = array(show or [0, 0], "rally", 2)
    mode = Mode(integer(mode, "rally", 0, max(Mode)))
    most_points = 0 if mode is Mode.WARM_UP else rules.points
    longest_wait_ms = MATCH_PAUSE_MS if left or right else MAX_COUNTDOWN_MS
    return Rally(
        blob(parent, "rally"),
        integer(match, "rally", 0, depth),
        integer(left, "rally", 0, most_points),
        integer(right, "rally", 0, most_points),
        integer(start, "rally", 0, turn + rules.turns(longest_wait_ms)),
        integer(towards, "rally", LEFT, RIGHT),
        mode,
        bool(integer(time_up, "rally", 0, int(rules.limit_ms > 0 and left != right))),
    )
