"""Accepts a listener's connections.

uvloop takes one connection for each pass of the loop, and a crowd makes the passes long: a room of
thousands would then let in a few dozen phones a second. This takes a few dozen in a pass.
"""

import asyncio
from collections import Counter
from collections.abc import Container
from socket import socket

from aiohttp import web

from node.tasks import Tasks

ACCEPTS_AT_ONCE = 32
OUT_OF_FILES_PAUSE_S = 0.2
FULL_SHARE = 0.97
"""Of the most connections. A sweep frees the rest, so that the next is some way off."""


class Acceptor:
    def __init__(
        self, sock: socket, server: web.Server, most_connections: int, websockets: Container[object]
    ) -> None:
        """More than `most_connections` would starve the store, or end the loop on Windows."""
        self._listener = sock
        self._server = server
        self._most = most_connections
        self._websockets = websockets
        self._hosts: dict[asyncio.Transport, str] = {}  # Oldest first. Those closed go at the next sweep.
        self._sweep_at = min(ACCEPTS_AT_ONCE, most_connections)
        self._loop = asyncio.get_running_loop()
        self._tasks = Tasks()
        self._entering = 0
        self._listening = self._loop.call_soon(self._listen)
        sock.setblocking(False)

    def close(self) -> None:
        if self._listener.fileno() >= 0:
            self._listening.cancel()
            self._loop.remove_reader(self._listener.fileno())
            self._listener.close()
            self._tasks.cancel()

    def _listen(self) -> None:
        self._loop.add_reader(self._listener.fileno(), self._accept)

    def _accept(self) -> None:
        for _ in range(ACCEPTS_AT_ONCE):
            if len(self._hosts) + self._entering >= self._sweep_at:
                return self._sweep()  # Files are freed on the loop's next pass, which also comes back here.
            try:
                connection, (host, *_) = self._listener.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError:
                return self._pause()
            self._entering += 1
            self._tasks.spawn(self._hand_over(connection, host))

    def _sweep(self) -> None:
        """Near the limit, hang up on the oldest connections of whoever has most, so that none can hold it."""
        hosts = self._hosts = {each: host for each, host in self._hosts.items() if not each.is_closing()}
        if (surplus := len(hosts) + self._entering - int(self._most * FULL_SHARE)) > 0:
            loading = [each for each in hosts if each not in self._websockets]
            held = Counter(map(hosts.__getitem__, loading))
            for each in sorted(loading, key=lambda each: -held[hosts[each]])[:surplus]:
                each.abort()
                del hosts[each]
        self._sweep_at = min(2 * len(hosts) + ACCEPTS_AT_ONCE, self._most)
        if len(hosts) >= self._most:
            self._pause()

    def _pause(self) -> None:
        self._loop.remove_reader(self._listener.fileno())
        self._listening = self._loop.call_later(OUT_OF_FILES_PAUSE_S, self._listen)

    async def _hand_over(self, connection: socket, host: str) -> None:
        try:
            connection.setblocking(False)
            transport, _ = await self._loop.connect_accepted_socket(self._server, connection)
            self._hosts[transport] = host
        except OSError:
            connection.close()  # The client has hung up already.
        finally:
            self._entering -= 1
