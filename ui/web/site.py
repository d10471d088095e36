"""Starts and stops the two listeners."""

import asyncio
import logging
from ipaddress import ip_address
from socket import SO_SNDBUF, SOL_SOCKET, socket
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError

from node.node import Node
from ui.web import bots, inspector, owner, pages, replays, sockets
from ui.web.capacity import ration
from ui.web.doorman import Doorman
from ui.web.entrance import Entrance, http_origin
from ui.web.guard import guard
from ui.web.hall import DOOR, Door, Hall
from ui.web.hooks import Hooks
from ui.web.scripted import follow_scripts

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
    def __init__(self, hall: Hall, url: str) -> None:
        self.hall = hall
        self.url = url
        self._runners: list[web.AppRunner] = []
        self._doormen: list[Doorman] = []
        self._tending: asyncio.TimerHandle | None = None

    @property
    def crowd_url(self) -> str | None:
        return self.hall.party.url

    @property
    def capacity(self) -> int:
        """How many guests fit."""
        return self.hall.party.capacity

    @property
    def hooks(self) -> Hooks:
        return self.hall.hooks

    async def listen(self, door: Door, listener: socket) -> None:
        app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES[door.owners])
        app[DOOR] = door
        app[replays.THEATRE] = replays.Theatre()
        owners_only = [*owner.routes, *bots.routes, *inspector.routes, *replays.routes]
        app.add_routes([*(owners_only if door.owners else ()), *sockets.routes, *pages.routes])
        most_connections = None if door.owners else ration(self.capacity)
        guests_keep_alive_s = SCARCE_KEEP_ALIVE_S if most_connections else GUESTS_KEEP_ALIVE_S
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=log,
            shutdown_timeout=0.25,
            keepalive_timeout=OWNERS_KEEP_ALIVE_S if door.owners else guests_keep_alive_s,
        )
        await runner.setup()
        self._runners.append(runner)
        assert runner.server
        listener.listen(BACKLOG)
        self._doormen.append(Doorman(listener, runner.server, most_connections))

    def tend(self) -> None:
        connected = self.hall.party.connected
        self.hall.collector.tend(connected)
        wait = TEND_EVERY_S if connected else TEND_ALONE_EVERY_S
        self._tending = asyncio.get_running_loop().call_later(wait, self.tend)

    async def close(self) -> None:
        if self._tending:
            self._tending.cancel()
        for doorman in self._doormen:
            doorman.close()
        self.hall.close()
        await asyncio.gather(*(runner.cleanup() for runner in self._runners))
        self.hall.close()  # Again, for a request that was already under way.


async def serve(
    node: Node, owners: socket, guests: socket | None = None, crowd_url: str | None = None
) -> Site:
    """Serve the owner's pages and API on one bound socket and, given another, the guests' pages on that."""
    hall = Hall(node)
    follow_scripts(hall.hooks, node.scripts)
    host, port = owners.getsockname()[:2]
    site = Site(hall, http_origin("127.0.0.1" if ip_address(host).is_unspecified else host, port))
    await site.listen(Door(hall, owners=True), owners)
    if guests:
        hall.entrance = Entrance(hall.party, guests, crowd_url)
        guests.setsockopt(SOL_SOCKET, SO_SNDBUF, GUEST_SEND_BUFFER_BYTES)
        for room in list(node.rooms.values()):
            hall.channel(room)  # Gives guests their seats back.
        await site.listen(Door(hall, False, urlsplit(hall.party.origin or "/").path), guests)
        site.tend()
    return site
