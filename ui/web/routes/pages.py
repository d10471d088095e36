"""The HTML pages, on both listeners."""

import io
from contextlib import suppress
from functools import lru_cache

from aiohttp import web

from node.api.snapshots import PRESET_SETTINGS, game_title
from node.archive.highlights import BestRallyJson
from node.errors import Problem
from ui.commands.common import command_line
from ui.web.routes.login import login_page, name_of
from ui.web.routes.typed import json_route
from ui.web.server import assets
from ui.web.server.app_state import LISTENER, channel_of
from ui.web.server.assets import page
from zomes.api.arguments import MAX_NAME_CHARS
from zomes.api.errors import Refusal
from zomes.chat import MAX_LINE_CHARS

routes = web.RouteTableDef()
routes.get("/static/{name:.+}")(assets.static_file)


@routes.get("/")
async def lobby(request: web.Request) -> web.Response:
    app, owners, root = request.app[LISTENER]
    offered = app.room.games_on_offer()
    if scanned := request.query.get("game"):
        known = [*offered, *app.room.settings.games]
        if game := next((game for game in known if game.startswith(scanned.rstrip(".,;:!?)"))), None):
            return assets.redirect(f"{root}game/{game}")
    if not (name := name_of(request)):
        return login_page(request)
    if not owners:
        games = [app.node.games[bytes.fromhex(game)].summary() for game in offered]
    else:
        current = app.node.current
        listed = {bytes.fromhex(game["game"]): game for game in await app.listed_games()}
        others = [one for one in app.node.games.values() if one is not current]
        shown = [current, *(one for one in others if one.id in listed or not one.founder_removed)]
        games = [one.summary() for one in shown]
        games += [game for id, game in listed.items() if id not in app.node.games]
    return page(
        "lobby",
        root,
        name=name,
        games=games,
        title=game_title,
        owners=owners,
        longest=MAX_NAME_CHARS,
        logo=app.logo,
        presets=PRESET_SETTINGS,
    )


@routes.get("/game/{game}")
async def play(request: web.Request) -> web.Response:
    app, owners, root = request.app[LISTENER]
    game = (await channel_of(request)).game_id
    if not name_of(request):
        return login_page(request, game=game)
    join_command = command_line("play", "INVITE")
    return page(
        "play",
        root,
        game=game,
        owners=owners,
        longest=MAX_LINE_CHARS,
        logo=app.logo,
        join_command=join_command,
    )


@routes.get("/game/{game}/screen")
async def screen(request: web.Request) -> web.Response:
    app, owners, root = request.app[LISTENER]
    game = (await channel_of(request)).game_id
    if owners and app.guest_url:
        app.guest_url.choose()  # The laptop may have joined the venue's Wi-Fi since the node started.
    overlay = request.query.get("overlay", "0") != "0"
    if owners and not overlay and app.room.settings.projected != game:
        with suppress(Problem):  # A full disk must not blank the projector.
            app.room.change(projected=game)
    return page("screen", root, game=game, owners=owners, logo=app.logo, overlay=overlay)


@routes.get("/game/{game}/best-rally")
@json_route
async def best_rally(request: web.Request) -> BestRallyJson | None:
    """The longest rally of the match whose result is showing."""
    highlights = (await channel_of(request)).view.show.highlights
    return highlights.best_rally if highlights else None


@routes.get("/logo")
async def logo(request: web.Request) -> web.Response:
    if (chosen := request.app[LISTENER].app.logo) is None:
        raise Refusal("NotFound", "This room has no logo. Start the node with --logo FILE.")
    response = web.Response(body=chosen.picture, content_type=chosen.content_type)
    # An SVG needs its own styles, and must run no script if it is opened by itself.
    response.headers["Content-Security-Policy"] = "sandbox; default-src data:; style-src 'unsafe-inline'"
    return assets.unless_unchanged(request, response, chosen.tag)


@routes.get("/qr.svg")
async def qr_code(request: web.Request) -> web.Response:
    room, game = request.app[LISTENER].app.room, request.query.get("game", "")
    if (url := room.url_to(game) if game in room.settings.games else room.url) is None:
        raise Refusal("NotFound", "This node takes no guests. Start it with --crowd.")
    return qr_picture(url)


def qr_picture(url: str) -> web.Response:
    return web.Response(body=_qr_svg(url), content_type="image/svg+xml")


@lru_cache(maxsize=4)
def _qr_svg(url: str) -> bytes:
    import segno  # Only a projector needs it, so it stays off the start-up path.

    picture = io.BytesIO()
    segno.make_qr(url, error="m").save(picture, kind="svg", omitsize=True, light="#fff")
    return picture.getvalue()
