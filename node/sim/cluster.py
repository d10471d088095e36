"""Simulated machines, each with a disk, a clock and an address, on which real nodes run."""

import asyncio
from collections.abc import Callable
from random import Random

from nacl.signing import SigningKey

from crdt.entry import Entry, check_signature
from crdt.rules import LIVE, Rules
from node.invite import SECRET_BYTES
from node.net.address import Address
from node.node import Node
from node.recent import Recent
from node.room import Room
from node.sim.network import Network, Socket
from node.store import Store
from node.world import World
from zomes.table import Table

EPOCH_MS = 1_800_000_000_000


class SimWorld(World):
    def __init__(self, random: Random, check: Callable[[Entry], None]) -> None:
        self.random = random
        self.check_signature = check
        self.skew_ms = 0
        self._loop = asyncio.get_running_loop()

    def wall_ms(self) -> int:
        return EPOCH_MS + int(self._loop.time() * 1000 + 1e-4) + self.skew_ms

    async def resolve(self, host: str) -> list[str]:
        return []


class Machine:
    def __init__(self, cluster: "Cluster", address: Address) -> None:
        self._cluster = cluster
        self.address = address
        self.world = SimWorld(Random(cluster.random.getrandbits(64)), cluster.check_signature)
        self.key = SigningKey(cluster.random.randbytes(32))
        self.store = Store()
        self.running = False
        self.node: Node

    @property
    def room(self) -> Room:
        return self.node.current

    @property
    def table(self) -> Table:
        assert self.room.table is not None, "the game has not arrived"
        return self.room.table

    def start(self, *seeds: "Machine", game: bytes | None = None, fills: bool = False) -> "Machine":
        """Run a node that calls some seeds, and opens a game or else the last that it had."""
        node = self.node = Node(self.key, self._cluster.secret, self.store, self.world, fills=fills)
        Socket(self._cluster.network, self.address, node.wire)
        node.seeds.add(seed.address for seed in seeds)
        node.start([self.address])
        self.running = True
        if game := game or self.store.setting("game"):
            node.open(game, make_current=True)
        return self

    def crash(self) -> None:
        self.running = False
        self.node.crash()

    def quit(self) -> None:
        self.running = False
        self.node.close()


class Cluster:
    def __init__(self, seed: int = 0, latency_ms: float = 0.0, loss: float = 0.0) -> None:
        self.random = Random(seed)
        self.network = Network(Random(self.random.getrandbits(64)), latency_ms, loss)
        self.secret = self.random.randbytes(SECRET_BYTES)
        self.machines: list[Machine] = []
        self._verified: Recent[bytes, None] = Recent(8192)

    def check_signature(self, entry: Entry) -> None:
        """The same bytes get the same verdict on every machine, so each is checked once."""
        if entry.raw not in self._verified:
            check_signature(entry)
            self._verified.put(entry.raw, None)

    def add(self) -> Machine:
        number = len(self.machines) + 1
        self.machines.append(Machine(self, (f"10.0.{number >> 8}.{number & 255}", 47470)))
        return self.machines[-1]

    def found(self, rules: Rules = LIVE, *, fills: bool = False) -> Machine:
        machine = self.add().start(fills=fills)
        machine.node.found(rules)
        return machine

    def join(self, host: Machine, *, fills: bool = False) -> Machine:
        return self.add().start(host, game=host.room.id, fills=fills)

    @property
    def running(self) -> list[Machine]:
        return [machine for machine in self.machines if machine.running]


async def until(condition: Callable[[], object], seconds: float = 30.0) -> float:
    """Wait for a condition, and give the time it took. Raises TimeoutError."""
    loop = asyncio.get_running_loop()
    started = loop.time()
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.02)
    return loop.time() - started
