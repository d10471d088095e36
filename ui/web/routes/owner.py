"""The routes that only the owner's listener has. A route added to `routes` here is the owner's alone."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from typing import TypedDict

import orjson
from aiohttp import web

from node.api.game import GameApi
from ui.web.routes.guest_controls import UrlJson
from ui.web.routes.typed import json_route
from ui.web.server.app_state import LISTENER, channel_of
from ui.web.stream.frames import read_object, reply
from zomes.api.errors import bad_request
from zomes.api.values import Hash, Team

PIECE_BYTES = 256 * 1024

routes = web.RouteTableDef()


class InviteJson(TypedDict):
    invite: str
    caveat: str


class SeatJson(TypedDict):
    """A bot of this node."""

    id: str
    name: str
    team: Team | None


class AddressJson(TypedDict):
    address: str
    adapter: str


class AddressesJson(TypedDict):
    addresses: list[AddressJson]
    chosen: str | None


class FreedJson(TypedDict):
    freedBytes: int


async def chosen_game(request: web.Request) -> GameApi:
    """The current game, or that of `?game=ID`."""
    app, game = request.app[LISTENER].app, request.query.get("game")
    return app.node.current if game is None else await app.game(game, owners=True)


@routes.post("/fn/{zome}/{function}")
async def zome_function(request: web.Request) -> web.Response:
    arguments, game = await read_object(request), await chosen_game(request)
    answer = await game.answer(request.match_info["zome"], request.match_info["function"], arguments)
    return await _long_reply(answer) if isinstance(answer, AsyncIterator) else reply(answer)


async def _long_reply(items: AsyncIterator[object]) -> web.Response:
    """In pieces: a long list would stall play as it was encoded, copied, freed or searched for cycles."""
    pieces, comma = deque([bytearray(b"[")]), b""
    async for item in items:
        if len(pieces[-1]) > PIECE_BYTES:
            pieces.append(bytearray())
        pieces[-1] += comma + orjson.dumps(item)
        comma = b","
    pieces[-1] += b"]"

    async def one_by_one() -> AsyncIterator[bytearray]:
        while pieces:
            yield pieces.popleft()
            await asyncio.sleep(0)

    return web.Response(body=one_by_one() if len(pieces) > 1 else pieces[0], content_type="application/json")


@routes.get("/game/{game}/invite")
@json_route
async def invite(request: web.Request) -> InviteJson:
    """The invite to a game. The caveat is empty unless it works only nearby."""
    channel, invites = await channel_of(request), request.app[LISTENER].app.node.invites
    return {"invite": invites.to(channel.game.id), "caveat": invites.caveat()}


@routes.post("/games/delete")
@json_route
async def delete_games(request: web.Request, games: list[Hash]) -> FreedJson:
    """Delete games from this node's store. A new game takes the current one's place."""
    app = request.app[LISTENER].app
    freed = await app.node.delete(set(map(bytes.fromhex, games)))
    app.room.forget_deleted_games()
    return {"freedBytes": freed}


@routes.get("/addresses")
@json_route
async def addresses(request: web.Request) -> AddressesJson:
    """The addresses that the QR code can have."""
    guest_url = request.app[LISTENER].app.guest_url
    choices = guest_url.choices() if guest_url else []
    return {
        "addresses": [{"address": choice.address, "adapter": choice.adapter} for choice in choices],
        "chosen": guest_url.address if guest_url else None,
    }


@routes.post("/addresses")
@json_route
async def choose_address(request: web.Request, address: str) -> UrlJson:
    """Choose the QR code's address."""
    app = request.app[LISTENER].app
    if app.guest_url is None or address not in [choice.address for choice in app.guest_url.choices()]:
        raise bad_request("address must be one of those that GET /addresses lists.")
    app.room.change(address=address)
    app.guest_url.choose()
    return {"url": app.room.url}
