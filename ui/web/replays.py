"""The replay page and what it asks for. The page only draws: every frame comes from the reducer."""

import asyncio
from itertools import pairwise

from aiohttp import web

from crdt.court import LEFT, RIGHT, TEAMS
from crdt.rules import UNIT
from node.archive.fetch import fetch_history
from node.archive.legs import Lineage, finished_matches, match_of
from node.archive.reel import Frame, Reel, wind
from node.recent import Recent
from ui.web import blocks
from ui.web.assets import page
from ui.web.frames import Json, reply
from ui.web.hall import DOOR
from zomes.errors import Refusal
from zomes.game import Game

REELS_KEPT = 4
RESULTS_LISTED = 30  # Each is a search, during which a node does not play.
FETCH_PATIENCE_S = 3.0
MATCH = r"/game/{game}/replay/{match:\d{1,12}}"

routes = web.RouteTableDef()


class Theatre:
    """Shows a node's games or, given one, a file's."""

    def __init__(self, recorded: Game | None = None) -> None:
        self.recorded = recorded
        self.reels: Recent[tuple[bytes, int], Reel] = Recent(REELS_KEPT)
        self.fetches: dict[bytes, asyncio.Task[int]] = {}


THEATRE = web.AppKey("theatre", Theatre)


async def _game(request: web.Request) -> Game:
    wanted = request.match_info["game"]
    if recorded := request.app[THEATRE].recorded:
        if wanted != recorded.id.hex():
            raise Refusal("NotFound", "This file holds another game.")
        return recorded
    if (table := (await request.app[DOOR].hall.room(wanted, owners=True)).table) is None:
        raise Refusal("NotReady", "No peer has sent this game yet; the node keeps trying.")
    return table.game


async def _reel(request: web.Request, *, fresh: bool = False) -> Reel:
    """A node's match may have gone on, or filled in, since it was last asked for `fresh`."""
    theatre, game, match = request.app[THEATRE], await _game(request), int(request.match_info["match"])
    reel = theatre.reels.get((game.id, match))
    if reel is None or (fresh and not theatre.recorded):
        if not theatre.recorded:
            await _fetch_history(request, game)
        reel = await wind(game, match)
    if reel is None:
        raise Refusal("NotFound", f"Nothing of match {match + 1} is here. Pick another.")
    return theatre.reels.put((game.id, match), reel)


async def _fetch_history(request: web.Request, game: Game) -> None:
    fetches, node = request.app[THEATRE].fetches, request.app[DOOR].hall.node
    if game.id not in fetches or fetches[game.id].done():
        fetches[game.id] = node.tasks.spawn(fetch_history(node, game.id))
    await asyncio.wait([fetches[game.id]], timeout=FETCH_PATIENCE_S)


@routes.get("/game/{game}/replay")
async def replay_page(request: web.Request) -> web.Response:
    return page("replay", request.app[DOOR].root, game=(await _game(request)).id.hex())


@routes.get("/game/{game}/replay/matches")
async def matches(request: web.Request) -> web.Response:
    game = await _game(request)
    current = match_of(game, Lineage(game).tip)
    finished = finished_matches(game, RESULTS_LISTED)
    return reply({"game": blocks.game_block(game), "finished": finished, "current": current})


@routes.get(MATCH)
async def outline(request: web.Request) -> web.Response:
    reel = await _reel(request, fresh=True)
    points = [
        {"at": at_ms, "team": TEAMS[1 - mark.rally.towards]}
        for (before, mark), at_ms in zip(pairwise(reel.marks), reel.bounds_ms[1:], strict=False)
        if mark.rally_id != before.rally_id and mark.starts_rally()
    ]
    return reply({"bounds": reel.bounds_ms, "points": points, "whole": reel.whole})


@routes.get(MATCH + r"/legs/{leg:\d{1,12}}")
async def leg(request: web.Request) -> web.Response:
    reel, number = await _reel(request), int(request.match_info["leg"])
    if number >= len(reel.marks):
        raise Refusal("NotFound", f"This match has {len(reel.marks)} legs, counted from 0.")
    return reply({"score": _score(reel, number), "frames": list(map(_frame, reel.frames(number)))})


@routes.get(MATCH + "/unity")
async def unity(request: web.Request) -> web.Response:
    samples = (await _reel(request)).unity()
    return reply([{"at": at_ms, "L": left, "R": right} async for at_ms, left, right in samples])


def _score(reel: Reel, number: int) -> Json:
    mark, rules = reel.marks[number], reel.game.rules
    over = reel.finished and number == len(reel.marks) - 1
    _, left, right = mark.rally[1:4] if over else mark.rally.score_in_play(rules)
    return {
        "L": left,
        "R": right,
        "rally": mark.rally_id.hex(),
        "returns": mark.court.returns,
        "winner": blocks.letter(mark.rally.winner(rules) if over else None),
        "hitter": blocks.letter((LEFT if mark.court.vx > 0 else RIGHT) if mark.court.returns else None),
    }


def _frame(frame: Frame) -> Json:
    court = frame.court
    return {
        "at": frame.at_ms,
        "place": [round(length / UNIT, 2) for length in (court.x, court.y, court.left, court.right)],
        "gauges": {team: tally._asdict() for team, tally in zip(TEAMS, frame.gauges, strict=True)},
    }
