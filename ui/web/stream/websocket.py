"""The server's end of a WebSocket (RFC 6455), once aiohttp has answered the handshake.

aiohttp would keep the request, two tasks and a queue for each phone, and its parser alone needs a private
class. picows cannot take over a connection, and the pages and their sockets share one port. The parser of
`websockets` takes four times as long as this one, which costs a full core some of its phones.
"""

import asyncio
import struct

from aiohttp import WSCloseCode, web

from ui.web.stream.frames import MAX_FRAME_BYTES

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
FINAL = MASKED = 0x80
LONGEST_SHORT = 125
"""A length that fits in the second byte, as that of a control frame must."""
MASK_BYTES = 4
CLOSE_CODES = range(1000, 1004), range(1007, 1015), range(3000, 5000)
_SHORT_HEAD = struct.Struct("!BB")
_number = int.from_bytes  # Looking it up costs as much as the call.


def wire(payload: bytes, opcode: int = TEXT) -> bytes:
    """One unmasked, unfragmented frame (section 5.2)."""
    size = len(payload)
    if size <= LONGEST_SHORT:
        return _SHORT_HEAD.pack(FINAL | opcode, size) + payload
    if size < 1 << 16:
        return struct.pack("!BBH", FINAL | opcode, 126, size) + payload
    return struct.pack("!BBQ", FINAL | opcode, 127, size) + payload


class Handshake(web.WebSocketResponse):
    """Answers the request to upgrade, and no more."""

    def __init__(self) -> None:
        super().__init__(compress=False)

    async def take_connection(self, request: web.Request) -> asyncio.Transport:
        """The caller must give it a protocol before the loop's next pass."""
        await self.prepare(request)
        http = request.protocol
        transport, http.transport = http.transport, None
        if transport is None or transport.is_closing():
            raise ConnectionResetError("The page has hung up.")
        http.connection_lost(None)
        return transport

    async def write_eof(self) -> None:  # type: ignore[override]
        """The connection outlives the response."""


class Violation(Exception):
    """The argument is the code to close with."""


class MessageReader:
    """Turns a client's bytes into calls of the three methods that a subclass supplies."""

    __slots__ = ("_fragments", "_opcode", "_unread", "ended")

    def __init__(self) -> None:
        self.ended = False
        """Once it is set, nothing more is read."""
        self._unread = self._fragments = b""
        self._opcode = CONTINUATION  # That of the message whose fragments are arriving, if there is one.

    def on_message(self, message: str | bytes) -> None:
        raise NotImplementedError

    def on_other_frame(self, reply: bytes) -> None:
        """A ping, a pong or a fragment. Only a ping has a reply."""
        raise NotImplementedError

    def on_end(self, code: int) -> None:
        """The client has closed or broken the protocol, and is owed a close frame with this code."""
        raise NotImplementedError

    def feed(self, data: bytes) -> None:
        data = self._unread + data
        at, size = 0, len(data)
        try:
            while size - at >= 2 and not self.ended:
                length, start = data[at + 1] - MASKED, at + 2
                if length < 0:
                    raise Violation(WSCloseCode.PROTOCOL_ERROR)
                if length > LONGEST_SHORT:
                    start += 2 if length == 126 else 8
                    # While the length is incomplete this is too small, and the frame seems incomplete too.
                    if (length := _number(data[at + 2 : start])) > MAX_FRAME_BYTES:
                        raise Violation(WSCloseCode.MESSAGE_TOO_BIG)
                body = start + MASK_BYTES
                if (end := body + length) > size:
                    break
                mask = (data[start:body] * (length // MASK_BYTES + 1))[:length]
                self._read(data[at], (_number(data[body:end]) ^ _number(mask)).to_bytes(length))
                at = end
        except Violation as violation:
            self._end(violation.args[0])
        self._unread = b"" if self.ended else data[at:]

    def _read(self, head: int, payload: bytes) -> None:
        """A reserved bit makes the opcode an unknown one."""
        opcode = head & ~FINAL
        if opcode > BINARY:
            return self._read_control(head, payload)
        if (opcode == CONTINUATION) == (self._opcode == CONTINUATION):
            raise Violation(WSCloseCode.PROTOCOL_ERROR)
        if opcode == CONTINUATION:
            opcode, payload = self._opcode, self._fragments + payload
            self._opcode, self._fragments = CONTINUATION, b""
            if len(payload) > MAX_FRAME_BYTES:
                raise Violation(WSCloseCode.MESSAGE_TOO_BIG)
        if head < FINAL:
            self._opcode, self._fragments = opcode, payload
            return self.on_other_frame(b"")
        self.on_message(_text(payload) if opcode == TEXT else payload)

    def _read_control(self, head: int, payload: bytes) -> None:
        if (opcode := head - FINAL) not in (CLOSE, PING, PONG) or len(payload) > LONGEST_SHORT:
            raise Violation(WSCloseCode.PROTOCOL_ERROR)
        if opcode != CLOSE:
            return self.on_other_frame(wire(payload, PONG) if opcode == PING else b"")
        if payload and not any(_number(payload[:2]) in codes for codes in CLOSE_CODES):
            raise Violation(WSCloseCode.PROTOCOL_ERROR)
        _text(payload[2:])
        self._end(WSCloseCode.OK)

    def _end(self, code: int) -> None:
        self.ended = True
        self.on_end(code)


def _text(payload: bytes) -> str:
    try:
        return payload.decode()
    except UnicodeDecodeError:
        raise Violation(WSCloseCode.INVALID_TEXT) from None
