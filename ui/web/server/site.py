"""Starts and stops the two listeners."""

import asyncio
import logging
from socket import SO_SNDBUF, SOL_SOCKET, socket
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError

from node.api.node import NodeApi
from node.archive.replays import Replays
from ui.web.guests.guest_url import GuestUrl
from ui.web.guests.logo import Logo
from ui.web.routes import (
    agents,
    bots,
    guest_controls,
    host_controls,
    inspector,
    login,
    moderator,
    openapi,
    owner,
    pages,
    replays,
    sockets,
)
from ui.web.server.acceptor import Acceptor
from ui.web.server.app_state import LISTENER, AppState, Listener
from ui.web.server.capacity import FEW_GUESTS, most_connections
from ui.web.server.guard import guard
from ui.web.server.owner_access import OWNER_ACCESS, OwnerAccess
from ui.web.stream.hooks import Hooks
from ui.web.stream.script_hooks import follow_scripts

MAX_BODY_BYTES = {True: 64 * 1024, False: 4 * 1024}  # For the owner, and for guests.
OWNERS_KEEP_ALIVE_S = 600
# A phone that has loaded the page leaves six connections behind.
GUESTS_KEEP_ALIVE_S = 15
SCARCE_KEEP_ALIVE_S = 2
GUEST_SEND_BUFFER_BYTES = 32 * 1024
"""Small, so that a stalled phone is noticed before stale frames pile up for it."""
BACKLOG = 4096
TEND_EVERY_S = 1
TEND_ALONE_EVERY_S = 2

log = logging.getLogger(__name__)
# Bytes that are not HTTP, and phones that hang up, are the client's trouble and need no traceback.
CLIENT_FAULTS = HttpProcessingError, web.RequestPayloadError, ConnectionError
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], CLIENT_FAULTS)))


class Site:
    def __init__(self, app: AppState, access: OwnerAccess) -> None:
        self.app = app
        self.access = access
        self.url = access.url
        self._runners: list[web.AppRunner] = []
        self._acceptors: list[Acceptor] = []
        self._tending: asyncio.TimerHandle | None = None

    @property
    def crowd_url(self) -> str | None:
        return self.app.room.url

    @property
    def capacity(self) -> int:
        """How many guests fit."""
        return self.app.room.capacity

    @property
    def hooks(self) -> Hooks:
        return self.app.hooks

    async def listen(self, listener: Listener, sock: socket) -> None:
        app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES[listener.owners])
        app[LISTENER] = listener
        app[OWNER_ACCESS] = self.access
        app[replays.FIND_REPLAYS] = self._find_replays
        hosts = [*guest_controls.routes, *host_controls.routes, *moderator.routes]
        if listener.owners:
            app.add_routes([*hosts, *owner.routes, *moderator.owners_routes, *bots.routes])
            app.add_routes([*inspector.routes, *replays.routes, *agents.routes, *openapi.routes])
        else:
            app.add_routes(moderator.for_moderators(hosts))
        app.add_routes([*sockets.routes, *login.routes, *pages.routes])
        guests_keep_alive_s = SCARCE_KEEP_ALIVE_S if self.capacity <= FEW_GUESTS else GUESTS_KEEP_ALIVE_S
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=log,
            shutdown_timeout=0.25,
            keepalive_timeout=OWNERS_KEEP_ALIVE_S if listener.owners else guests_keep_alive_s,
        )
        await runner.setup()
        self._runners.append(runner)
        assert runner.server
        sock.listen(BACKLOG)
        self._acceptors.append(
            Acceptor(sock, runner.server, most_connections(self.capacity), self.app.sockets)
        )

    async def listen_for_owner(self, sock: socket) -> None:
        await self.listen(Listener(self.app, owners=True), sock)

    async def _find_replays(self, game: str) -> Replays:
        return self.app.node.replays(await self.app.game(game, owners=True))

    def tend(self) -> None:
        connected = self.app.room.connected
        self.app.collector.tend(connected + sum(each.presence.absent for each in self.app.channels.values()))
        loop = asyncio.get_running_loop()
        if self.app.guest_url and any(channel.clients for channel in self.app.channels.values()):
            # The laptop may have changed network. Some systems are slow to list their adapters.
            loop.run_in_executor(None, self.app.guest_url.choose)
        wait = TEND_EVERY_S if connected else TEND_ALONE_EVERY_S
        self._tending = loop.call_later(wait, self.tend)

    async def close(self) -> None:
        if self._tending:
            self._tending.cancel()
        for acceptor in self._acceptors:
            acceptor.close()
        self.app.close()
        await asyncio.gather(*(runner.cleanup() for runner in self._runners))
        self.app.close()  # Again, for a request that was already under way.


async def serve(
    node: NodeApi,
    owners: socket,
    guests: socket | None = None,
    crowd_url: str | None = None,
    logo: Logo | None = None,
    access: OwnerAccess | None = None,
) -> Site:
    """Serve the owner's pages and API on one bound socket and, given another, the guests' pages on that."""
    app = AppState(node, logo)
    follow_scripts(app.hooks, node.scripts)
    site = Site(app, access or OwnerAccess(owners))
    await site.listen_for_owner(owners)
    if guests:
        app.guest_url = GuestUrl(app.room, guests, crowd_url)
        guests.setsockopt(SOL_SOCKET, SO_SNDBUF, GUEST_SEND_BUFFER_BYTES)
        for game in list(node.games.values()):
            app.channel(game)  # Gives guests their seats back.
        await site.listen(Listener(app, False, urlsplit(app.room.origin or "/").path), guests)
        site.tend()
    return site
