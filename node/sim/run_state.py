"""What is so in one run: its machines, its time, and whom faults have touched."""

import asyncio
from random import Random
from typing import Any, cast

from node.sim.checks.company import Company
from node.sim.checks.history import History
from node.sim.cluster import Cluster, Machine
from node.sim.loop import VirtualLoop
from node.sim.scenario import Scenario
from node.tasks import Tasks


class RunState:
    def __init__(self, scenario: Scenario, seed: int, tracing: bool) -> None:
        self.scenario = scenario
        self.seed = seed
        self._tracing = tracing
        self._loop = cast(VirtualLoop, asyncio.get_running_loop())
        self._created = self._loop.now
        self.play_began: float | None = None
        self.cluster = Cluster(seed, scenario.latency, scenario.loss)
        network = self.cluster.network
        network.duplicate, network.reorder = scenario.duplicate, scenario.reorder
        network.jitter_ms = network.jitter_ms if scenario.jitter is None else scenario.jitter
        self.random = Random(self.cluster.random.getrandbits(64))
        for _ in range(scenario.nodes + sum(len(f.nodes) for f in scenario.faults if f.do == "join")):
            self.cluster.add()
        self.game = b""
        self.tasks = Tasks()
        self.cheaters: set[Machine] = set()
        self.troubled: set[Machine] = set()
        """Those that a fault has touched. The others are spared."""
        self.stopped: dict[Machine, float] = {}
        """When each first stopped."""
        self.absent: set[Machine] = set()
        """Those that do not come this evening."""
        self.watching: set[Machine] = set()
        """Those that have left their seats."""
        self.visitors: set[Machine] = set()
        self.excluded: set[Machine] = set()
        """Those that run, but are no longer players: they need not agree, nor be able to vote."""
        self.hindrances = 0
        """How many faults that hinder settling are on."""
        self.broken: dict[str, str] = {}
        """The first breach of each promise."""
        self.waived: dict[str, str] = {}
        """Promises whose conditions this run has left, each with the reason."""
        self.history = History()
        self.company = Company(self.cluster)
        self.over = False
        """The figures are taken, and nothing more is watched."""
        self.events: list[dict[str, Any]] = []
        self.costs: dict[str, float] = {}
        self.playing = asyncio.Event()
        self.healed = asyncio.Event()

    @property
    def elapsed(self) -> float:
        return self._loop.time() - self._created

    @property
    def time(self) -> float:
        """Seconds of play."""
        return 0.0 if self.play_began is None else self._loop.now - self.play_began

    @property
    def players(self) -> list[Machine]:
        return [
            machine
            for machine in self.cluster.running
            if machine.node.runners and machine not in self.excluded
        ]

    @property
    def honest(self) -> list[Machine]:
        return [machine for machine in self.players if machine not in self.cheaters]

    def broke(self, promise: str, how: str) -> None:
        if promise not in self.broken and promise not in self.waived:
            self.broken[promise] = f"{promise}: {how}, at {self.time:.1f} s"
            self.trace("broken", promise=promise, how=how)

    def trace(self, event: str, **details: object) -> None:
        if self._tracing:
            self.events.append({"seed": self.seed, "time": round(self.time, 4), "event": event, **details})
