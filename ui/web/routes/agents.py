"""What a program needs in order to play: who the node is, and a sight in each turn."""

import asyncio
from typing import TypedDict

from aiohttp import web

from node.api.sights import SightJson
from ui.web.routes.owner import chosen_game
from ui.web.routes.typed import json_route, takes_game
from ui.web.server.app_state import LISTENER
from zomes.api.values import AgentHash, Hash

routes = web.RouteTableDef()


class NodeJson(TypedDict):
    agent: AgentHash
    game: Hash
    invite: str
    crowdUrl: str | None


@routes.get("/node")
@takes_game
@json_route
async def about(request: web.Request) -> NodeJson:
    """This node's key, its current game, the invite to that, and the guests' address."""
    app, game = request.app[LISTENER].app, await chosen_game(request)
    return {
        "agent": app.node.agent.hex(),
        "game": game.id.hex(),
        "invite": app.node.invites.to(game.id),
        "crowdUrl": app.room.url,
    }


@routes.get("/game/{game}/sight")
@json_route
async def sight(request: web.Request, after: int | None = None) -> SightJson:
    """What a bot in the owner's seat would see. While the turn is still `after`, it waits for the next."""
    app = request.app[LISTENER].app
    game = await app.game(request.match_info["game"], owners=True)
    while (seen := app.node.sight(game))["turn"] == after:
        await asyncio.sleep((game.until_next_turn_ms() + 1) / 1000)  # Just after the node's own tick.
    return seen
