"""The HTML pages, on both listeners."""

import io
import re
import secrets
from functools import lru_cache

from aiohttp import web
from aiohttp.http import HttpProcessingError

from node.api.snapshots import game_title
from ui.web.server import assets
from ui.web.server.app_state import LISTENER, AppState, Listener, channel_of
from ui.web.server.assets import page
from ui.web.server.guard import redirect
from ui.web.stream.frames import STATUS_OF
from zomes.api.arguments import MAX_NAME_CHARS, tidy_name
from zomes.api.errors import Refusal, bad_request
from zomes.api.game import OWNER, SeatKind
from zomes.chat import MAX_LINE_CHARS

routes = web.RouteTableDef()
routes.get("/static/{name:.+}")(assets.static_file)


def _name_of(request: web.Request) -> str:
    listener = request.app[LISTENER]
    if listener.owners:
        return listener.app.owner_name
    guest = listener.guest(request)
    return guest[1] if guest else ""


def _login_page(
    listener: Listener, name: str = "", game: str = "", refusal: Refusal | None = None
) -> web.Response:
    status, problem = (STATUS_OF.get(refusal.code, 400), refusal.message) if refusal else (200, "")
    return page("login", listener.root, status, name=name, next=game, problem=problem, longest=MAX_NAME_CHARS)


@routes.get("/")
async def lobby(request: web.Request) -> web.Response:
    app, owners, root = listener = request.app[LISTENER]
    if not (name := _name_of(request)):
        return _login_page(listener)
    current, moved = app.node.current, app.room.settings.moved
    games = [game.summary() for game in sorted(app.node.games.values(), key=lambda game: game is not current)]
    if owners:
        games += [
            game for game in await app.listed_games() if bytes.fromhex(game["game"]) not in app.node.games
        ]
    else:
        games = [game for game in games if game["game"] not in moved]
    return page(
        "lobby", root, name=name, games=games, title=game_title, owners=owners, longest=MAX_NAME_CHARS
    )


@routes.get("/login")
async def login_form(request: web.Request) -> web.Response:
    return _login_page(request.app[LISTENER], _name_of(request))


@routes.post("/login")
async def login(request: web.Request) -> web.Response:
    app, owners, root = listener = request.app[LISTENER]
    try:
        form = await request.post()
    except (ValueError, LookupError, HttpProcessingError):
        raise bad_request("That form could not be read. Send the field name, in UTF-8.") from None
    game = str(form.get("next", ""))
    game = game if re.fullmatch("[0-9a-f]+", game) else ""
    try:
        if not (name := tidy_name(form.get("name", ""))):
            raise bad_request("Type a name to play under.")
        if owners:
            await _name_the_owner(app, name, seat=app.node.fills and game in ("", app.node.current.id.hex()))
        cookie = ("owner", "1") if owners else ("guest", app.room.cookie(_admit_guest(request), name))
    except Refusal as refusal:
        return _login_page(listener, "", game, refusal)
    # With only one game to choose from, the lobby would be one tap too many.
    if not game and len(choices := app.node.games.keys() - map(bytes.fromhex, app.room.settings.moved)) == 1:
        game = choices.pop().hex()
    response = redirect(f"{root}game/{game}" if game else root)
    listener.set_cookie(request, response, *cookie)
    return response


def _admit_guest(request: web.Request) -> str:
    """Gives the guest's id."""
    listener = request.app[LISTENER]
    if known := listener.guest(request):
        return known[0]
    if listener.app.room.settings.locked:
        raise Refusal("Locked", "The host has locked this room. Ask them to open it.")
    return f"g{secrets.token_hex(6)}"


async def _name_the_owner(app: AppState, name: str, *, seat: bool) -> None:
    app.room.settings.owner_name = name
    app.room.save()
    for game in app.node.games.values():
        game.seats.rename(OWNER, name)
    # While the node is catching up this would wait; the game's page then joins by itself.
    if seat and app.node.current.ready and not app.node.current.seats.person(OWNER):
        await app.node.current.seats.join(OWNER, name, SeatKind.OWNER)


@routes.get("/game/{game}")
async def play(request: web.Request) -> web.Response:
    _, owners, root = listener = request.app[LISTENER]
    game = (await channel_of(request)).game_id
    if not _name_of(request):
        return _login_page(listener, game=game)
    return page("play", root, game=game, owners=owners, longest=MAX_LINE_CHARS)


@routes.get("/game/{game}/screen")
async def screen(request: web.Request) -> web.Response:
    app, owners, root = request.app[LISTENER]
    game = (await channel_of(request)).game_id
    if owners and app.guest_url:
        app.guest_url.choose()  # The laptop may have joined the venue's Wi-Fi since the node started.
    return page("screen", root, game=game, owners=owners)


@routes.get("/qr.svg")
async def qr_code(request: web.Request) -> web.Response:
    if (url := request.app[LISTENER].app.room.url) is None:
        raise Refusal("NotFound", "This node takes no guests. Start it with --crowd.")
    return web.Response(body=_qr_svg(url), content_type="image/svg+xml")


@lru_cache(maxsize=1)
def _qr_svg(url: str) -> bytes:
    import segno  # Only a projector needs it, so it stays off the start-up path.

    picture = io.BytesIO()
    segno.make_qr(url, error="m").save(picture, kind="svg", omitsize=True, light="#fff")
    return picture.getvalue()
