"""Who a node is in touch with, and for how long nothing about that has changed."""

import asyncio

from node.sim.cluster import Cluster, Machine

MOST_LOSS = 0.1
"""With more, nothing is promised by a deadline."""


class Company:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._now = asyncio.get_running_loop().time
        self.of: dict[Machine, list[Machine]] = {}
        """Each live node's peers, and itself."""
        self._since: dict[Machine, tuple[object, float]] = {}

    def update(self, live: list[Machine], watching: set[Machine], *, hindered: bool) -> None:
        cluster = self._cluster
        awake = {m.node.wire.peer: m for m in cluster.running if not m.asleep}
        hindered |= cluster.network.loss > MOST_LOSS
        self.of, before, self._since = {}, self._since, {}
        states = {m: (m.node, m.world.skew_ms, m in watching) for m in cluster.running}
        for machine in () if hindered else live:
            peers = [link.peer for link in machine.runner.peers.alive()]
            if all(map(awake.__contains__, peers)):
                group = self.of[machine] = [machine, *map(awake.__getitem__, peers)]
                state = cluster.skipped_ms, set(map(states.__getitem__, group))
                earlier, since = before.get(machine, (None, 0.0))
                self._since[machine] = state, since if state == earlier else self._now()

    def steady_s(self, machine: Machine) -> float:
        return self._now() - self._since[machine][1] if machine in self._since else 0.0
