"""The routes that only the owner's listener has. A route added to `routes` here is the owner's alone."""

from collections.abc import Awaitable, Callable
from itertools import islice

from aiohttp import web

from node.api.game import GameApi
from ui.web.routes import guest_controls, host_controls
from ui.web.server.app_state import LISTENER, AppState, channel_of
from ui.web.stream.channel import Channel
from ui.web.stream.frames import Json, read_object, reply
from zomes.api.arguments import only
from zomes.api.errors import Refusal, bad_request

MAX_GUESTS_LISTED = 50
ACTIONS: dict[str, Callable[[AppState, Channel, Json], Awaitable[Json | None]]] = {
    **host_controls.ACTIONS,
    **guest_controls.ACTIONS,
}

routes = web.RouteTableDef()


async def chosen_game(request: web.Request) -> GameApi:
    """The current game, or that of `?game=ID`."""
    app, game = request.app[LISTENER].app, request.query.get("game")
    return app.node.current if game is None else await app.game(game, owners=True)


@routes.post("/fn/{zome}/{function}")
async def zome_function(request: web.Request) -> web.Response:
    arguments, game = await read_object(request), await chosen_game(request)
    return reply(await game.call(request.match_info["zome"], request.match_info["function"], arguments))


@routes.get("/game/{game}/invite")
async def invite(request: web.Request) -> web.Response:
    channel, invites = await channel_of(request), request.app[LISTENER].app.node.invites
    return reply({"invite": invites.to(channel.game.id), "caveat": invites.caveat()})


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
async def guests(request: web.Request) -> web.Response:
    """The newest guests whose names contain `q`."""
    channel, wanted = await channel_of(request), request.query.get("q", "").casefold()
    viewers = reversed(channel.presence.viewers.values())
    found = (viewer for viewer in viewers if viewer.is_guest and wanted in viewer.name.casefold())
    return reply(
        [
            {"id": viewer.id, "name": viewer.name, "team": channel.view.side_of(viewer)}
            for viewer in islice(found, MAX_GUESTS_LISTED)
        ]
    )


@routes.get("/addresses")
async def addresses(request: web.Request) -> web.Response:
    guest_url = request.app[LISTENER].app.guest_url
    choices = guest_url.choices() if guest_url else []
    return reply(
        {"addresses": [choice._asdict() for choice in choices], "chosen": guest_url and guest_url.address}
    )


@routes.post("/addresses")
async def choose_address(request: web.Request) -> web.Response:
    app, arguments = request.app[LISTENER].app, await read_object(request)
    only(arguments, "address")
    if app.guest_url is None or arguments.get("address") not in [c.address for c in app.guest_url.choices()]:
        raise bad_request("address must be one of those that GET /addresses lists.")
    app.room.settings.address = arguments["address"]
    app.room.save()
    app.guest_url.choose()
    return reply({"url": app.room.url})
