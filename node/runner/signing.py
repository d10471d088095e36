"""The gate through which everything is signed. Nothing else uses the node's key on an entry."""

from collections.abc import Callable
from random import Random

from cachetools import FIFOCache
from nacl.signing import SigningKey

from crdt.entry import Anchor, Entry, sign
from node.clock import Clock
from node.runner.readiness import Readiness
from node.storage.positions import EARLY_MS
from node.storage.replica import Replica
from zomes.api.errors import Refusal
from zomes.registry import ENTRY_TYPES


class Signer:
    def __init__(self, key: SigningKey, replica: Replica, clock: Clock, random: Random) -> None:
        self._key = key
        self._replica = replica
        self._clock = clock
        self._random = random
        self._stamped: FIFOCache[tuple[str, Anchor], int] = FIFOCache(256)
        self.agent = bytes(key.verify_key)
        self.eras: dict[bytes, int] = {}
        """For each game, this node's era in it."""
        self.on_signed: list[Callable[[Entry], None]] = []

    def salt(self) -> int:
        return self._random.getrandbits(32)

    def commit(self, anchor: Anchor, type: str, body: object, time: int | None = None) -> Entry:
        """Raises Refusal. To wait for the gate, queue an action that needs READY."""
        time = self._stamp(anchor, type) if time is None else time
        entry = self._replica.add_own(
            sign(self._key, anchor, time, type, body, self.eras.get(anchor.game, 1))
        )
        for callback in self.on_signed:
            callback(entry)
        return entry

    def _stamp(self, anchor: Anchor, entry_type: str) -> int:
        """Now, or the next cell if this one is used: of two entries in one cell, either might lead."""
        if not self._clock.trusted:  # What it signed now might not show for hours.
            raise Readiness.CATCHING_UP.refusal()
        now, cell_ms = self._clock.now(), ENTRY_TYPES[entry_type].cell_ms
        last = self._stamped.get((entry_type, anchor), 0)
        time = now if last > now + EARLY_MS else max(now, last - last % cell_ms + cell_ms)
        if time >= now + EARLY_MS - cell_ms:
            raise Refusal("Busy", "This node is sending too many of those; try again in a moment.")
        self._stamped[entry_type, anchor] = time
        return time
