"""The HTML pages, on both listeners."""

import io
import re
import secrets
from functools import lru_cache

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ui.web import assets, blocks
from ui.web.assets import Markup, fragment, page
from ui.web.frames import STATUS_OF, Json
from ui.web.guard import redirect
from ui.web.hall import DOOR, Door, Hall, channel_of
from ui.web.party import Guest
from zomes.arguments import MAX_NAME_CHARS, tidy_name
from zomes.chat import MAX_LINE_CHARS
from zomes.errors import Refusal, bad_request
from zomes.membership import Kind
from zomes.seats import OWNER

routes = web.RouteTableDef()
routes.get("/static/{name:.+}")(assets.static_file)


def _name_of(request: web.Request) -> str:
    door = request.app[DOOR]
    if door.owners:
        return door.hall.owner_name
    guest = door.guest(request)
    return guest.name if guest else ""


def _login_page(door: Door, name: str = "", game: str = "", refusal: Refusal | None = None) -> web.Response:
    status, problem = (STATUS_OF.get(refusal.code, 400), refusal.message) if refusal else (200, "")
    return page("login", door.root, status, name=name, next=game, problem=problem, longest=MAX_NAME_CHARS)


@routes.get("/")
async def lobby(request: web.Request) -> web.Response:
    hall, owners, root = door = request.app[DOOR]
    if not (name := _name_of(request)):
        return _login_page(door)
    games = {
        game["game"]: game
        for game in _open_games(hall)
        if owners or game["game"] not in hall.party.kept.moved
    }
    if owners:
        for game in await hall.listed_games():
            games.setdefault(game["game"], game)
    rows = Markup("".join(_game_row(root, game) for game in games.values()))
    owner = fragment("found", root=root, longest=MAX_NAME_CHARS) if owners else ""
    return page("lobby", root, name=name, games=rows, owner=owner)


def _open_games(hall: Hall) -> list[Json]:
    """Shaped like the lobby zome's list, but exact, since this node reduces these games itself."""
    games: list[Json] = []
    for room in sorted(hall.node.rooms.values(), key=lambda room: room is not hall.node.current):
        game: Json = {"game": room.id.hex(), "name": "", "rules": None, "scoreL": 0, "scoreR": 0}
        if table := room.table:
            game["scoreL"], game["scoreR"] = table.game.view().score
            game["players"] = sum(table.seats.counts(team).people for team in (0, 1))
            game |= {"name": table.game.name, "rules": table.game.rules.settings()}
        games.append(game)
    return games


def _game_row(root: str, game: Json) -> Markup:
    about = "Looking for its nodes"
    if rules := game["rules"]:
        players = f"{game['players']:,} player{'' if game['players'] == 1 else 's'}"
        about = f"{players} · {rules['base']} rules · first to {rules['points']}"
    title = blocks.game_title(game["game"], game["name"])
    return fragment(
        "game",
        root=root,
        id=game["game"],
        name=title,
        about=about,
        scoreL=game["scoreL"],
        scoreR=game["scoreR"],
    )


@routes.get("/login")
async def login_form(request: web.Request) -> web.Response:
    return _login_page(request.app[DOOR], _name_of(request))


@routes.post("/login")
async def login(request: web.Request) -> web.Response:
    hall, owners, root = door = request.app[DOOR]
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
            await _name_the_owner(
                hall, name, seat=hall.node.fills and game in ("", hall.node.current.id.hex())
            )
        cookie = ("owner", "1") if owners else ("guest", hall.party.ticket(_admit_guest(request, name)))
    except Refusal as refusal:
        return _login_page(door, "", game, refusal)
    # With only one game to choose from, the lobby would be one tap too many.
    if not game and len(choices := hall.node.rooms.keys() - map(bytes.fromhex, hall.party.kept.moved)) == 1:
        game = choices.pop().hex()
    response = redirect(f"{root}game/{game}" if game else root)
    door.set_cookie(request, response, *cookie)
    return response


def _admit_guest(request: web.Request, name: str) -> Guest:
    door = request.app[DOOR]
    if known := door.guest(request):
        return Guest(known.id, name)
    if door.hall.party.kept.locked:
        raise Refusal("Locked", "The host has locked this room. Ask them to open it.")
    return Guest(f"g{secrets.token_hex(6)}", name)


async def _name_the_owner(hall: Hall, name: str, *, seat: bool) -> None:
    hall.party.kept.owner_name = name
    hall.party.save()
    for room in hall.node.rooms.values():
        if room.table and (seated := room.table.seats.get(OWNER)):
            room.table.seats.rename(seated, name)
    current = hall.node.current
    # While the node is catching up this would wait; the game's page then joins by itself.
    if seat and current.table and current.table.seats.caught_up and not current.table.seats.get(OWNER):
        await current.table.seats.join(OWNER, name, Kind.OWNER)


@routes.get("/game/{game}")
async def play(request: web.Request) -> web.Response:
    _, owners, root = door = request.app[DOOR]
    game = (await channel_of(request)).game_id
    if not _name_of(request):
        return _login_page(door, game=game)
    parts = {"phases": fragment("phases"), "bots": fragment("bots")}
    owner = fragment("owner", root=root, game=game, **parts) if owners else ""
    return page("play", root, game=game, role=_role(owners), owner=owner, longest=MAX_LINE_CHARS)


@routes.get("/game/{game}/screen")
async def screen(request: web.Request) -> web.Response:
    hall, owners, root = request.app[DOOR]
    game = (await channel_of(request)).game_id
    if owners and hall.entrance:
        hall.entrance.choose()  # The laptop may have joined the venue's Wi-Fi since the node started.
    return page("screen", root, game=game, role=_role(owners), owner=fragment("phases") if owners else "")


def _role(owners: bool) -> str:
    return (Kind.OWNER if owners else Kind.GUEST).value


@routes.get("/qr.svg")
async def qr_code(request: web.Request) -> web.Response:
    if (url := request.app[DOOR].hall.party.url) is None:
        raise Refusal("NotFound", "This node takes no guests. Start it with --crowd.")
    return web.Response(body=_qr_svg(url), content_type="image/svg+xml")


@lru_cache(maxsize=1)
def _qr_svg(url: str) -> bytes:
    import segno  # Only a projector needs it, so it stays off the start-up path.

    picture = io.BytesIO()
    segno.make_qr(url, error="m").save(picture, kind="svg", omitsize=True, light="#fff")
    return picture.getvalue()
