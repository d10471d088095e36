"""The network's clock: the upper median of the peers' and this node's own.

It decides when an entry is stamped and shown, never what a set of entries reduces to.
"""

from collections.abc import Callable
from statistics import median_high

STEP_MS = 2  # Smaller corrections are rounding.
SLEPT_MS = 5000
JUMP_MS = 1000


class Clock:
    def __init__(self, wall_ms: Callable[[], int], offset_ms: int = 0) -> None:
        self._wall_ms = wall_ms
        self.offset_ms = offset_ms
        self.trusted = False
        """Until it is, this clock gives way to any trusted peer, and peers do not count it."""
        self.on_doubt: Callable[[], None] = lambda: None
        self._awake: tuple[int, float] | None = None
        self._samples: dict[bytes, tuple[int, float]] = {}

    def now(self) -> int:
        return self._wall_ms() + self.offset_ms

    def sample(self, agent: bytes, peer_now_ms: int, round_trip_ms: float) -> None:
        """Take in a trusted peer's reading, which is half a round trip old, give or take as much again."""
        self._samples[agent] = round(peer_now_ms + round_trip_ms / 2 - self._wall_ms()), round_trip_ms / 2
        if not self.trusted:
            self.offset_ms = median_high(offset for offset, _ in self._samples.values())
            self.trusted = True
            return
        # A peer within the error of its sample agrees, or noise would ratchet the median upwards.
        ours = self.offset_ms
        offsets = [o if abs(o - ours) > error + STEP_MS else ours for o, error in self._samples.values()]
        self.offset_ms = median_high([*offsets, ours])

    def difference_ms(self, agent: bytes) -> int | None:
        """How far ahead of this clock a peer's was last seen."""
        return self._samples[agent][0] - self.offset_ms if agent in self._samples else None

    def forget(self, agent: bytes) -> None:
        self._samples.pop(agent, None)

    def notice_jump(self, steady_s: float) -> None:
        """Call every few seconds. After a sleep, or a jump of the machine's clock, every sample is void."""
        before, self._awake = self._awake, (self._wall_ms(), steady_s)
        if before is None:
            return
        passed_ms = (steady_s - before[1]) * 1000
        jump_ms = round(self._awake[0] - before[0] - passed_ms)
        if passed_ms > SLEPT_MS or abs(jump_ms) > JUMP_MS:
            self.offset_ms -= min(jump_ms, 0)  # A jump forward may be a sleep, but time never runs back.
            self.doubt()

    def doubt(self) -> None:
        self.trusted = False
        self._samples.clear()
        self.on_doubt()
