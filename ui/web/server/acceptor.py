"""Accepts a listener's connections.

uvloop takes one connection for each pass of the loop, and a crowd makes the passes long: a room of
thousands would then let in a few dozen phones a second. This takes all that are waiting.
"""

import asyncio
from socket import socket

from aiohttp import web

from node.tasks import Tasks

ACCEPTS_AT_ONCE = 64
OUT_OF_FILES_PAUSE_S = 0.2


class Acceptor:
    def __init__(self, sock: socket, server: web.Server, most_connections: int | None) -> None:
        """Hangs up beyond `most_connections`: more would starve the store, or end the loop on Windows."""
        self._listener = sock
        self._server = server
        self._most = most_connections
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
            try:
                connection = self._listener.accept()[0]
            except (BlockingIOError, ConnectionError):
                return
            except OSError:
                self._loop.remove_reader(self._listener.fileno())
                self._listening = self._loop.call_later(OUT_OF_FILES_PAUSE_S, self._listen)
                return
            if self._most and len(self._server.connections) + self._entering >= self._most:
                connection.close()
            else:
                self._entering += 1
                self._tasks.spawn(self._hand_over(connection))

    async def _hand_over(self, connection: socket) -> None:
        try:
            connection.setblocking(False)
            await self._loop.connect_accepted_socket(self._server, connection)
        except OSError:
            connection.close()  # The client has hung up already.
        finally:
            self._entering -= 1
