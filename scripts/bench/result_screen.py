"""An evening with a crowd: it arrives at once, plays a hosted match, sees the result, and leaves at once."""

import asyncio
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic

import aiohttp

from scripts.bench.crowd import host, own_cores
from scripts.bench.figures import Figure
from scripts.nodes import NodeProcess
from ui.commands.common import run_async
from ui.rehearsal.crowd import Crowd
from ui.rehearsal.guest import Entrance, GuestPhone
from ui.rehearsal.phone import Readings
from ui.web.stream.frames import Json

GUESTS = 5000
RULES = "points = 2"
LOOK_EVERY_S = 0.002
PATIENCE_S = 120
AFTERMATH_S = 5
"""Long enough for what the node does later: saving seats, resting them, and collecting garbage."""


class Projector(threading.Thread):
    """Watches the game, and pings the node all the while. Its own thread spares it the phones' delays."""

    def __init__(self, node: NodeProcess) -> None:
        super().__init__(daemon=True)
        self._url = node.game_url
        self.state: Json = {}
        self.watching = True
        self.ended_at = self.complete_at = self._longest_s = 0.0

    def longest_wait_ms(self) -> float:
        """For a pong, since this was last called. No stall of the node's loop was longer."""
        longest_s, self._longest_s = self._longest_s, 0
        return 1000 * longest_s

    def run(self) -> None:
        asyncio.run(self._watch())

    async def _watch(self) -> None:
        async with (
            aiohttp.ClientSession(raise_for_status=True) as session,
            session.ws_connect(f"{self._url}/ws?screen=1", autoping=False) as socket,
        ):
            pinged = monotonic()
            await socket.ping()
            async for message in socket:
                if message.type is aiohttp.WSMsgType.PONG:
                    self._longest_s = max(self._longest_s, monotonic() - pinged)
                    if not self.watching:
                        return
                    await asyncio.sleep(LOOK_EVERY_S)
                    pinged = monotonic()
                    await socket.ping()
                elif message.type is aiohttp.WSMsgType.TEXT:
                    await self._read(session, message.json())

    async def _read(self, session: aiohttp.ClientSession, frame: Json) -> None:
        if frame["event"] in ("pong/state", "pong/diff"):
            self.state |= frame["data"]
        if self.state["score"]["winner"] and not self.ended_at:
            self.ended_at = monotonic()
        if self.state["result"] and not self.complete_at:
            async with session.get(f"{self._url}/best-rally") as response:
                assert (await response.json())["frames"]
            self.complete_at = monotonic()


async def _until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(LOOK_EVERY_S)


async def _evening(node: NodeProcess, guests: int) -> list[Figure]:
    assert node.crowd_url
    projector, waits, phones = Projector(node), {}, list[GuestPhone]()

    async def seat(readings: Readings) -> GuestPhone:
        phones.append(phone := await entrance.seat(readings))
        phone.watching = True
        return phone

    node.post(f"/game/{node.game}/host/hold")
    projector.start()
    async with Entrance.scan(node.crowd_url) as entrance:
        crowd = Crowd(seat)
        with crowd.playing():
            await crowd.gather(guests)
            assert len(phones) == guests, crowd.refusals
            waits["they join"] = projector.longest_wait_ms()
            await asyncio.to_thread(node.post, f"/game/{node.game}/host/start", seconds=0)
            await _until(lambda: projector.ended_at)
            waits["they play"] = projector.longest_wait_ms()
            await _until(lambda: all(phone.state["result"] for phone in phones))
            phones_s = monotonic() - projector.ended_at
            await asyncio.sleep(AFTERMATH_S)
            waits["the result shows"] = projector.longest_wait_ms()
    await asyncio.sleep(AFTERMATH_S)
    waits["they leave"] = projector.longest_wait_ms()
    assert projector.complete_at and projector.is_alive()
    projector.watching = False
    projector.join()
    projector_s = projector.complete_at - projector.ended_at
    return [
        Figure(f"{guests:,} guests: last point to the result on every phone", f"{1000 * phones_s:.0f} ms"),
        Figure("To the result and the best rally on the projector", f"{1000 * projector_s:.0f} ms"),
        *(Figure(f"Longest wait for the node while {step}", f"{ms:.0f} ms") for step, ms in waits.items()),
    ]


def measure(guests: int = GUESTS) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        (rules := Path(folder, "rules.toml")).write_text(RULES)
        with host("--rules", str(rules)) as node, own_cores(node.process.pid):
            figures = run_async(_evening(node, guests))
    yield from figures
