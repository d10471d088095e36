"""The pretend phone that plays on the crowd benchmark's peer."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import ClassVar

import aiohttp
from yarl import URL

from ui.rehearsal.crowd import Seater
from ui.rehearsal.phone import BINARY, Phone, Readings, frame

JOIN_ROOM, ROOM_DATA, STATE_PATCH = 10, 13, 15


class ColyseusPhone(Phone):
    # The code for room data, then "vote" and the move in MessagePack.
    inputs: ClassVar[list[bytes]] = [
        frame(BINARY, b"\x0d\xa4vote" + move) for move in (b"\xff", b"\0", b"\1")
    ]

    def read(self, opcode: int, payload: bytes) -> None:
        if payload[0] == STATE_PATCH:
            self.got_state()
        elif payload[0] == ROOM_DATA:
            self.acknowledged()
        elif payload[0] == JOIN_ROOM:
            self.transport.write(frame(BINARY, payload[:1]))
            self.settle()


@asynccontextmanager
async def colyseus_seats(url: str) -> AsyncIterator[Seater]:
    async def seat(readings: Readings) -> Phone:
        async with session.post(f"{url}/matchmake/joinOrCreate/pong", json={}) as response:
            place = await response.json()
        phone = ColyseusPhone(readings)
        await phone.connect(
            URL(f"{url}/{place['processId']}/{place['roomId']}?sessionId={place['sessionId']}")
        )
        return phone

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        yield seat
