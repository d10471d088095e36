"""What a result screen says of a match: its longest rally, how united each team was, and the best rally."""

import asyncio
from statistics import fmean
from typing import Any, NamedTuple, TypedDict

from crdt.pong.court import TEAMS, Court
from node.api.snapshots import in_units
from node.archive.match_frames import SHORTEST_FRAME_MS, MatchFrames

REPLAYED_MS = 15_000
"""Of a longer rally, the end."""
SLOWEST_FRAME_MS = 100  # Slow turns are shown quicker.


class RallyFrameJson(TypedDict):
    at: int
    place: list[float]
    hit: str | None


class BestRallyJson(TypedDict):
    scorer: str
    frames: list[RallyFrameJson]


class Highlights(NamedTuple):
    figures: dict[str, Any]
    best_rally: BestRallyJson


async def highlights_of(match: MatchFrames) -> Highlights:
    """The best rally is that with the most returns, and of equals the later."""
    marks, samples = match.marks, [sample async for sample in match.unity()]
    last = max(range(len(marks) - 1), key=lambda leg: (marks[leg].court.returns, leg))
    turn_ms = match.game.rules.turn_ms
    frame_ms = min(turn_ms * -(-SHORTEST_FRAME_MS // turn_ms), SLOWEST_FRAME_MS)
    courts: list[Court] = []
    for leg in range(last, -1, -1):
        if marks[leg].rally_id != marks[last].rally_id or len(courts) * frame_ms >= REPLAYED_MS:
            break
        courts[:0] = [frame.court for frame in match.frames(leg)[1:]]
        await asyncio.sleep(0)
    courts = courts[-(REPLAYED_MS // frame_ms) :]
    frames: list[RallyFrameJson] = [
        {
            "at": number * frame_ms,
            "place": [in_units(length) for length in (court.x, court.y, court.left, court.right)],
            "hit": TEAMS[court.hitter] if court.returns > before.returns else None,
        }
        for number, (before, court) in enumerate(zip(courts[:1] + courts, courts, strict=False))
    ]
    shares = [[s.left for s in samples if s.left], [s.right for s in samples if s.right]]
    figures = {
        "longestRally": max(court.returns for court in (marks[last].court, *courts)),
        "unity": {
            side: round(fmean(some), 3) if some else None for side, some in zip(TEAMS, shares, strict=True)
        },
    }
    return Highlights(figures, {"scorer": TEAMS[marks[last + 1].rally.scorer], "frames": frames})
