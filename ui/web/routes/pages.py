"""The HTML pages, on both listeners."""

import io
from functools import lru_cache

from aiohttp import web

from node.api.snapshots import PRESET_SETTINGS, game_title
from ui.commands.common import command_line
from ui.web.routes.login import login_page, name_of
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
    if not (name := name_of(request)):
        return login_page(request)
    current, moved = app.node.current, app.room.settings.moved
    games = [game.summary() for game in sorted(app.node.games.values(), key=lambda game: game is not current)]
    if owners:
        games += [
            game for game in await app.listed_games() if bytes.fromhex(game["game"]) not in app.node.games
        ]
    else:
        games = [game for game in games if game["game"] not in moved]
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
    return page("screen", root, game=game, owners=owners, logo=app.logo)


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
    if (url := request.app[LISTENER].app.room.url) is None:
        raise Refusal("NotFound", "This node takes no guests. Start it with --crowd.")
    return qr_picture(url)


def qr_picture(url: str) -> web.Response:
    return web.Response(body=_qr_svg(url), content_type="image/svg+xml")


@lru_cache(maxsize=1)
def _qr_svg(url: str) -> bytes:
    import segno  # Only a projector needs it, so it stays off the start-up path.

    picture = io.BytesIO()
    segno.make_qr(url, error="m").save(picture, kind="svg", omitsize=True, light="#fff")
    return picture.getvalue()
