"""Who is in which game. Nodes tell the game's other players, and the nodes nearest to its id in the DHT."""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple

from cachetools import FIFOCache

from crdt.codec import Invalid, array, blob
from node.net.address import PEER_BYTES, Contact
from node.net.link import Link, Message
from node.net.rpc import Rpc

LISTING_LIFE_S = 150.0
MAX_GAMES = 256
MAX_PLAYERS = 1024
PAGE_CONTACTS = 16
OUTSIDE, JOINING, READY = 0, 1, 2
"""A node's part in a game. It is ready once it has caught up for the first time."""


class Listing(NamedTuple):
    part: int
    """That of the node which answered."""
    contacts: list[Contact]


def _read_part(value: object) -> int:
    if type(value) is not int or value not in (OUTSIDE, JOINING, READY):
        raise Invalid("bad part")
    return value


def _read_listing(value: object) -> Listing:
    part, contacts = array(value, "players", 2)
    return Listing(
        _read_part(part), [Contact.unpack(c) for c in array(contacts, "players", 0, PAGE_CONTACTS)]
    )


class Directory:
    def __init__(
        self, rpc: Rpc, part: Callable[[bytes], int], met: Callable[[bytes, Link, int], None]
    ) -> None:
        """`part` gives this node's part in a game, and `met` hears of each peer's."""
        self._rpc = rpc
        self.part = part
        self._met = met
        self._loop = asyncio.get_running_loop()
        self._games: FIFOCache[bytes, FIFOCache[Link, None]] = FIFOCache(MAX_GAMES)
        rpc.handlers[Message.PLAYERS] = self._on_players

    def games(self) -> list[bytes]:
        return list(self._games)

    def players(self, game: bytes) -> list[Link]:
        since = self._loop.time() - LISTING_LIFE_S
        return [link for link in self._games.get(game, ()) if link.heard > since and not link.closed]

    async def ask(self, link: Link, game: bytes, *, with_contacts: bool = True) -> Listing | None:
        """Tell a peer this node's part in a game, and learn its own and whom it knows there."""
        contacts: list[Contact] = []
        after = b"" if with_contacts else None
        while page := await self._rpc.ask(link, _read_listing, Message.PLAYERS, game, self.part(game), after):
            self._note(game, link, page.part)
            contacts += page.contacts
            if len(page.contacts) < PAGE_CONTACTS or len(contacts) >= MAX_PLAYERS:
                return Listing(page.part, contacts)
            after = contacts[-1].peer
        return None

    def say_gone(self, link: Link, game: bytes) -> None:
        """Tell a peer that takes this node to be in a game that it has closed."""
        self._rpc.tell(link, Message.PLAYERS, blob(game, "game"), OUTSIDE, None)

    def _note(self, game: bytes, link: Link, part: int) -> None:
        if part != OUTSIDE:
            players = self._games[game] = self._games.get(game) or FIFOCache(MAX_PLAYERS)
            players[link] = None
        elif game in self._games:
            self._games[game].pop(link, None)
        self._met(game, link, part)

    def _on_players(self, link: Link, args: list[Any]) -> list[Any]:
        game, part, after = array(args, "players", 3)
        self._note(blob(game, "game"), link, _read_part(part))
        if after is None:
            return [self.part(game), []]
        after = after and blob(after, "players", PEER_BYTES) if type(after) is bytes else b""
        others = sorted(
            (o for o in self.players(game) if o is not link and o.peer > after), key=lambda o: o.peer
        )
        return [self.part(game), [other.contact(link).pack() for other in others[:PAGE_CONTACTS]]]
