"""A scenario: who plays, on what network, what goes wrong when, and which figures must hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from crdt.pong.rules import LIVE, Rules
from node.sim.figures import POOLED_ONLY

MAX_NODES = 5000
Bounds = tuple[float, float]
"""The seed picks a value between these."""


class Mistake(ValueError):
    """Something that a person wrote wrongly; the message says how to mend it."""


class Fault(NamedTuple):
    do: str
    nodes: tuple[int, ...]
    at: Bounds | None = None
    """Seconds into play. With none, it is so from the start."""
    lasting: Bounds | None = None
    by: Bounds | None = None
    groups: tuple[tuple[int, ...], ...] = ()
    """The nodes again, as a split divides them."""
    loss: float | None = None
    latency: float | None = None
    how_many: int = 0


class Evening(NamedTuple):
    nodes: tuple[int, ...]
    seconds: float
    gap_hours: float = 24
    """Since the evening before."""


@dataclass(frozen=True)
class Scenario:
    about: str = "Every node seats a human-like bot."
    nodes: int = 6
    players: int = MAX_NODES
    """The first so many nodes play. The others only hold entries for the DHT."""
    guests: int = 0
    seconds: float = 30
    latency: float = 20
    jitter: float | None = None
    loss: float = 0
    duplicate: float = 0
    reorder: float = 0
    rules: Rules = LIVE
    brains: tuple[str, ...] = ("human",)
    """Node n's bot has brain n, counting round and round."""
    scripts: Path | None = None
    cpu: bool = False
    sweep: int = 3
    """How many seeds the full sweep gives this scenario."""
    seed: int = 1
    evenings: tuple[Evening, ...] = ()
    """One after another, on the same count of seconds as the faults. Then everybody comes."""
    faults: tuple[Fault, ...] = ()
    at_most: Mapping[str, float] = field(default_factory=dict)
    at_least: Mapping[str, float] = field(default_factory=dict)

    def missed(self, figures: Mapping[str, Any], *, pooled: bool = False) -> list[str]:
        """The scenario's own limits that some figures break."""
        return [
            f"limit: {name} is {figures[name]}, and should be {words} {limit:g}"
            for words, limits, sign in (("at most", self.at_most, 1), ("at least", self.at_least, -1))
            for name, limit in limits.items()
            if (name in POOLED_ONLY) == pooled and name in figures and sign * figures[name] > sign * limit
        ]

    def check(self) -> None:
        """Whether the evenings and faults fit the nodes and the time, which options may have changed."""
        known = self.nodes
        if (lived := sum(evening.seconds for evening in self.evenings)) > self.seconds + 1e-6:
            raise Mistake(f"the evenings last {lived:g} s, so seconds must be at least that")
        if (last := max((max(evening.nodes) for evening in self.evenings), default=0)) >= known:
            raise Mistake(f"an evening names node {last}, but the nodes are 0 to {known - 1}")
        if self.evenings and self.evenings[0].nodes[0] >= self.players:
            raise Mistake("the first evening needs a player, who founds the game")
        for fault in self.faults:
            if fault.at and fault.at[1] > self.seconds:
                raise Mistake(f"{fault.do} comes at {fault.at[1]:g} s, so seconds must be at least that")
            if fault.do == "join" and fault.nodes != tuple(range(known, known + len(fault.nodes))):
                raise Mistake(f"those that join must be numbered on from {known}, after the other nodes")
            known += len(fault.nodes) * (fault.do == "join")
            if max(fault.nodes) >= known:
                raise Mistake(f"{fault.do} names node {max(fault.nodes)}, but the nodes are 0 to {known - 1}")
