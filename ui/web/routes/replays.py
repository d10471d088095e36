"""The replay page and what it asks for."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from node.archive.answers import LegJson, MatchesJson, OutlineJson, UnityJson
from node.archive.replays import MatchName, Replays
from ui.web.routes.typed import json_route
from ui.web.server.assets import page
from zomes.api.values import HASH_DIGITS

MATCH = r"/game/{game}/replay/{match:\d{1,12}|[0-9a-fA-F]{40}}"
FIND_REPLAYS: web.AppKey[Callable[[str], Awaitable[Replays]]] = web.AppKey("find_replays")
"""By a game's id: in a node, or in a file."""

routes = web.RouteTableDef()


def _replays(request: web.Request) -> Awaitable[Replays]:
    return request.app[FIND_REPLAYS](request.match_info["game"])


def _match(request: web.Request) -> MatchName:
    name = request.match_info["match"]
    return bytes.fromhex(name) if len(name) == HASH_DIGITS else int(name)


@routes.get("/game/{game}/replay")
async def replay_page(request: web.Request) -> web.Response:
    return page("replay", game=(await _replays(request)).game_id)


@routes.get("/game/{game}/replay/matches")
@json_route
async def matches(request: web.Request) -> MatchesJson:
    """The matches that can be replayed."""
    return await (await _replays(request)).matches()


@routes.get(MATCH)
@json_route
async def outline(request: web.Request) -> OutlineJson:
    """When a match's legs start, and its points."""
    return await (await _replays(request)).outline(_match(request))


@routes.get(MATCH + r"/legs/{leg:\d{1,12}}")
@json_route
async def leg(request: web.Request) -> LegJson:
    """The frames of one leg."""
    match, number = _match(request), int(request.match_info["leg"])
    return await (await _replays(request)).leg(match, number)


@routes.get(MATCH + "/unity")
@json_route
async def unity(request: web.Request) -> list[UnityJson]:
    """How united each team was, through a match."""
    return await (await _replays(request)).unity(_match(request))
