"""What every route works with: the node, the host's room, and a channel for each game with pages."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from aiohttp import web

from node.errors import Problem
from node.node import Node
from node.room import Room
from ui.web.capacity import Collector, make_room
from ui.web.channel import Channel
from ui.web.commands import COMMANDS
from ui.web.entrance import Entrance
from ui.web.frames import Json
from ui.web.hooks import Hooks
from ui.web.party import Guest, Party
from zomes.arguments import hash_from
from zomes.errors import Refusal
from zomes.founding import FOUNDING
from zomes.seats import OWNER

LISTING_PATIENCE_S = 1.5
COOKIE_AGE_S = 30 * 24 * 3600
REMOVED = "The host has removed you from this room."


class Hall:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.party = Party(node.store, make_room())
        self.hooks = Hooks(dict(COMMANDS))
        self.collector = Collector()
        self.entrance: Entrance | None = None
        self.channels: dict[bytes, Channel] = {}
        self._listing: asyncio.Task[None] | None = None
        self._listed: list[Json] = []

    @property
    def owner_name(self) -> str:
        table = self.node.current.table
        seat = table.seats.get(OWNER) if table else None
        return seat.name if seat else self.party.kept.owner_name

    def channel(self, room: Room) -> Channel:
        if room.id not in self.channels:
            self.channels[room.id] = Channel(self.node, room, self.party, self.hooks)
            games, game = self.party.kept.games, room.id.hex()
            if games[-1:] != [game]:
                games[:] = [*(other for other in games if other != game), game]
                with suppress(Problem):  # A full disk must not stop people from watching.
                    self.party.save()
        return self.channels[room.id]

    async def room(self, game: str, *, owners: bool) -> Room:
        """The owner may enter any game of the network; a guest only those that the owner has."""
        game_id = hash_from(game, "The game's id")
        if game_id in self.node.rooms:
            return self.node.rooms[game_id]
        if not owners and game_id.hex() not in self.party.kept.games:
            raise Refusal("NotFound", "The host is not in that game. Pick another in the lobby.")
        if not self._holds(game_id):
            await self.listed_games()
        if not self._holds(game_id):
            raise Refusal("NotFound", "This network has no game with that id. Pick one in the lobby.")
        return self.node.open(game_id)

    async def listed_games(self) -> list[Json]:
        """The network's games. If its nodes are slow to answer, the list is the one from last time."""
        if self._listing is None or self._listing.done():
            self._listing = asyncio.create_task(self._list_games())
        await asyncio.wait([self._listing], timeout=LISTING_PATIENCE_S)
        return self._listed

    def close(self) -> None:
        if self._listing:
            self._listing.cancel()
        while self.channels:
            self.channels.popitem()[1].close()
        self.collector.thaw()

    def _holds(self, game_id: bytes) -> bool:
        founding = self.node.get(game_id)
        return founding is not None and founding.type == FOUNDING.name

    async def _list_games(self) -> None:
        with suppress(Refusal):
            self._listed = await self.node.call("lobby", "listGames", {}, self.node.current)


class Door(NamedTuple):
    """A listener. Which one a request came through is all that makes its sender the owner."""

    hall: Hall
    owners: bool
    root: str = "/"
    """The path under which browsers see it; a proxy may add a prefix."""

    def cookie_name(self, purpose: str) -> str:
        """Browsers share cookies between ports, so two nodes on one machine need different names."""
        return f"{purpose}-{self.hall.node.agent.hex()[:8]}"

    def guest(self, request: web.Request) -> Guest | None:
        party = self.hall.party
        guest = party.guest_from(request.cookies.get(self.cookie_name("guest"), ""))
        if guest and guest.id in party.kept.removed:
            raise Refusal("Removed", REMOVED)
        return guest

    def set_cookie(self, request: web.Request, response: web.Response, purpose: str, value: str) -> None:
        secure = request.headers.get("X-Forwarded-Proto") == "https"
        name = self.cookie_name(purpose)
        response.set_cookie(
            name, value, max_age=COOKIE_AGE_S, httponly=True, samesite="Lax", secure=secure or None
        )


DOOR = web.AppKey("door", Door)


async def channel_of(request: web.Request) -> Channel:
    """For routes under /game/{game}."""
    hall, owners, _ = request.app[DOOR]
    return hall.channel(await hall.room(request.match_info["game"], owners=owners))
