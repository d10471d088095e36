"""The routes that only the owner's listener has. A route added to `routes` here is the owner's alone."""

from collections.abc import Awaitable, Callable
from itertools import islice
from typing import TypedDict

from aiohttp import web

from node.api.game import GameApi
from ui.web.routes import guest_controls, host_controls
from ui.web.routes.typed import json_route
from ui.web.server.app_state import LISTENER, AppState, channel_of
from ui.web.stream.channel import Channel
from ui.web.stream.frames import Json, read_object, reply
from zomes.api.errors import Refusal, bad_request
from zomes.api.values import Team

MAX_GUESTS_LISTED = 50
ACTIONS: dict[str, Callable[[AppState, Channel, Json], Awaitable[Json | None]]] = {
    **host_controls.ACTIONS,
    **guest_controls.ACTIONS,
}

routes = web.RouteTableDef()


class InviteJson(TypedDict):
    invite: str
    caveat: str


class SeatJson(TypedDict):
    """A guest or a bot of this node."""

    id: str
    name: str
    team: Team | None


class AddressJson(TypedDict):
    address: str
    adapter: str


class AddressesJson(TypedDict):
    addresses: list[AddressJson]
    chosen: str | None


class UrlJson(TypedDict):
    url: str | None


async def chosen_game(request: web.Request) -> GameApi:
    """The current game, or that of `?game=ID`."""
    app, game = request.app[LISTENER].app, request.query.get("game")
    return app.node.current if game is None else await app.game(game, owners=True)


@routes.post("/fn/{zome}/{function}")
async def zome_function(request: web.Request) -> web.Response:
    arguments, game = await read_object(request), await chosen_game(request)
    return reply(await game.call(request.match_info["zome"], request.match_info["function"], arguments))


@routes.get("/game/{game}/invite")
@json_route
async def invite(request: web.Request) -> InviteJson:
    """The invite to a game. The caveat is empty unless it works only nearby."""
    channel, invites = await channel_of(request), request.app[LISTENER].app.node.invites
    return {"invite": invites.to(channel.game.id), "caveat": invites.caveat()}


@routes.post("/game/{game}/host/{action}")
async def host_action(request: web.Request) -> web.Response:
    if (action := ACTIONS.get(request.match_info["action"])) is None:
        raise Refusal("NotFound", f"The host's actions are {', '.join(ACTIONS)}.")
    app, channel = request.app[LISTENER].app, await channel_of(request)
    result = await action(app, channel, await read_object(request))
    channel.view.refresh(wholly=True)
    app.room.save()
    return reply(result or {})


@routes.get("/game/{game}/guests")
@json_route
async def guests(request: web.Request, q: str = "") -> list[SeatJson]:
    """The newest guests whose names contain `q`."""
    channel, wanted = await channel_of(request), q.casefold()
    viewers = reversed(channel.presence.viewers.values())
    found = (viewer for viewer in viewers if viewer.is_guest and wanted in viewer.name.casefold())
    return [
        {"id": viewer.id, "name": viewer.name, "team": channel.view.side_of(viewer)}
        for viewer in islice(found, MAX_GUESTS_LISTED)
    ]


@routes.get("/addresses")
@json_route
async def addresses(request: web.Request) -> AddressesJson:
    """The addresses that the QR code can have."""
    guest_url = request.app[LISTENER].app.guest_url
    choices = guest_url.choices() if guest_url else []
    return {
        "addresses": [{"address": choice.address, "adapter": choice.adapter} for choice in choices],
        "chosen": guest_url.address if guest_url else None,
    }


@routes.post("/addresses")
@json_route
async def choose_address(request: web.Request, address: str) -> UrlJson:
    """Choose the QR code's address."""
    app = request.app[LISTENER].app
    if app.guest_url is None or address not in [choice.address for choice in app.guest_url.choices()]:
        raise bad_request("address must be one of those that GET /addresses lists.")
    app.room.settings.address = address
    app.room.save()
    app.guest_url.choose()
    return {"url": app.room.url}
