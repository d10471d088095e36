"""What the replay's routes give. Times are milliseconds from the start of the match."""

from typing import TypedDict

from node.api.snapshots import GameInfo
from zomes.api.results import MatchJson
from zomes.api.values import Hash, Team


class MatchesJson(TypedDict):
    game: GameInfo
    finished: list[MatchJson]
    current: int


class PointJson(TypedDict):
    at: int
    team: Team


class OutlineJson(TypedDict):
    bounds: list[int]
    points: list[PointJson]
    whole: bool


class LegScoreJson(TypedDict):
    L: int
    R: int
    rally: Hash
    returns: int
    winner: Team | None
    hitter: Team | None


class FrameJson(TypedDict):
    """`place` is the ball's x and y, then the left and right paddles."""

    at: int
    place: list[float]
    gauges: dict[str, dict[str, int]]


class LegJson(TypedDict):
    score: LegScoreJson
    frames: list[FrameJson]


class UnityJson(TypedDict):
    at: int
    L: float | None
    R: float | None
