"""The node's end of RFC 6455."""

import asyncio
import random
from itertools import cycle, pairwise

import aiohttp
import pytest

from tests.ui.harness import until
from ui.web.stream.frames import MAX_FRAME_BYTES
from ui.web.stream.websocket import MessageReader

MASK = b"\x37\xfa\x21\x3d"


def masked(head, payload=b"", mask=MASK):
    size = len(payload)
    length = bytes([0x80 | size]) if size < 126 else b"\xfe" + size.to_bytes(2)
    return bytes([head]) + length + mask + bytes(a ^ b for a, b in zip(payload, cycle(mask)))


class Recorder(MessageReader):
    def __init__(self, *pieces):
        super().__init__()
        self.messages, self.replies, self.codes = [], [], []
        for piece in pieces:
            self.feed(piece)

    def on_message(self, message):
        self.messages.append(message)

    def on_other_frame(self, reply):
        self.replies += filter(None, [reply])

    def on_end(self, code):
        self.codes.append(code)


def cut(chance, data, most):
    cuts = sorted(chance.choices(range(len(data) + 1), k=chance.randint(0, most)))
    return [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]


def test_the_example_in_the_rfc():
    assert Recorder(bytes.fromhex("818537fa213d7f9f4d5158")).messages == ["Hello"]


@pytest.mark.parametrize("seed", range(20))
def test_messages_arrive_whole_however_they_are_fragmented_and_cut(seed):
    chance, messages, pings, stream = random.Random(seed), [], [], b""
    for size in chance.choices([0, 1, 3, 40, 125, 126, 127, MAX_FRAME_BYTES], k=12):
        text = "é" * (size // 2) + "x" * (size % 2)
        messages.append(message := chance.choice([text, chance.randbytes(size)]))
        opcode = 1 if message is text else 2
        fragments = cut(chance, text.encode() if message is text else message, 2)
        for number, fragment in enumerate(fragments, 1):
            head = 0x80 * (number == len(fragments)) | opcode * (number == 1)
            pings.append(chance.randbytes(chance.choice([0, 125])))
            stream += masked(head, fragment, chance.randbytes(4)) + masked(0x89, pings[-1]) + masked(0x8A)
    pieces = cut(chance, stream, 40) if seed else [bytes([byte]) for byte in stream]
    reader = Recorder(*pieces)
    assert (reader.messages, reader.codes) == (messages, [])
    assert reader.replies == [bytes([0x8A, len(ping)]) + ping for ping in pings]


ENDINGS = {
    "a close": (masked(0x88, b"\x03\xe9bye"), 1000),
    "a close with no code": (masked(0x88), 1000),
    "a close with half a code": (masked(0x88, b"\x03"), 1002),
    "a close with a reserved code": (masked(0x88, (1005).to_bytes(2)), 1002),
    "a close with bad UTF-8": (masked(0x88, b"\x03\xe8\xff"), 1007),
    "no mask": (b"\x81\x02{}", 1002),
    "a reserved bit": (masked(0xC1, b"{}"), 1002),
    "a reserved opcode": (masked(0x83), 1002),
    "a fragmented ping": (masked(0x09), 1002),
    "a long ping": (masked(0x89, bytes(126)), 1002),
    "a continuation of nothing": (masked(0x80, b"x"), 1002),
    "a message within a message": (masked(0x01) + masked(0x81), 1002),
    "bad UTF-8": (masked(0x01, b"\xed") + masked(0x80, b"\xa0\x80"), 1007),
    "a long frame's header": (masked(0x81, bytes(MAX_FRAME_BYTES + 1))[:4], 1009),
    "a vast frame's header": (b"\x82\xff" + (1 << 62).to_bytes(8), 1009),
    "too much in fragments": (masked(0x02, bytes(MAX_FRAME_BYTES)) + masked(0x00, b"x"), 1009),
}


@pytest.mark.parametrize(("ending", "code"), ENDINGS.values(), ids=ENDINGS)
def test_what_ends_a_connection(ending, code):
    reader = Recorder(masked(0x81, b"before") + ending)
    assert reader.codes == [code]
    reader.feed(masked(0x81, b"after"))
    assert (reader.messages, reader.codes) == (["before"], [code])


async def test_a_client_gets_its_pong_and_its_close_and_the_node_keeps_nothing(venue):
    host = await venue.host()
    socket = await host.http.ws_connect(f"{host.url}/game/{host.game}/ws", autoping=False)
    await socket.ping(b"there?")
    assert await anext(m.data async for m in socket if m.type is aiohttp.WSMsgType.PONG) == b"there?"
    await socket.close()
    assert socket.close_code == aiohttp.WSCloseCode.OK
    await until(lambda: not (host.channel.clients or host.site.app.sockets))


async def test_an_open_socket_has_no_task(venue):
    host = await venue.host()
    before = len(asyncio.all_tasks())
    sockets = [await host.http.ws_connect(f"{host.url}/game/{host.game}/ws") for _ in range(50)]
    await until(lambda: len(asyncio.all_tasks()) < before + 25)
    assert len(host.channel.clients) == len(sockets)


async def test_endless_fragments_are_a_flood(venue):
    host = await venue.host()
    guest = await host.guest("Kofi")
    guest.socket._conn.transport.write(masked(0x01) + masked(0x00) * 1000)
    assert (await guest.event("error"))["error"] == "RateLimited"
    await guest.closed()
