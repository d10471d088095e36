"""Draws a match for `render_mode="rgb_array"`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from panoptipong.env.match import Match

Picture = NDArray[np.uint8]
MODES = ["rgb_array"]
WIDTH, HEIGHT = 368, 208
MARGIN = 4
BALL = 3
BACKGROUND, NET, WHITE = (10, 14, 28), (44, 52, 80), (255, 255, 255)


def metadata(match: Match, render_mode: str | None) -> dict[str, Any]:
    if render_mode not in (None, *MODES):
        raise ValueError(f'render_mode is "rgb_array" or None, not {render_mode!r}.')
    return {"render_modes": MODES, "render_fps": max(round(1000 / match.rules.turn_ms), 1)}


def draw(match: Match) -> Picture:
    """Any board fills the same picture. Each point won is a dot at the top."""
    rules, court = match.rules, match.court
    picture = np.full((HEIGHT, WIDTH, 3), BACKGROUND, np.uint8)

    def row(y: int) -> int:
        return MARGIN + y * (HEIGHT - 2 * MARGIN) // rules.height

    picture[:, WIDTH // 2 - 1 : WIDTH // 2 + 1] = NET
    reach = rules.paddle_height // 2
    for team, paddle in enumerate((court.left, court.right)):
        half = picture[:, ::-1] if team else picture
        colour = tuple(bytes.fromhex(rules.team_colours[team].removeprefix("#")))
        half[row(paddle - reach) : row(paddle + reach) + 1, :MARGIN] = colour
        for point in range(min(match.score[team], 20)):
            half[8:12, WIDTH // 2 - 12 - 8 * point :][:, :4] = colour
    x, y = MARGIN + court.x * (WIDTH - 2 * MARGIN) // rules.width, row(court.y)
    picture[y - BALL : y + BALL, x - BALL : x + BALL] = WHITE
    return picture
