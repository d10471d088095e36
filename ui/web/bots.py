"""The owner's routes for adding and removing bots."""

from aiohttp import web

from crdt.court import TEAMS
from node.room import Room
from ui.web import blocks
from ui.web.frames import Json, read_object, reply
from ui.web.owner import chosen_room
from zomes.arguments import only
from zomes.errors import Refusal, bad_request

routes = web.RouteTableDef()


def _describe(room: Room, seat_id: str) -> Json:
    seat = room.table.seats.get(seat_id) if room.table else None
    return {"id": seat_id, "name": room.bots.bots[seat_id].name, "team": seat and blocks.letter(seat.team)}


@routes.get("/bots")
async def list_bots(request: web.Request) -> web.Response:
    room = await chosen_room(request)
    library = room.node.scripts
    return reply(
        {
            "available": library.bot_names(),
            "bots": [_describe(room, seat_id) for seat_id in room.bots.bots],
            "scripts": [
                {"name": s.name, "running": s.running, "problem": s.problem} for s in library.files()
            ],
        }
    )


@routes.post("/bots/add")
async def add_bot(request: web.Request) -> web.Response:
    room, arguments = await chosen_room(request), await read_object(request)
    only(arguments, "bot", "team")
    if (team := arguments.get("team")) not in (None, *TEAMS):
        raise bad_request('team must be "L" or "R".')
    seat_id = room.bots.hire(arguments.get("bot", "human"), TEAMS.index(team) if team else None)
    return reply(_describe(room, seat_id))


@routes.post("/bots/remove")
async def remove_bot(request: web.Request) -> web.Response:
    room, arguments = await chosen_room(request), await read_object(request)
    only(arguments, "id")
    if (seat_id := str(arguments.get("id"))) not in room.bots.bots:
        raise Refusal("NotFound", "No bot in this game has that id. GET /bots lists them.")
    room.bots.remove(seat_id)
    return reply(True)
