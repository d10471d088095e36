"""How a Sight and a move look to a learner. A policy that has learnt them can play anywhere."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space
from numpy.typing import NDArray

from crdt.pong.court import MAX_SPEED_FACTOR
from crdt.pong.rules import Rules
from crdt.pong.sight import GoTo, Sight
from crdt.pong.tallies import ABSTAIN, DOWN, STAY, UP

Observation = NDArray[np.float32]
Action = int | np.integer[Any] | GoTo
ACTIONS = STAY, DOWN, UP
"""The move for each action. In this order, no move is another move's action, so `step` can take both."""
MOVE_OF: dict[object, int] = {**dict(enumerate(ACTIONS)), UP: UP, ABSTAIN: ABSTAIN}
FLOAT32 = np.dtype(np.float32)


def observe(sight: Sight) -> Observation:
    """The ball's distance, y and velocity, then both paddles, mirrored so that either side sees the same.

    Places run from -1 to 1. Speeds are in paddle steps, and positive away from this team's end.
    """
    across, down, speed = 2 / sight.width, 2 / sight.height, sight.paddle_speed
    outwards = 1 if sight.team == "L" else -1
    return np.array(
        (
            (sight.ball_x * across - 1) * outwards,
            sight.ball_y * down - 1,
            sight.ball_vx * outwards / speed,
            sight.ball_vy / speed,
            sight.paddle * down - 1,
            sight.other_paddle * down - 1,
        ),
        FLOAT32,
    )


def choice_of(action: Any) -> int | GoTo:
    """Raises ValueError."""
    if isinstance(action, GoTo):
        return action
    try:
        return MOVE_OF[action.item() if isinstance(action, np.ndarray) else action]
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            f"An action is 0 stay, 1 down, 2 up, or what a policy returns; not {action!r}."
        ) from None


def observation_space(rules: Rules) -> Space[Any]:
    fastest = 2 * MAX_SPEED_FACTOR * rules.serve_speed / rules.v_paddle
    high = np.array((1, 1, fastest, fastest, 1, 1), FLOAT32)
    return Box(-high, high)


def action_space() -> Space[Any]:
    return Discrete(len(ACTIONS))
