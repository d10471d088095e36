"""Passes what arrives on a page's WebSocket to its game."""

from collections.abc import Callable

from ui.web.stream import commands
from ui.web.stream.channel import Channel
from ui.web.stream.clients import SocketClient
from ui.web.stream.hooks import Hooks
from ui.web.stream.websocket import MessageReader


class PageSocket(MessageReader):
    __slots__ = ("_channel", "_client", "_hooks", "_on_lost")

    def __init__(
        self, hooks: Hooks, channel: Channel, client: SocketClient, on_lost: Callable[[SocketClient], None]
    ) -> None:
        super().__init__()
        self._hooks, self._channel, self._client, self._on_lost = hooks, channel, client, on_lost
        client.transport.set_write_buffer_limits(0)

    def on_message(self, message: str | bytes) -> None:
        commands.handle(self._hooks, self._channel, self._client, message)
        self.ended = self._client.closed

    def on_other_frame(self, reply: bytes) -> None:
        if commands.admit(self._channel, self._client) and reply:
            self._client.write(reply)
        self.ended = self._client.closed

    def on_end(self, code: int) -> None:
        self._client.close(code)
        self._channel.drop(self._client)

    def pause_writing(self) -> None:
        self._client.ready = False

    def resume_writing(self) -> None:
        self._client.ready = True

    def connection_lost(self, error: Exception | None) -> None:
        self._channel.drop(self._client)
        self._on_lost(self._client)
