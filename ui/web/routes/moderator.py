"""The moderator's link, which puts the host's controls on a phone. It reaches nothing else of the owner's."""

from collections.abc import Iterable, Iterator
from functools import wraps
from typing import TypedDict, cast

from aiohttp import web
from aiohttp.typedefs import Handler

from ui.web.guests.host_settings import new_key
from ui.web.routes.pages import qr_picture
from ui.web.routes.typed import json_route
from ui.web.server.app_state import LISTENER, channel_of
from ui.web.server.assets import page
from zomes.api.errors import Refusal

routes = web.RouteTableDef()
"""For the owner and for moderators."""
owners_routes = web.RouteTableDef()


class LinkJson(TypedDict):
    url: str


def for_moderators(definitions: Iterable[web.AbstractRouteDef]) -> Iterator[web.RouteDef]:
    """The same routes, for the guests' listener."""
    for route in definitions:
        assert isinstance(route, web.RouteDef)
        yield web.route(route.method, route.path, _guarded(cast(Handler, route.handler)))


def _guarded(handler: Handler) -> Handler:
    @wraps(handler)
    async def guarded(request: web.Request) -> web.StreamResponse:
        if not request.app[LISTENER].moderates(request):
            raise Refusal("NotFound", "That needs the moderator's link. Ask the host for the current one.")
        return await handler(request)

    return guarded


@routes.get("/game/{game}/moderate")
async def controls(request: web.Request) -> web.Response:
    return page("moderator", request.app[LISTENER].root, game=(await channel_of(request)).game_id)


async def _link(request: web.Request) -> str:
    game, room = (await channel_of(request)).game_id, request.app[LISTENER].app.room
    if (url := room.moderator_url(game)) is None:
        raise Refusal("NotFound", "This node takes no guests. Start it with --crowd.")
    return url


@owners_routes.get("/game/{game}/moderator")
@json_route
async def link(request: web.Request) -> LinkJson:
    """A link on the guests' listener to the host's controls."""
    return {"url": await _link(request)}


@owners_routes.get("/game/{game}/moderator.svg")
async def link_as_qr_code(request: web.Request) -> web.Response:
    return qr_picture(await _link(request))


@owners_routes.post("/game/{game}/moderator")
@json_route
async def renew_link(request: web.Request) -> LinkJson:
    """Withdraw the moderator's link from all who have it, and give a new one."""
    await _link(request)
    app = request.app[LISTENER].app
    app.room.change(moderator_key=new_key())
    app.recheck(lambda client: client.hosts and not client.owners)
    return {"url": await _link(request)}
