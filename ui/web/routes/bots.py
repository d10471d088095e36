"""The owner's routes for adding and removing bots."""

from typing import TypedDict

from aiohttp import web

from node.api.game import GameApi
from node.scripting.brain import Brain
from node.scripting.slot import Slot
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
    stale: bool
    helper: bool


class BotJson(SeatJson):
    problem: str


class BotsJson(TypedDict):
    available: list[str]
    bots: list[BotJson]
    scripts: list[ScriptJson]


def _describe(game: GameApi, seat_id: str) -> BotJson:
    bot, person = game.bots.bots[seat_id], game.seats.person(seat_id)
    problem = bot.brain.problem if isinstance(bot.brain, Brain) else ""
    return {"id": seat_id, "name": bot.name, "team": person.side if person else None, "problem": problem}


def _describe_script(slot: Slot) -> ScriptJson:
    return {
        "name": slot.name,
        "running": slot.running,
        "problem": slot.problem,
        "stale": slot.stale,
        "helper": slot.is_helper,
    }


@routes.get("/bots")
@takes_game
@json_route
async def list_bots(request: web.Request) -> BotsJson:
    """The bots that can be added, those in the game, and the scripts."""
    game, scripts = await chosen_game(request), request.app[LISTENER].app.node.scripts
    return {
        "available": scripts.bot_names(),
        "bots": [_describe(game, seat_id) for seat_id in game.bots.bots],
        "scripts": list(map(_describe_script, scripts.files())),
    }


@routes.post("/bots/add")
@takes_game
@json_route
async def add_bot(request: web.Request, bot: str = "human", team: Team | None = None) -> BotJson:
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
