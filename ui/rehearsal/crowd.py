"""Many pretend phones, each sending two inputs a second, and what they saw."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from random import Random
from time import monotonic
from typing import NamedTuple

import aiohttp

from ui.rehearsal.phone import Phone, Readings, TurnedBack

INPUTS_PER_S = 2
JOINING_AT_ONCE = 50
JOIN_WITHIN_S = 20
"""For each phone."""
PRESS_EVERY_S = 0.002


Seater = Callable[[Readings], Awaitable[Phone]]
"""Brings one more phone to its seat."""


class Service(NamedTuple):
    """What each phone got."""

    p99_ms: float = float("inf")
    """From an input to its acknowledgement."""
    gap_p99_ms: float = float("inf")
    inputs_per_s: float = 0
    states_per_s: float = 0
    state_bytes: float = 0
    """All that arrived, events and the WebSocket's own headers too, shared out over the states."""


def _p99_ms(seconds: list[float]) -> float:
    return 1000 * sorted(seconds)[len(seconds) * 99 // 100] if seconds else float("inf")


def cause_of(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"No answer came in {JOIN_WITHIN_S} s."
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"Its certificate would not be trusted: {error.certificate_error}."
    return str(error) if isinstance(error, TurnedBack) else f"The connection failed: {error}."


class Crowd:
    def __init__(self, seat: Seater) -> None:
        self._seat = seat
        self._random = Random(1)
        self._since = monotonic()
        self.phones: list[Phone] = []
        self.readings = Readings()
        self.refusals: Counter[str] = Counter()
        """Why phones got no seat."""

    async def gather(self, size: int) -> None:
        """Stops early once many have failed, since the rest would too."""
        places = iter(range(size))

        async def join_some() -> None:
            for _ in places:
                if self.refusals.total() >= JOINING_AT_ONCE:
                    return
                try:
                    async with asyncio.timeout(JOIN_WITHIN_S):
                        self.phones.append(await self._seat(self.readings))
                except (TurnedBack, OSError, aiohttp.ClientError) as error:
                    self.refusals[cause_of(error)] += 1

        await asyncio.gather(*(join_some() for _ in range(JOINING_AT_ONCE)))

    @contextmanager
    def playing(self) -> Iterator[None]:
        """Phones press once they are seated, and all leave at the end."""
        pressing = asyncio.create_task(self._press())
        try:
            yield
        finally:
            pressing.cancel()
            for phone in self.phones:
                phone.leave()

    async def replace(self, count: int) -> None:
        for index in self._random.sample(range(len(self.phones)), count):
            leaving, self.phones[index] = self.phones[index], await self._seat(self.readings)
            leaving.leave()

    def start_measuring(self) -> None:
        self.readings.clear()
        self._since = monotonic()

    def service(self) -> Service:
        now, readings = monotonic(), self.readings
        phone_seconds = (now - self._since) * max(len(self.phones), 1)
        # An input that is never answered must count too.
        unanswered = [now - phone.sent_at for phone in self.phones if phone.sent_at and not phone.closed]
        return Service(
            _p99_ms(readings.delays + unanswered),
            _p99_ms(readings.gaps),
            len(readings.delays) / phone_seconds,
            len(readings.gaps) / phone_seconds,
            readings.received_bytes / max(len(readings.gaps), 1),
        )

    async def _press(self) -> None:
        """As on the page, a phone sends nothing more until its last input is acknowledged."""
        phones, turn, owed, before = self.phones, 0, 0.0, monotonic()
        while True:
            await asyncio.sleep(PRESS_EVERY_S)
            now = monotonic()
            owed, before = owed + (now - before) * INPUTS_PER_S * len(phones), now
            while owed >= 1:
                owed, turn = owed - 1, (turn + 1) % len(phones)
                if not (phone := phones[turn]).sent_at and not phone.closed:
                    phone.send(self._random.choice(phone.inputs))
