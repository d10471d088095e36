"""Pong itself: one turn of ball, walls and paddles, in integers. y grows downwards."""

from typing import NamedTuple

from msgspec import Struct

from crdt.codec import array, integer
from crdt.pong.rules import Rules

LEFT, RIGHT = 0, 1
TEAMS = ("L", "R")
# Under live rules, in hundredths:
SPEED_UP = 114  # of the speed before the return
STEEPEST = 110  # slope off the very edge of the paddle
MAX_SPEED_FACTOR = 8


class Court(NamedTuple):
    x: int
    y: int
    vx: int
    vy: int
    left: int
    right: int
    returns: int = 0

    @property
    def hitter(self) -> int:
        """The team that the ball is leaving."""
        return LEFT if self.vx > 0 else RIGHT


class Push(Struct, frozen=True, gc=False):
    """What one turn's votes add up to: how far each paddle and the ball travel."""

    left: int
    right: int
    ball: tuple[tuple[int, int], ...]
    """Shares of the velocity, as (seats, players)."""


def side_of(team: int | None) -> str | None:
    return None if team is None else TEAMS[team]


def share(amount: int, seats: int, players: int) -> int:
    """Divides before the sign is applied, so that opposite shares cancel exactly."""
    return amount // players * seats if amount >= 0 else -(-amount // players * seats)


def serve(rules: Rules, towards: int, seed: int) -> Court:
    middle, speed = rules.height // 2, rules.serve_speed
    y, vy = middle, speed
    if rules.live:
        y = rules.height * (25 + seed % 51) // 100
        vy = speed * (15 + (seed >> 16) % 46) // 100 * (1 if seed >> 32 & 1 else -1)
    if towards == RIGHT:
        return Court(rules.width // 5, y, speed, vy, middle, middle)
    return Court(rules.width - rules.width // 5, y, -speed, vy, middle, middle)


def bounce(position: int, size: int) -> tuple[int, int]:
    """Fold a position between two walls. Also gives -1 if that reversed its direction, else 1."""
    folded = position % (2 * size)
    return (folded, 1) if folded <= size else (2 * size - folded, -1)


def step(rules: Rules, court: Court, push: Push) -> tuple[Court, int | None]:
    """The court one turn later, and the team that missed, if one did."""
    x, y, vx, vy, left, right, returns = court
    reach = rules.paddle_height // 2
    lowest = rules.height - reach
    if not reach <= (left := left + push.left) <= lowest:
        left = min(max(left, reach), lowest)
    if not reach <= (right := right + push.right) <= lowest:
        right = min(max(right, reach), lowest)
    dx = dy = 0
    for seats, players in push.ball:
        dx += share(vx, seats, players)
        dy += share(vy, seats, players)
    new_x = x + dx
    new_y, direction = bounce(y + dy, rules.height)
    if 0 <= new_x <= rules.width:
        return Court(new_x, new_y, vx, vy * direction, left, right, returns), None

    team, edge, paddle = (LEFT, 0, left) if new_x < 0 else (RIGHT, rules.width, right)
    meeting_y, _ = bounce(y + dy * (edge - x) // dx, rules.height)
    offset = meeting_y - paddle
    if abs(offset) > reach:
        return Court(edge, meeting_y, vx, vy, left, right, returns), team
    vx, vy = -vx, vy * direction
    if rules.live:
        speed = min(abs(vx) * SPEED_UP // 100, MAX_SPEED_FACTOR * rules.serve_speed)
        vx = speed if team == LEFT else -speed
        vy = share(offset * speed, STEEPEST, 100 * max(reach, 1))
    new_x = min(max(2 * edge - new_x, 0), rules.width)
    return Court(new_x, new_y, vx, vy, left, right, returns + 1), None


def court_from_wire(value: object, rules: Rules) -> Court:
    x, y, vx, vy, left, right, returns = array(value, "court", 7)
    fastest = 2 * MAX_SPEED_FACTOR * rules.serve_speed
    return Court(
        integer(x, "court", 0, rules.width),
        integer(y, "court", 0, rules.height),
        integer(vx, "court", -fastest, fastest),
        integer(vy, "court", -fastest, fastest),
        integer(left, "court", 0, rules.height),
        integer(right, "court", 0, rules.height),
        integer(returns, "court", 0, 2**40),
    )
