"""One game's matches, as the replay page asks for them. The page only draws: every frame is the reducer's."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import pairwise

from cachetools import LRUCache

from crdt.entry import MAX_TIME
from crdt.pong.court import TEAMS, side_of
from node.api.snapshots import game_info, in_units
from node.archive.answers import (
    FrameJson,
    LegJson,
    LegScoreJson,
    MatchesJson,
    OutlineJson,
    PointJson,
    UnityJson,
)
from node.archive.highlights import Highlights, highlights_of
from node.archive.legs import Lineage
from node.archive.match_frames import Frame, MatchFrames, frames_of, frames_to
from node.runner.game_state import GameState
from zomes.api.errors import Refusal
from zomes.api.results import FinishedMatch

MATCHES_KEPT = 4
RESULTS_LISTED = 1000
FETCH_PATIENCE_S = 3.0
FETCH_MARGIN_MS = 10_000  # A match's votes are held from before its serve, and its end is attested after.

MatchName = int | bytes
"""A match's number, or its result's id."""


class Replays:
    def __init__(
        self,
        game: Callable[[], GameState],
        finished: Callable[[], Awaitable[list[FinishedMatch]]],
        fetch: Callable[[int, int], asyncio.Task[None]] | None = None,
    ) -> None:
        """`finished` is newest first. `fetch` asks peers for a span of time; a game file has none."""
        self._game, self._finished, self._fetch = game, finished, fetch
        self._fetching: dict[MatchName, asyncio.Task[None]] = {}
        self._matches: LRUCache[MatchName, MatchFrames] = LRUCache(MATCHES_KEPT)

    @property
    def game_id(self) -> str:
        return self._game().id.hex()

    async def matches(self) -> MatchesJson:
        finished = [match.to_json() for match in reversed((await self._finished())[:RESULTS_LISTED])]
        game = self._game()
        return {
            "game": game_info(game),
            "finished": finished,
            "current": game.position().mark.match(game.rules),
        }

    async def outline(self, match: MatchName) -> OutlineJson:
        if self._fetch:  # A node's match may have gone on, or filled in, since it was last asked for.
            self._matches.pop(match, None)
        frames = await self._frames(match)
        points: list[PointJson] = [
            {"at": at_ms, "team": TEAMS[mark.rally.scorer]}
            for (before, mark), at_ms in zip(pairwise(frames.marks), frames.bounds_ms[1:], strict=False)
            if mark.rally_id != before.rally_id
            and mark.starts_rally()
            and mark.turn > before.turn
            and not mark.opens_match()
        ]
        return {"bounds": frames.bounds_ms, "points": points, "whole": frames.whole}

    async def leg(self, match: MatchName, number: int) -> LegJson:
        frames = await self._frames(match)
        if number >= len(frames.marks):
            raise Refusal("NotFound", f"This match has {len(frames.marks)} legs, counted from 0.")
        mark, rules = frames.marks[number], frames.game.rules
        over = frames.finished and number == len(frames.marks) - 1
        _, left, right = mark.rally[1:4] if over else mark.rally.score_in_play(rules)
        score: LegScoreJson = {
            "L": left,
            "R": right,
            "rally": mark.rally_id.hex(),
            "returns": mark.court.returns,
            "winner": side_of(mark.rally.winner(rules) if over else None),
            "hitter": side_of(mark.court.hitter if mark.court.returns else None),
        }
        return {"score": score, "frames": list(map(_describe, frames.frames(number)))}

    async def unity(self, match: MatchName) -> list[UnityJson]:
        samples = (await self._frames(match)).unity()
        return [{"at": at_ms, "L": left, "R": right} async for at_ms, left, right in samples]

    async def highlights(self) -> Highlights | None:
        """Of the match that has just ended. None if nobody can give its play."""
        game = self._game()
        end = game.position().mark
        if (frames := await frames_to(game, end)) is None or not frames.whole:
            await self._fetched(end.id, game.started_ms(end), end.turn * game.rules.turn_ms)
            frames = await frames_to(game, end)
        return await highlights_of(frames) if frames else None

    async def _frames(self, match: MatchName) -> MatchFrames:
        if match not in self._matches:
            finished = await self._finished()
            if result := self._result(match, finished):
                await self._fetched(match, result.earliest_start, result.ended)
                frames = await frames_to(self._game(), result.mark)
            elif isinstance(match, int):
                before = (result.ended for result in finished if result.mark.rally.match < match)
                await self._fetched(match, next(before, 0), MAX_TIME)
                frames = await frames_of(self._game(), match)
            else:
                raise Refusal("NotFound", "No finished match with that id is here. Pick another.")
            if frames is None:
                name = f"match {match + 1}" if isinstance(match, int) else "this match's play"
                again = ", or try again when one of its players is online" if self._fetch else ""
                raise Refusal("NotFound", f"Nothing of {name} is here. Pick another{again}.")
            self._matches[match] = frames
        return self._matches[match]

    def _result(self, match: MatchName, finished: list[FinishedMatch]) -> FinishedMatch | None:
        """Matches played apart can share a number. It then names that on the way to the present."""
        if isinstance(match, bytes):
            return next((result for result in finished if result.mark.id == match), None)
        game = self._game()
        tip = game.position().mark
        alike = [result for result in finished if result.mark.rally.match == match]
        if match == tip.match(game.rules) or not alike:
            return None
        lineage = Lineage(game)
        return max(alike, key=lambda result: result.mark.id == lineage.start_of(match + 1, tip).id)

    async def _fetched(self, match: MatchName, since_ms: int, until_ms: int) -> None:
        if self._fetch:
            if match not in self._fetching:
                self._fetching[match] = self._fetch(since_ms - FETCH_MARGIN_MS, until_ms + FETCH_MARGIN_MS)
                self._fetching[match].add_done_callback(lambda _: self._fetching.pop(match))
            await asyncio.wait([self._fetching[match]], timeout=FETCH_PATIENCE_S)


def _describe(frame: Frame) -> FrameJson:
    court = frame.court
    return {
        "at": frame.at_ms,
        "place": [in_units(length) for length in (court.x, court.y, court.left, court.right)],
        "gauges": {team: tally._asdict() for team, tally in zip(TEAMS, frame.gauges, strict=True)},
    }
