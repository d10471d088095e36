"""Requests, replies and one-way messages over links. A message is [kind, request id or 0, *arguments]."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from crdt.codec import Invalid, array, decode_loosely, encode
from node.net.link import ANYONES_MESSAGES, MAX_MESSAGE_BYTES, RECORD_MESSAGES, Link, Message, Route
from node.net.wire import Wire

MAX_REQUEST_ID = 2**32 - 1

T = TypeVar("T")
Handler = Callable[[Link, list[Any]], object]
"""Gives the reply, or raises Invalid."""
Reply = tuple[Any, float, Route]
"""Its value, its round trip and the way it came."""


class _Request:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.reply: Reply | None = None
        self.woken: asyncio.Future[None]

    def wake(self) -> None:
        if not self.woken.done():
            self.woken.set_result(None)


class Rpc:
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self._loop = asyncio.get_running_loop()
        self.handlers: dict[int, Handler] = {
            Message.BYE: lambda link, _: wire.close_link(link),
            Message.RELAY: wire.relay,
            Message.RELAYED: wire.relayed,
        }
        self.arrival: Route | None = None
        """The route by which the message being handled came."""
        self._pending: dict[int, tuple[_Request, float]] = {}
        self._last_id = 0
        wire.on_message = self._dispatch

    def tell(self, link: Link, kind: Message, *args: object) -> None:
        self.wire.send(link, encode([int(kind), 0, *args]))

    async def ask(
        self, link: Link, read: Callable[[Any], T], kind: Message, *args: object, tries: int = 5
    ) -> T | None:
        """What `read` makes of the reply; None if no good one came."""
        if reply := await self.exchange(link, kind, args, tries):
            try:
                return read(reply[0])
            except Invalid:
                self.wire.traffic["malformed"] += 1
        return None

    async def exchange(
        self, link: Link, kind: Message, args: tuple[object, ...], tries: int, route: Route | None = None
    ) -> Reply | None:
        """A late reply to an earlier try still counts."""
        request, request_ids = _Request(link), list[int]()
        try:
            while len(request_ids) < tries and not (request.reply or link.closed):
                self._last_id = self._last_id % MAX_REQUEST_ID + 1
                request_ids.append(self._last_id)
                self._pending[self._last_id] = request, self._loop.time()
                request.woken = self._loop.create_future()
                self.wire.send(link, encode([int(kind), self._last_id, *args]), route)
                timer = self._loop.call_later(link.timeout, request.wake)
                await request.woken
                timer.cancel()
            return request.reply
        finally:
            for request_id in request_ids:
                del self._pending[request_id]

    def _dispatch(self, link: Link, message: bytes, route: Route) -> None:
        try:
            kind, request_id, *args = array(decode_loosely(message), "message", 2, 16)
            if not (type(kind) is type(request_id) is int and 0 <= request_id <= MAX_REQUEST_ID):
                raise Invalid("bad message")
            if kind == Message.REPLY:
                self._replied(link, request_id, array(args, "reply", 1)[0], route)
            elif not (link.usable or kind in ANYONES_MESSAGES or (link.admitted and kind in RECORD_MESSAGES)):
                self.wire.traffic["kept out"] += 1
            elif handler := self.handlers.get(kind):
                self.arrival = route
                result = handler(link, args)
                if request_id:
                    reply = encode([int(Message.REPLY), request_id, result])
                    assert len(reply) <= MAX_MESSAGE_BYTES
                    self.wire.send(link, reply, route)
        except Invalid:
            self.wire.traffic["malformed"] += 1

    def _replied(self, link: Link, request_id: int, value: object, route: Route) -> None:
        request, sent = self._pending.get(request_id, (None, 0.0))
        if request and request.link is link and not request.reply:
            link.timed(round_trip := self._loop.time() - sent)
            request.reply = value, round_trip, route
            request.wake()
