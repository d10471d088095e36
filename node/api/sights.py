"""A Sight, for a policy that runs outside the node."""

from random import Random
from typing import TypedDict

from crdt.pong.sight import look
from node.runner.game_state import GameState
from zomes.api.errors import Refusal
from zomes.api.game import Person
from zomes.api.values import Team

UNUSED = Random(0)


class SightJson(TypedDict):
    """Lengths are board units, and speeds are for one turn."""

    turn: int
    team: Team
    time: float
    turnS: float
    width: float
    height: float
    paddle: float
    otherPaddle: float
    paddleHeight: float
    paddleSpeed: float
    ballX: float
    ballY: float
    ballVx: float
    ballVy: float


def sight_of(game: GameState, person: Person | None) -> SightJson:
    if person is None:
        raise Refusal("NotRegistered", "A sight is from a seat. Take one first: register, or join the game.")
    sight = look(game.rules, game.position().court, person.team, game.now, UNUSED, {})
    return {
        "turn": game.turn,
        "team": sight.team,
        "time": sight.time,
        "turnS": sight.turn_s,
        "width": sight.width,
        "height": sight.height,
        "paddle": sight.paddle,
        "otherPaddle": sight.other_paddle,
        "paddleHeight": sight.paddle_height,
        "paddleSpeed": sight.paddle_speed,
        "ballX": sight.ball_x,
        "ballY": sight.ball_y,
        "ballVx": sight.ball_vx,
        "ballVy": sight.ball_vy,
    }
