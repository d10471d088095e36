"""One game's matches, as the replay page asks for them. The page only draws: every frame is the reducer's."""

import asyncio
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from cachetools import LRUCache

from crdt.pong.court import TEAMS, side_of
from node.api.snapshots import game_info, in_units
from node.archive.legs import Lineage, finished_matches, match_of
from node.archive.match_frames import Frame, MatchFrames, frames_of
from node.runner.game_state import GameState
from zomes.api.errors import Refusal

MATCHES_KEPT = 4
RESULTS_LISTED = 30  # Each is a search, during which a node does not play.
FETCH_PATIENCE_S = 3.0


class Replays:
    def __init__(
        self, game: Callable[[], GameState], fetch: Callable[[], asyncio.Task[int]] | None = None
    ) -> None:
        """`fetch` asks peers for the game's history. A game file has none."""
        self._game = game
        self._fetch = fetch
        self._fetching: asyncio.Task[int] | None = None
        self._matches: LRUCache[int, MatchFrames] = LRUCache(MATCHES_KEPT)

    @property
    def game_id(self) -> str:
        return self._game().id.hex()

    def matches(self) -> dict[str, Any]:
        game = self._game()
        finished, current = finished_matches(game, RESULTS_LISTED), match_of(game, Lineage(game).tip)
        return {"game": game_info(game), "finished": finished, "current": current}

    async def outline(self, match: int) -> dict[str, Any]:
        if self._fetch:  # A node's match may have gone on, or filled in, since it was last asked for.
            self._matches.pop(match, None)
        frames = await self._frames(match)
        points = [
            {"at": at_ms, "team": TEAMS[mark.rally.scorer]}
            for (before, mark), at_ms in zip(pairwise(frames.marks), frames.bounds_ms[1:], strict=False)
            if mark.rally_id != before.rally_id and mark.starts_rally()
        ]
        return {"bounds": frames.bounds_ms, "points": points, "whole": frames.whole}

    async def leg(self, match: int, number: int) -> dict[str, Any]:
        frames = await self._frames(match)
        if number >= len(frames.marks):
            raise Refusal("NotFound", f"This match has {len(frames.marks)} legs, counted from 0.")
        mark, rules = frames.marks[number], frames.game.rules
        over = frames.finished and number == len(frames.marks) - 1
        _, left, right = mark.rally[1:4] if over else mark.rally.score_in_play(rules)
        score = {
            "L": left,
            "R": right,
            "rally": mark.rally_id.hex(),
            "returns": mark.court.returns,
            "winner": side_of(mark.rally.winner(rules) if over else None),
            "hitter": side_of(mark.court.hitter if mark.court.returns else None),
        }
        return {"score": score, "frames": list(map(_describe, frames.frames(number)))}

    async def unity(self, match: int) -> list[dict[str, Any]]:
        samples = (await self._frames(match)).unity()
        return [{"at": at_ms, "L": left, "R": right} async for at_ms, left, right in samples]

    async def _frames(self, match: int) -> MatchFrames:
        if match not in self._matches:
            if self._fetch:
                if self._fetching is None or self._fetching.done():
                    self._fetching = self._fetch()
                await asyncio.wait([self._fetching], timeout=FETCH_PATIENCE_S)
            if (frames := await frames_of(self._game(), match)) is None:
                raise Refusal("NotFound", f"Nothing of match {match + 1} is here. Pick another.")
            self._matches[match] = frames
        return self._matches[match]


def _describe(frame: Frame) -> dict[str, Any]:
    court = frame.court
    return {
        "at": frame.at_ms,
        "place": [in_units(length) for length in (court.x, court.y, court.left, court.right)],
        "gauges": {team: tally._asdict() for team, tally in zip(TEAMS, frame.gauges, strict=True)},
    }
