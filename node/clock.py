"""The network's clock. It decides when an entry is stamped and shown, never what a set of entries reduces to.

Nodes take the upper median of their clocks as already adjusted, which brings even distant ones into step.
That alone would hand an error on for ever. So a reading counts only while it is near the median of the
machines' own clocks, and when none is, the clock steps to that median.
"""

from collections.abc import Callable
from statistics import median_high
from typing import NamedTuple

STEP_MS = 2  # Smaller corrections are rounding.
SLEPT_MS = 5000
JUMP_MS = 1000
WRONG_MS = 10_000
UNITS = ("days", 86_400_000), ("hours", 3_600_000), ("minutes", 60_000), ("seconds", 1000)


class Sample(NamedTuple):
    """A peer's clocks, as offsets from this machine's."""

    shared: int | None
    """None until the peer trusts it."""
    machine: int
    error_ms: float


class Clock:
    def __init__(self, wall_ms: Callable[[], int], offset_ms: int = 0) -> None:
        """A saved offset is only a first guess."""
        self._wall_ms = wall_ms
        self.offset_ms = offset_ms
        self.on_doubt: Callable[[], None] = lambda: None
        self.on_step: Callable[[], None] = lambda: None
        self.on_news: Callable[[], None] = lambda: None
        """Called when what peers last read of this clock is void: after a step, and when a doubt ends."""
        self._trusted = False
        self._doubted_ms = 0
        self._awake: tuple[int, float] | None = None
        self._samples: dict[bytes, Sample] = {}

    def now(self) -> int:
        return self._wall_ms() + self.offset_ms

    @property
    def trusted(self) -> bool:
        """Until it is, this clock gives way to any trusted peer, and peers count only the machine's."""
        return self._trusted

    @trusted.setter
    def trusted(self, trusted: bool) -> None:
        if trusted and not self._trusted:
            self._agree()
            self.on_news()
        self._trusted = trusted

    def readings(self) -> list[int | None]:
        """What a peer is told: the shared time if it is trusted, and the machine's."""
        wall_ms = self._wall_ms()
        return [wall_ms + self.offset_ms if self._trusted else None, wall_ms]

    def sample(self, agent: bytes, shared_ms: int | None, machine_ms: int, round_trip_ms: float) -> None:
        """Take in a peer's readings, which are half a round trip old, give or take as much again."""
        if self._wall_ms() - round_trip_ms < self._doubted_ms - STEP_MS:
            return  # The answer waited out a stall here, so its age is unknown.
        then = round(self._wall_ms() - round_trip_ms / 2)
        shared = None if shared_ms is None else shared_ms - then
        self._samples[agent] = Sample(shared, machine_ms - then, round_trip_ms / 2)
        if self._trusted:
            self._agree()
        elif shared is not None:
            self.offset_ms, self.trusted = shared, True

    def difference_ms(self, agent: bytes) -> int | None:
        """How far ahead of this clock a peer's was last seen."""
        sample = self._samples.get(agent)
        return None if sample is None or sample.shared is None else sample.shared - self.offset_ms

    def agrees_with(self, agent: bytes) -> bool:
        difference_ms = self.difference_ms(agent)
        return difference_ms is not None and abs(difference_ms) <= self._samples[agent].error_ms + STEP_MS

    def notice(self) -> str:
        """If this machine's clock is far from the shared one or, in an even split, a peer's."""
        behind_ms = next((o for o in (self.offset_ms, *self._medians()) if abs(o) > WRONG_MS), 0)
        if not (behind_ms and self._trusted):
            return ""
        unit, length = next((unit, length) for unit, length in UNITS if abs(behind_ms) >= 1.5 * length)
        gap = f"{round(abs(behind_ms) / length):,} {unit} {'behind' if behind_ms > 0 else 'ahead of'}"
        return (
            f"The clock of this node's computer is {gap} another's. Play goes on, but correct the wrong one."
        )

    def forget(self, agent: bytes) -> None:
        if self._samples.pop(agent, None) and self._trusted:
            self._agree()

    def notice_jump(self, steady_s: float) -> int:
        """Gives the time. Call it every few seconds.

        After a sleep, or a jump of the machine's clock, every sample is void.
        """
        wall_ms = self._wall_ms()
        before, self._awake = self._awake, (wall_ms, steady_s)
        if before:
            passed_ms = (steady_s - before[1]) * 1000
            jump_ms = wall_ms - before[0] - passed_ms
            if passed_ms > SLEPT_MS or not -JUMP_MS <= jump_ms <= JUMP_MS:
                # A jump forward may be a sleep. For one back, peers decide.
                self.offset_ms -= min(round(jump_ms), 0)
                self.doubt()
        return wall_ms + self.offset_ms

    def doubt(self) -> None:
        self._trusted, self._doubted_ms = False, self._wall_ms()
        self._samples.clear()
        self.on_doubt()

    def _medians(self) -> tuple[int, int]:
        machines = sorted([0] + [sample.machine for sample in self._samples.values()])
        return machines[(len(machines) - 1) // 2], machines[len(machines) // 2]

    def _agree(self) -> None:
        ours, (low, high) = self.offset_ms, self._medians()
        # A peer within the error of its sample agrees, or noise would ratchet the median upwards.
        offsets = [
            shared if abs(shared - ours) > error_ms + STEP_MS else ours
            for shared, _, error_ms in self._samples.values()
            if shared is not None
        ]
        likely = [o for o in (*offsets, ours) if abs(o - low) <= WRONG_MS or abs(o - high) <= WRONG_MS]
        self.offset_ms = median_high(likely) if likely else high
        if self._trusted and abs(self.offset_ms - ours) > JUMP_MS:
            self.on_step()
            self.on_news()
