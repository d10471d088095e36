"""What `getState` gives. Lengths are board units, with y downwards, and speeds are for a second of play."""

from typing import TypedDict

from zomes.api.values import Hash, Team


class BallJson(TypedDict):
    x: float
    y: float
    vx: float
    vy: float


class BoardJson(TypedDict):
    width: float
    height: float
    paddleHeight: float
    paddleSpeed: float
    turnMs: int


class StateJson(TypedDict):
    ball: BallJson
    board: BoardJson
    paddleL: float
    paddleR: float
    scoreL: int
    scoreR: int
    ballMovingLeft: bool
    match: int
    rally: Hash
    turn: int
    voteCount: int
    digest: str
    returns: int
    winner: Team | None
    caughtUp: bool
