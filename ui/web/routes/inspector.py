"""The inspector's page and its JSON, on the owner's listener."""

from typing import Annotated, cast

from aiohttp import web
from msgspec import Meta

from node.api.game import GameApi
from node.api.inspection import AnchorDetailJson, InspectionJson
from node.api.snapshots import game_title
from ui.web.routes.owner import chosen_game
from ui.web.routes.typed import json_route, takes_game
from ui.web.server.app_state import LISTENER
from ui.web.server.assets import page
from zomes.api.values import Hash

Older = Annotated[int, Meta(ge=0, le=2**63 - 1, description="the olderAnchors of an earlier answer")]
AnchorType = Annotated[str, Meta(min_length=1, description="an anchor's type, such as members")]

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
@takes_game
@json_route
async def figures(request: web.Request, before: Older | None = None) -> InspectionJson:
    """Everything on the inspector's page."""
    return cast(InspectionJson, await request.app[LISTENER].app.node.inspect(await _game(request), before))


@routes.get("/inspector/anchor.json")
@json_route
async def anchor(
    request: web.Request, anchor_type: AnchorType, anchor_text: str = "", game: Hash | None = None
) -> AnchorDetailJson:
    """One anchor: its holders' copies, and its newest entries."""
    node = request.app[LISTENER].app.node
    found = await node.inspect_anchor(bytes.fromhex(game) if game else None, anchor_type, anchor_text)
    return cast(AnchorDetailJson, found)
