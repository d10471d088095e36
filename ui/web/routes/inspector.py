"""The inspector's page and its JSON, on the owner's listener."""

from aiohttp import web

from node.api.game import GameApi
from node.api.snapshots import game_title
from ui.web.routes.owner import chosen_game
from ui.web.server.app_state import LISTENER
from ui.web.server.assets import page
from ui.web.stream.frames import reply
from zomes.api.arguments import hash_from
from zomes.api.errors import bad_request

routes = web.RouteTableDef()


async def _game(request: web.Request) -> GameApi:
    return (
        await chosen_game(request) if "game" in request.query else request.app[LISTENER].app.node.last_played
    )


@routes.get("/inspector")
async def inspector(request: web.Request) -> web.Response:
    game = await _game(request)
    title = game.info()["name"] if game.found else game_title(game.id.hex(), "")
    return page("inspector", game=game.id.hex(), title=title)


@routes.get("/inspector.json")
async def figures(request: web.Request) -> web.Response:
    before = request.query.get("before")
    if before is not None and not (before.isascii() and before.isdigit() and len(before) < 19):
        raise bad_request("before must be the olderAnchors of an earlier answer.")
    node = request.app[LISTENER].app.node
    return reply(node.inspect(await _game(request), None if before is None else int(before)))


@routes.get("/inspector/anchor.json")
async def anchor(request: web.Request) -> web.Response:
    node, query = request.app[LISTENER].app.node, request.query
    if not (anchor_type := query.get("anchorType")):
        raise bad_request("Name the anchor with anchorType and, if it has one, anchorText.")
    game = hash_from(query["game"], "The game's id") if "game" in query else None
    return reply(await node.inspect_anchor(game, anchor_type, query.get("anchorText", "")))
