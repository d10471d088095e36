"""Passes what arrives on a page's WebSocket to its game. The host's pages never wait behind a crowd."""

import asyncio

from ui.web.stream import commands
from ui.web.stream.channel import Channel
from ui.web.stream.clients import SocketClient
from ui.web.stream.hooks import Hooks
from ui.web.stream.websocket import MessageReader


class PageSocket(MessageReader, asyncio.Protocol):
    __slots__ = ("_arrived", "_channel", "_client", "_hooks", "_sockets")

    def __init__(
        self, hooks: Hooks, channel: Channel, client: SocketClient, sockets: set[asyncio.BaseTransport]
    ) -> None:
        """Its transport is among `sockets` for as long as it is open."""
        super().__init__()
        self._hooks, self._channel, self._client, self._sockets = hooks, channel, client, sockets
        self._arrived = b""
        sockets.add(client.transport)
        client.transport.set_write_buffer_limits(0)

    def data_received(self, data: bytes) -> None:
        if self._arrived or self._client.hosts:  # So nothing piles up.
            self._arrived += data
            self._feed_arrived()
        else:
            self._arrived = data
            self._client.batches.read_soon(self._feed_arrived)

    def eof_received(self) -> bool:
        """Closing is slow, so that too waits for its batch."""
        self._client.batches.read_soon(self._drop)
        return True

    def connection_lost(self, error: Exception | None) -> None:
        self._sockets.discard(self._client.transport)
        self._client.batches.read_soon(self._drop)

    def pause_writing(self) -> None:
        self._client.ready = False

    def resume_writing(self) -> None:
        self._client.ready = True

    def on_message(self, message: str | bytes) -> None:
        commands.handle(self._hooks, self._channel, self._client, message)
        self.ended = self._client.closed

    def on_other_frame(self, reply: bytes) -> None:
        if commands.admit(self._channel, self._client) and reply:
            self._client.write(reply)
        self.ended = self._client.closed

    def on_end(self, code: int) -> None:
        self._client.close(code)
        self._drop()

    def _feed_arrived(self) -> None:
        data, self._arrived = self._arrived, b""
        if not self._client.closed:
            self.feed(data)

    def _drop(self) -> None:
        self._channel.drop(self._client)
