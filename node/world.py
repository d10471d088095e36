"""What a node takes from outside, so that the simulator can supply its own."""

import asyncio
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random, SystemRandom

from crdt.codec import Invalid
from crdt.entry import Entry, check_signature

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
        self.check_signature: Callable[[Entry], None] = check_signature

    def wall_ms(self) -> int:
        return time.time_ns() // 1_000_000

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
