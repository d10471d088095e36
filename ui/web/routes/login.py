"""The name form, on both listeners."""

import re
import secrets

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ui.web.server.app_state import LISTENER, AppState
from ui.web.server.assets import page, redirect
from ui.web.stream.frames import STATUS_OF
from zomes.api.arguments import MAX_NAME_CHARS, tidy_name
from zomes.api.errors import Refusal, bad_request
from zomes.api.game import OWNER, SeatKind

LOCKED = "The host has locked this room. Ask them to open it."

routes = web.RouteTableDef()


def name_of(request: web.Request) -> str:
    listener = request.app[LISTENER]
    if listener.owners:
        return listener.app.owner_name
    guest = listener.guest(request)
    return guest[1] if guest else ""


def login_page(
    request: web.Request, name: str = "", game: str = "", refusal: Refusal | None = None
) -> web.Response:
    listener = request.app[LISTENER]
    if refusal.code == "Locked" if refusal else _locked_out(request):
        return page("problem", listener.root, 403 if refusal else 200, problem=LOCKED, shut_out=True)
    status, problem = (STATUS_OF.get(refusal.code, 400), refusal.message) if refusal else (200, "")
    form = {"name": name, "next": game, "problem": problem, "longest": MAX_NAME_CHARS}
    return page("login", listener.root, status, logo=listener.app.logo, **form)


@routes.get("/login")
async def login_form(request: web.Request) -> web.Response:
    return login_page(request, name_of(request))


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
        cookie = ("owner", "1") if owners else ("guest", await _guests_cookie(request, name))
    except Refusal as refusal:
        return login_page(request, "", game, refusal)
    # With one game to choose from, or one on the projector, the lobby would be one tap too many.
    choices = app.room.games_on_offer()
    if not game and choices and (len(choices) == 1 or (app.room.settings.projected and not owners)):
        game = choices[0]
    response = redirect(f"{root}game/{game}" if game else root)
    listener.set_cookie(request, response, *cookie)
    return response


def _locked_out(request: web.Request) -> bool:
    listener = request.app[LISTENER]
    return listener.app.room.settings.locked and not (listener.owners or listener.guest(request))


async def _guests_cookie(request: web.Request, name: str) -> str:
    listener = request.app[LISTENER]
    if _locked_out(request):
        raise Refusal("Locked", LOCKED)
    if moderate := listener.app.hooks.moderate:
        await moderate("name", name)
    known = listener.guest(request)
    return listener.app.room.cookie(known[0] if known else f"g{secrets.token_hex(6)}", name)


async def _name_the_owner(app: AppState, name: str, *, seat: bool) -> None:
    app.node.rename_owner(name)
    for channel in app.channels.values():
        channel.presence.viewer(OWNER, name, SeatKind.OWNER)  # For the pages that are watching.
    game = app.channel(app.node.current).game  # Its channel knows who left before a restart.
    # While the node is catching up this would wait; the game's page then joins by itself.
    if seat and game.ready and not (game.seats.person(OWNER) or OWNER in game.seats.sitting_out):
        await game.seats.join(OWNER, name, SeatKind.OWNER)
