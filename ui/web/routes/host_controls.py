"""The controls that run the show. Those of the game's founder or a steward reach every room."""

from collections.abc import Awaitable
from typing import Annotated, TypedDict

from aiohttp import web
from msgspec import UNSET, Meta, UnsetType

from ui.web.routes.guest_controls import NothingJson
from ui.web.routes.typed import json_route
from ui.web.server.app_state import LISTENER, channel_of
from ui.web.stream.channel import Channel
from zomes.api.values import Hash, RulesInput

COUNTDOWN_S = 3

routes = web.RouteTableDef()


class FreshJson(TypedDict):
    game: Hash


async def _shown(channel: Channel, command: Awaitable[None]) -> NothingJson:
    await command
    channel.view.refresh(wholly=True)
    return {}


@routes.post("/game/{game}/host/hold")
@json_route
async def hold(request: web.Request) -> NothingJson:
    """Show the scanning screen, where people practise and nobody scores."""
    channel = await channel_of(request)
    return await _shown(channel, channel.game.show.hold())


@routes.post("/game/{game}/host/pause")
@json_route
async def pause(request: web.Request) -> NothingJson:
    """Stop play where it is."""
    channel = await channel_of(request)
    return await _shown(channel, channel.game.show.pause())


@routes.post("/game/{game}/host/start")
@json_route
async def start(
    request: web.Request, seconds: Annotated[int, Meta(ge=0, le=60)] = COUNTDOWN_S, unattended: bool = False
) -> NothingJson:
    """Count down, and end a pause or begin a match. An unattended match is followed by the next."""
    channel = await channel_of(request)
    return await _shown(channel, channel.game.show.start(seconds * 1000, unattended=unattended))


@routes.post("/game/{game}/host/fresh")
@json_route
async def fresh(
    request: web.Request, name: str | UnsetType = UNSET, rules: RulesInput | UnsetType = UNSET
) -> FreshJson:
    """Found a game, with the same name and rules unless others are given, and move every seat to it."""
    moves, channel = request.app[LISTENER].app.moves, await channel_of(request)
    changes = {key: value for key, value in (("name", name), ("rules", rules)) if value is not UNSET}
    return {"game": (await moves.fresh(channel.game, changes, COUNTDOWN_S * 1000)).hex()}
