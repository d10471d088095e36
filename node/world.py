"""What a node takes from outside, so that the simulator can supply its own."""

import asyncio
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random, SystemRandom

from crdt.codec import Invalid
from crdt.entry import Entry, check_signature, parse
from zomes.api.schema import Lookup
from zomes.registry import validate

COARSEST_TICK_NS = 15_625_000  # Windows', before Python 3.13.
_HELPER = ThreadPoolExecutor(1, "signatures")  # PyNaCl releases the interpreter's lock.


def _well_signed(entries: list[Entry]) -> set[bytes]:
    good = set()
    for entry in entries:
        with suppress(Invalid):
            check_signature(entry)
            good.add(entry.raw)
    return good


class World:
    """The real one. Timers use the running event loop's clock."""

    def __init__(self) -> None:
        self.random: Random = SystemRandom()
        self.parse: Callable[[bytes], Entry] = parse
        self.validate: Callable[[Entry, Lookup], None] = validate
        self.check_signature: Callable[[Entry], None] = check_signature
        self._epoch_ns = 0

    def wall_ms(self) -> int:
        """The machine's clock, filled in between its ticks. Coarse readings make shared time creep."""
        coarse, steady = time.time_ns(), time.perf_counter_ns()
        if not 0 <= self._epoch_ns - (earliest := coarse - steady) <= COARSEST_TICK_NS:
            self._epoch_ns = min(max(self._epoch_ns, earliest), earliest + COARSEST_TICK_NS)
        return (self._epoch_ns + steady) // 1_000_000

    def well_signed(self, entries: list[Entry]) -> set[bytes]:
        """The bytes of those entries whose signatures hold. Two cores share the work."""
        half = len(entries) // 2
        theirs = _HELPER.submit(_well_signed, entries[:half])
        return _well_signed(entries[half:]) | theirs.result()

    async def resolve(self, host: str) -> list[str]:
        """A name's addresses, of both families; none if it cannot be looked up."""
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError):
            return []
        return list(dict.fromkeys(str(info[4][0]) for info in found))
