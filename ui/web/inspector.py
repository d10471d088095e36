"""The inspector's page and its JSON, on the owner's listener."""

from aiohttp import web

from crdt.entry import NO_GAME, Anchor
from node.inspector import anchors
from node.inspector.report import report
from ui.web import blocks
from ui.web.assets import page
from ui.web.frames import reply
from ui.web.hall import DOOR
from ui.web.owner import chosen_room
from zomes.arguments import hash_from
from zomes.errors import bad_request
from zomes.founding import GAMES

routes = web.RouteTableDef()


@routes.get("/inspector")
async def inspector(request: web.Request) -> web.Response:
    room = await chosen_room(request)
    title = blocks.game_title(room.id.hex(), room.table.game.name if room.table else "")
    return page("inspector", request.app[DOOR].root, game=room.id.hex(), title=title)


@routes.get("/inspector.json")
async def figures(request: web.Request) -> web.Response:
    before = request.query.get("before")
    if before is not None and not (before.isascii() and before.isdigit() and len(before) < 19):
        raise bad_request("before must be the olderAnchors of an earlier answer.")
    return reply(report(await chosen_room(request), None if before is None else int(before)))


@routes.get("/inspector/anchor.json")
async def anchor(request: web.Request) -> web.Response:
    """The game need not be open here: a node also holds anchors for others."""
    node, query = request.app[DOOR].hall.node, request.query
    if not (anchor_type := query.get("anchorType")):
        raise bad_request("Name the anchor with anchorType and, if it has one, anchorText.")
    if "game" in query:
        game = hash_from(query["game"], "The game's id")
    else:
        game = NO_GAME if anchor_type == GAMES.type else node.current.id
    return reply(await anchors.detail(node, Anchor(game, anchor_type, query.get("anchorText", ""))))
