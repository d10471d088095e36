"""What a bot is shown each turn, in board units. y grows downwards."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from random import Random
from typing import Any

from crdt.pong.court import LEFT, TEAMS, Court, bounce
from crdt.pong.rules import UNIT, Rules
from crdt.pong.tallies import DOWN, MOVES, STAY, UP


@dataclass(slots=True)
class Sight:
    team: str
    time: float
    """In seconds."""
    turn_s: float
    width: float
    height: float
    paddle: float
    """The middle of this team's paddle."""
    other_paddle: float
    paddle_height: float
    paddle_speed: float
    """For each turn in which the whole team presses."""
    ball_x: float
    ball_y: float
    ball_vx: float
    ball_vy: float
    random: Random
    memory: dict[str, Any]
    """This seat's own, kept from turn to turn."""

    @property
    def incoming(self) -> bool:
        return (self.ball_vx < 0) == (self.team == TEAMS[LEFT])

    @property
    def distance(self) -> float:
        """How far the ball is from this team's end."""
        return self.ball_x if self.team == TEAMS[LEFT] else self.width - self.ball_x

    def landing(self) -> float:
        """Where the ball will reach this team's end, or the middle if it is going away."""
        if not self.incoming:
            return self.height / 2
        y = self.ball_y + self.ball_vy * self.distance / abs(self.ball_vx)
        return bounce(round(y * UNIT), round(self.height * UNIT))[0] / UNIT

    def towards(self, y: float, slack: float = 0.0) -> int:
        """The move that takes the paddle to y, or STAY once it is within a step or `slack` of it."""
        if abs(y - self.paddle) <= max(slack, self.paddle_speed):
            return STAY
        return DOWN if y > self.paddle else UP


@dataclass(frozen=True, slots=True)
class GoTo:
    """In place of a move: take the paddle to y and keep it there, until the seat says otherwise."""

    y: float

    def __post_init__(self) -> None:
        y: object = self.y
        if isinstance(y, bool) or not isinstance(y, Real) or not isfinite(y):
            raise ValueError(f"GoTo takes a number of board units, not {y!r}")

    def move(self, rules: Rules, court: Court, team: int) -> int:
        """Towards y, or as near as the walls allow. STAY once no step would bring the paddle nearer."""
        reach = rules.paddle_height // 2
        target = min(max(float(self.y) * UNIT, reach), rules.height - reach)
        gap = target - (court.left if team == LEFT else court.right)
        return STAY if 2 * abs(gap) <= rules.v_paddle else DOWN if gap > 0 else UP


Policy = Callable[[Sight], int | GoTo]


def checked_choice(value: object) -> int | GoTo:
    """What a policy returned, which may be one of NumPy's numbers. Raises ValueError."""
    if isinstance(value, GoTo):
        return value
    if value not in MOVES:
        raise ValueError(f"a bot must return UP, STAY, DOWN, ABSTAIN or GoTo(y), not {value!r}")
    return MOVES[MOVES.index(value)]


def look(
    rules: Rules, court: Court, team: int, time_ms: int, random: Random, memory: dict[str, Any]
) -> Sight:
    x, y, vx, vy, ours, theirs, _ = court
    if team != LEFT:
        ours, theirs = theirs, ours
    turn_s, width, height, paddle_height, speed = rules.in_units
    return Sight(
        TEAMS[team], time_ms / 1000, turn_s, width, height, ours / UNIT, theirs / UNIT, paddle_height, speed,
        x / UNIT, y / UNIT, vx / UNIT, vy / UNIT, random, memory,
    )  # fmt: skip
