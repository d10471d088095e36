"""The owner's routes for adding and removing bots."""

from aiohttp import web

from node.api.game import GameApi
from ui.web.routes.owner import chosen_game
from ui.web.server.app_state import LISTENER
from ui.web.stream.frames import Json, read_object, reply
from zomes.api.arguments import only, optional_team

routes = web.RouteTableDef()


def _describe(game: GameApi, seat_id: str) -> Json:
    person = game.seats.person(seat_id)
    return {"id": seat_id, "name": game.bots.bots[seat_id].name, "team": person and person.side}


@routes.get("/bots")
async def list_bots(request: web.Request) -> web.Response:
    game, scripts = await chosen_game(request), request.app[LISTENER].app.node.scripts
    return reply(
        {
            "available": scripts.bot_names(),
            "bots": [_describe(game, seat_id) for seat_id in game.bots.bots],
            "scripts": [
                {"name": s.name, "running": s.running, "problem": s.problem} for s in scripts.files()
            ],
        }
    )


@routes.post("/bots/add")
async def add_bot(request: web.Request) -> web.Response:
    arguments, game = await read_object(request), await chosen_game(request)
    only(arguments, "bot", "team")
    name, team = arguments.get("bot", "human"), optional_team(arguments.get("team"))
    return reply(_describe(game, game.bots.add(request.app[LISTENER].app.node.scripts.bot(name), name, team)))


@routes.post("/bots/remove")
async def remove_bot(request: web.Request) -> web.Response:
    arguments, game = await read_object(request), await chosen_game(request)
    only(arguments, "id")
    game.bots.remove(str(arguments.get("id")))
    return reply(True)
