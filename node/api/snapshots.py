"""A game at one moment, in board units and ready to draw. No snapshot's cost grows with the crowd."""

from typing import TypedDict

from crdt.pong.court import LEFT, RIGHT, TEAMS, side_of
from crdt.pong.rules import PRESETS, UNIT
from node.runner.game_state import GameState
from node.runner.seats import Seats
from node.runner.waiting_tallies import WaitingTallies

PRESET_SETTINGS = {name: rules.settings() for name, rules in PRESETS.items()}


class GameInfo(TypedDict):
    id: str
    name: str
    live: bool
    width: float
    height: float
    paddleHeight: float
    turnMs: int
    points: int
    limitMs: int
    teamNames: dict[str, str]
    teamColours: dict[str, str]


class Score(TypedDict):
    L: int
    R: int
    match: int
    rally: str
    returns: int
    winner: str | None


class Scene(TypedDict):
    """docs/api.md describes each field as a state block."""

    ball: dict[str, float]
    paddles: dict[str, float]
    score: Score
    serve: dict[str, int]
    clock: dict[str, int] | None
    gauges: dict[str, dict[str, int]]
    teams: dict[str, dict[str, int]]


class Status(TypedDict):
    link: str
    notice: str


def game_title(game_id: str, name: str) -> str:
    return name or f"Game {game_id[:4]}"


def in_units(length: float) -> float:
    return round(length / UNIT, 2)


def game_info(game: GameState) -> GameInfo:
    rules = game.rules
    return {
        "id": game.id.hex(),
        "name": game_title(game.id.hex(), game.name),
        "live": rules.live,
        "width": rules.width / UNIT,
        "height": rules.height / UNIT,
        "paddleHeight": rules.paddle_height / UNIT,
        "turnMs": rules.turn_ms,
        "points": rules.points,
        "limitMs": rules.limit_ms,
        "teamNames": dict(zip(TEAMS, rules.team_names, strict=True)),
        "teamColours": dict(zip(TEAMS, rules.team_colours, strict=True)),
    }


def scene(game: GameState, seats: Seats, waiting: WaitingTallies) -> Scene:
    view = game.view()
    court, runs = view.court, game.runs(game.position().mark, view.turn)
    room_stopped = seats.paused or game.now < seats.opens_ms
    # The ball's speed is given only so that a page can draw between frames; 0 leaves it still.
    pace = 1000 / game.rules.turn_ms if game.rules.live and view.moving else 0
    x, y, vx, vy = map(in_units, (court.x, court.y, court.vx * pace, court.vy * pace))
    gauges, teams = {}, {}
    for team, cast in enumerate(game.gauges()):
        # No votes are cast while the ball waits, but people should still see that their buttons work.
        if not runs:
            tally = waiting.total(team)
        else:
            tally = cast.plus(seats.teams[team].tally) if room_stopped else cast
        gauges[TEAMS[team]] = {"up": tally.up, "stay": tally.stay, "down": tally.down}
        counts = seats.counts(team)
        teams[TEAMS[team]] = {"players": counts.players, "idle": counts.people - counts.active}
    return {
        "ball": {"x": x, "y": y, "vx": vx, "vy": vy},
        "paddles": {"L": in_units(court.left), "R": in_units(court.right)},
        "score": {
            "L": view.score[LEFT],
            "R": view.score[RIGHT],
            "match": view.match,
            "rally": view.rally.hex(),
            "returns": court.returns,
            "winner": side_of(view.winner),
        },
        "serve": {"inMs": -(-view.serve_in_ms // 100) * 100},
        "clock": None if (ms_left := game.ms_left()) is None else {"secondsLeft": -(-ms_left // 1000)},
        "gauges": gauges,
        "teams": teams,
    }
