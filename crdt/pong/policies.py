"""The bots that ship with the game. A script's bot has the same form."""

from collections.abc import Callable

from crdt.pong.sight import Sight
from crdt.pong.tallies import DOWN, STAY, UP

REACTION_S = 0.25
WRONG_PRESSES = 1 / 7
MISJUDGEMENT = 0.1
"""The spread of a person's guess at the landing, as a share of the distance still to go."""


def easy(sight: Sight) -> int:
    """Follows the ball once it is near, with no thought for where it is going."""
    near = sight.incoming and sight.distance < sight.width / 5
    return sight.towards(sight.ball_y, sight.paddle_height / 3) if near else STAY


def human(sight: Sight) -> int:
    """Acts on what it saw a quarter of a second ago, and gets one press in seven wrong."""
    memory = sight.memory
    if not 0 <= sight.time - memory.get("looked", -REACTION_S) < REACTION_S:
        target = memory.get("guess", sight.paddle)
        spread = MISJUDGEMENT * sight.distance if sight.incoming else 0
        move = sight.towards(target, sight.paddle_height / 4)
        if move != STAY and sight.random.random() < WRONG_PRESSES:
            move = -move
        press_s = abs(target - sight.paddle) / sight.paddle_speed * sight.turn_s
        guess = sight.random.gauss(sight.landing(), spread)
        memory.update(looked=sight.time, guess=guess, move=move, release=sight.time + press_s)
    return int(memory["move"]) if sight.time < memory["release"] else STAY


def strong(sight: Sight) -> int:
    """Goes straight to the landing, and meets the ball off-centre to send it away from the other paddle."""
    away = UP if sight.other_paddle > sight.height / 2 else DOWN
    return sight.towards(
        sight.landing() - away * sight.paddle_height / 8 * sight.incoming, sight.paddle_height / 8
    )


POLICIES: dict[str, Callable[[Sight], int]] = {"easy": easy, "human": human, "strong": strong}
