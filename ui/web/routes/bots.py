"""The owner's routes for adding and removing bots."""

from typing import TypedDict

from aiohttp import web

from node.api.game import GameApi
from ui.web.routes.owner import SeatJson, chosen_game
from ui.web.routes.typed import json_route, takes_game
from ui.web.server.app_state import LISTENER
from zomes.api.arguments import optional_team
from zomes.api.values import Done, Team

routes = web.RouteTableDef()


class ScriptJson(TypedDict):
    name: str
    running: bool
    problem: str


class BotsJson(TypedDict):
    available: list[str]
    bots: list[SeatJson]
    scripts: list[ScriptJson]


def _describe(game: GameApi, seat_id: str) -> SeatJson:
    person = game.seats.person(seat_id)
    return {"id": seat_id, "name": game.bots.bots[seat_id].name, "team": person.side if person else None}


@routes.get("/bots")
@takes_game
@json_route
async def list_bots(request: web.Request) -> BotsJson:
    """The bots that can be added, those in the game, and the scripts."""
    game, scripts = await chosen_game(request), request.app[LISTENER].app.node.scripts
    return {
        "available": scripts.bot_names(),
        "bots": [_describe(game, seat_id) for seat_id in game.bots.bots],
        "scripts": [{"name": s.name, "running": s.running, "problem": s.problem} for s in scripts.files()],
    }


@routes.post("/bots/add")
@takes_game
@json_route
async def add_bot(request: web.Request, bot: str = "human", team: Team | None = None) -> SeatJson:
    """Seat a bot."""
    game, brain = await chosen_game(request), request.app[LISTENER].app.node.scripts.bot(bot)
    return _describe(game, game.bots.add(brain, bot, optional_team(team)))


@routes.post("/bots/remove")
@takes_game
@json_route
async def remove_bot(request: web.Request, id: str) -> Done:
    """Remove a bot, by the id that GET /bots gives."""
    (await chosen_game(request)).bots.remove(id)
    return True
