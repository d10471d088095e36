"""What a rehearsal found, and what that means for the evening."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isfinite

from ui.rehearsal.crowd import Service
from ui.web.stream.frames import Json

SLOW_ANSWER_MS = 250
"""A paddle that lags by more is hard to steer."""
LONG_GAP_MS = 500
"""A page guesses the ball's way for a third of a second. A stall is plain to see soon after."""
BUSY_SHARE = 0.85
PACKET_BYTES = 52  # The IP and TCP headers around each frame.


@dataclass
class Report:
    guests: int
    joined: int = 0
    joined_s: float = 0
    refusals: dict[str, int] = field(default_factory=dict)
    dropped: int = 0
    played_s: float = 0
    matches: int = 0
    in_play: bool = False
    """Whether the ball was in play under live rules, so that states had to keep coming."""
    own_core: float = 0
    """The share of a core that the pretend phones themselves took."""
    service: Service = field(default_factory=Service)

    @property
    def megabits_per_s(self) -> float:
        return self.joined * self.service.states_per_s * (self.service.state_bytes + PACKET_BYTES) * 8 / 1e6

    def problems(self) -> Iterator[str]:
        if self.joined < self.guests:
            causes = " ".join(sorted(self.refusals, key=self.refusals.__getitem__, reverse=True))
            yield f"{self.guests - self.joined:,} of the {self.guests:,} phones got no seat. {causes}"
        if self.dropped:
            yield f"{self.dropped:,} lost their connection during play."
        if not self.joined:
            return
        if self.service.p99_ms > SLOW_ANSWER_MS:
            yield f"Presses were answered too slowly, so paddles will lag: aim for under {SLOW_ANSWER_MS} ms."
        if self.in_play and self.service.gap_p99_ms > LONG_GAP_MS:
            yield "Phones waited too long between pictures, so the ball will stall."

    def to_json(self) -> Json:
        figures = self.service._asdict() | {"joined_s": self.joined_s, "played_s": self.played_s}
        figures["megabits_per_s"] = self.megabits_per_s
        problems = list(self.problems())
        counts = {name: getattr(self, name) for name in ("guests", "joined", "dropped", "matches")}
        rounded = {name: round(value, 1) if isfinite(value) else None for name, value in figures.items()}
        return {"copes": not problems, **counts, **rounded, "problems": problems}

    def lines(self) -> Iterator[str]:
        service, problems = self.service, list(self.problems())
        if self.joined:
            ending = "to the end of a match" if self.matches else "and no match ended"
            yield f"{self.joined:,} joined in {self.joined_s:.1f} s."
            yield f"They played for {self.played_s:.0f} s, {ending}."
        if isfinite(service.p99_ms):
            yield f"99 presses in 100 were answered within {service.p99_ms:,.0f} ms."
        if self.in_play and isfinite(service.gap_p99_ms):
            yield (
                f"Each phone got {service.states_per_s:.0f} pictures a second, "
                f"99 in 100 within {service.gap_p99_ms:,.0f} ms of the last."
            )
            yield f"The room's network must carry {self.megabits_per_s:.1f} Mbit/s to the phones."
        yield ""
        yield f"The room will {'not ' if problems else ''}cope with {self.guests:,} guests."
        yield from (f"- {problem}" for problem in problems)
        if problems and self.own_core > BUSY_SHARE:
            yield "This machine was itself too busy to judge well. Rehearse again from a faster one."
