"""The routes that only the owner's listener has. A route added to `routes` here is the owner's alone."""

from itertools import islice

from aiohttp import web

from node.room import Room
from ui.web import blocks
from ui.web.frames import read_object, reply
from ui.web.hall import DOOR, channel_of
from ui.web.hosting import ACTIONS
from zomes.arguments import only
from zomes.errors import Refusal, bad_request

MAX_GUESTS_LISTED = 50

routes = web.RouteTableDef()


async def chosen_room(request: web.Request) -> Room:
    """The current game, or that of `?game=ID`."""
    hall, game = request.app[DOOR].hall, request.query.get("game")
    return hall.node.current if game is None else await hall.room(game, owners=True)


@routes.post("/fn/{zome}/{function}")
async def zome_function(request: web.Request) -> web.Response:
    hall, arguments = request.app[DOOR].hall, await read_object(request)
    room = await chosen_room(request)
    return reply(
        await hall.node.call(request.match_info["zome"], request.match_info["function"], arguments, room)
    )


@routes.get("/game/{game}/invite")
async def invite(request: web.Request) -> web.Response:
    channel = await channel_of(request)
    return reply({"invite": channel.node.invite(channel.room), "caveat": channel.node.invite_caveat()})


@routes.post("/game/{game}/host/{action}")
async def host_action(request: web.Request) -> web.Response:
    if (action := ACTIONS.get(request.match_info["action"])) is None:
        raise Refusal("NotFound", f"The host's actions are {', '.join(ACTIONS)}.")
    hall, channel = request.app[DOOR].hall, await channel_of(request)
    result = await action(hall, channel, await read_object(request))
    channel.view.refresh(wholly=True)
    hall.party.save()
    return reply(result or {})


@routes.get("/game/{game}/guests")
async def guests(request: web.Request) -> web.Response:
    """The newest guests whose names contain `q`."""
    channel, wanted = await channel_of(request), request.query.get("q", "").casefold()
    viewers = reversed(channel.seating.viewers.values())
    found = (viewer for viewer in viewers if viewer.is_guest and wanted in viewer.name.casefold())
    return reply(
        [
            {"id": viewer.id, "name": viewer.name, "team": blocks.letter(channel.view.standing(viewer)[1])}
            for viewer in islice(found, MAX_GUESTS_LISTED)
        ]
    )


@routes.get("/addresses")
async def addresses(request: web.Request) -> web.Response:
    entrance = request.app[DOOR].hall.entrance
    choices = entrance.choices() if entrance else []
    return reply(
        {"addresses": [choice._asdict() for choice in choices], "chosen": entrance and entrance.address}
    )


@routes.post("/addresses")
async def choose_address(request: web.Request) -> web.Response:
    hall, arguments = request.app[DOOR].hall, await read_object(request)
    only(arguments, "address")
    if hall.entrance is None or arguments.get("address") not in [c.address for c in hall.entrance.choices()]:
        raise bad_request("address must be one of those that GET /addresses lists.")
    hall.party.kept.address = arguments["address"]
    hall.party.save()
    hall.entrance.choose()
    return reply({"url": hall.party.url})
