"""What every route works with: the node, the host's room, and a channel for each game with pages."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from aiohttp import web

from node.api.game import GameApi
from node.api.node import NodeApi
from node.errors import Problem
from node.net.address import plain_host
from ui.web.guests.guest_url import GuestUrl
from ui.web.guests.host_settings import Room
from ui.web.guests.logo import Logo
from ui.web.server.capacity import Collector, make_room
from ui.web.server.places import Places
from ui.web.stream.batches import Batches
from ui.web.stream.channel import Channel
from ui.web.stream.clients import Client
from ui.web.stream.commands import built_in_hooks
from ui.web.stream.frames import Json
from ui.web.stream.moves import Moves
from zomes.api.arguments import hash_from
from zomes.api.errors import Refusal
from zomes.api.game import OWNER

LISTING_PATIENCE_S = 1.5
MAX_ADDRESS_CHARS = 45
COOKIE_AGE_S = 30 * 24 * 3600
REMOVED = "The host has removed you from this room."


class AppState:
    def __init__(self, node: NodeApi, logo: Logo | None = None) -> None:
        self.node = node
        self.logo = logo
        self.room = Room(node, make_room())
        self.hooks = built_in_hooks()
        self.collector = Collector()
        self.guest_url: GuestUrl | None = None
        self.channels: dict[bytes, Channel] = {}
        self.places = Places(self.room, self.channels.values())
        self.sockets: set[asyncio.BaseTransport] = set()
        """The connections that have become WebSockets."""
        self.batches = Batches()
        self._listing: asyncio.Task[None] | None = None
        self._listed: list[Json] = []
        node.on_closed = self._close_channel
        self.moves = Moves(node, self.room, self.channel)
        if self.room.settings.owner_name and not node.owner_name:  # Where 0.1.0 kept it.
            with suppress(Problem, Refusal):
                node.rename_owner(self.room.settings.owner_name)

    @property
    def owner_name(self) -> str:
        owner = self.node.current.seats.person(OWNER)
        return owner.name if owner else self.node.owner_name

    def channel(self, game: GameApi) -> Channel:
        if game.id not in self.channels:
            self.channels[game.id] = Channel(self.node, game, self.room)
            self.moves.watch(game)
            games, game_id = self.room.settings.games, game.id.hex()
            if games[-1:] != [game_id]:
                games[:] = [*(other for other in games if other != game_id), game_id]
                with suppress(Problem):  # A full disk must not stop people from watching.
                    self.room.save()
        return self.channels[game.id]

    async def game(self, named: str, *, owners: bool) -> GameApi:
        """The owner may enter any game of the network; a guest only those that the owner has."""
        node, game_id = self.node, hash_from(named, "The game's id")
        if game_id not in node.games:
            if not owners and game_id.hex() not in self.room.settings.games:
                raise Refusal("NotFound", "The host is not in that game. Pick another in the lobby.")
            if not node.holds(game_id):
                await self.listed_games()
            if not node.holds(game_id):
                raise Refusal("NotFound", "This network has no game with that id. Pick one in the lobby.")
        return node.open(game_id)

    async def listed_games(self) -> list[Json]:
        """The network's games. If its nodes are slow to answer, the list is the one from last time."""
        if self._listing is None or self._listing.done():
            self._listing = asyncio.create_task(self._list_games())
        await asyncio.wait([self._listing], timeout=LISTING_PATIENCE_S)
        return self._listed

    def recheck(self, doubted: Callable[[Client], bool]) -> None:
        """Hang up on some pages. Those that may still come in reconnect by themselves."""
        for channel in self.channels.values():
            for client in list(filter(doubted, channel.clients)):
                channel.drop(client)

    def close(self) -> None:
        self.moves.close()
        if self._listing:
            self._listing.cancel()
        while self.channels:
            self.channels.popitem()[1].close()
        self.collector.thaw()

    def _close_channel(self, game: GameApi) -> None:
        if channel := self.channels.pop(game.id, None):
            channel.close()

    async def _list_games(self) -> None:
        with suppress(Refusal):
            self._listed = await self.node.current.call("lobby", "listGames", {})


class Listener(NamedTuple):
    """Which one a request came through is all that makes its sender the owner."""

    app: AppState
    owners: bool
    root: str = "/"
    """The path under which browsers see it; a proxy may add a prefix."""

    def cookie_name(self, purpose: str) -> str:
        """Browsers share cookies between ports, so two nodes on one machine need different names."""
        return f"{purpose}-{self.app.node.agent.hex()[:8]}"

    def guest(self, request: web.Request) -> tuple[str, str] | None:
        """The id and the name in the request's cookie."""
        guest = self.app.room.guest_from(request.cookies.get(self.cookie_name("guest"), ""))
        if guest and guest[0] in self.app.room.removed:
            raise Refusal("Removed", REMOVED)
        return guest

    def address_of(self, request: web.Request) -> str:
        """A proxy adds what it saw to the end of the header."""
        forwarded = request.headers.get("X-Forwarded-For") if self.app.room.proxied else None
        return plain_host((forwarded or request.remote or "").rpartition(",")[2].strip()[:MAX_ADDRESS_CHARS])

    def moderates(self, request: web.Request) -> bool:
        """Whether the request may use the host's controls."""
        return self.owners or self.app.room.trusts(request.cookies.get(self.cookie_name("moderator"), ""))

    def set_cookie(
        self, request: web.Request, response: web.StreamResponse, purpose: str, value: str
    ) -> None:
        secure = request.headers.get("X-Forwarded-Proto") == "https"
        name = self.cookie_name(purpose)
        response.set_cookie(
            name, value, max_age=COOKIE_AGE_S, httponly=True, samesite="Lax", secure=secure or None
        )


LISTENER = web.AppKey("listener", Listener)


async def channel_of(request: web.Request) -> Channel:
    """For routes under /game/{game}."""
    app, owners, _ = request.app[LISTENER]
    return app.channel(await app.game(request.match_info["game"], owners=owners))
