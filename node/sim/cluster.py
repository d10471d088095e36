"""Simulated machines, each with a disk, a clock and an address, on which real nodes run."""

import asyncio
from collections.abc import Callable
from contextvars import copy_context
from random import Random
from typing import cast

from nacl.signing import SigningKey

from crdt.entry import Entry
from crdt.pong.rules import LIVE, Rules
from node.api.game import GameApi
from node.api.node import NodeApi
from node.invite import SECRET_BYTES
from node.net.address import Address
from node.node import Node
from node.runner.game_state import GameState
from node.runner.runner import Runner
from node.sim.loop import OWNER, VirtualLoop
from node.sim.network import Network, SimSocket
from node.sim.shared_checks import SharedChecks
from node.storage.store import Store
from node.world import World

EPOCH_MS = 1_800_000_000_000
PORT = 47470


class SimWorld(World):
    def __init__(self, random: Random, cluster: "Cluster") -> None:
        checks = cluster.checks
        self.random = random
        self.parse, self.check_signature, self.validate = (
            checks.parse,
            checks.check_signature,
            checks.validate,
        )
        self.skew_ms = 0
        self._cluster, self._loop = cluster, cast(VirtualLoop, asyncio.get_running_loop())

    def well_signed(self, entries: list[Entry]) -> set[bytes]:
        return set()  # The machines share their checks instead.

    def wall_ms(self) -> int:
        return EPOCH_MS + self._cluster.skipped_ms + int(self._loop.now * 1000 + 1e-4) + self.skew_ms

    async def resolve(self, host: str) -> list[str]:
        return []


class Machine:
    def __init__(self, cluster: "Cluster", number: int) -> None:
        self._cluster = cluster
        self._loop = cast(VirtualLoop, asyncio.get_running_loop())
        self.number = number
        self.address = cluster.new_address()
        cluster.numbers[self.address] = number
        self.world = SimWorld(Random(cluster.random.getrandbits(64)), cluster)
        self.key = SigningKey(cluster.random.randbytes(32))
        self.secret = cluster.secret
        self.store = Store()
        self.running = False
        self.asleep = False
        """Its timers are held back, by sleep or a stall."""
        self.context = copy_context()
        """What is started within this stops while the machine sleeps."""
        self.context.run(OWNER.set, self)
        self.node: Node
        self.api: NodeApi
        self._socket: SimSocket

    @property
    def runner(self) -> Runner:
        return self.node.current

    @property
    def game(self) -> GameApi:
        return self.api.current

    @property
    def state(self) -> GameState:
        return self.runner.game()

    def start(self, *seeds: "Machine", game: bytes | None = None, fills: bool = False) -> "Machine":
        """Run a node that calls some seeds, and opens a game or else the last that it had."""

        def boot() -> None:
            node = self.node = Node(self.key, self.secret, self.store, self.world, fills=fills)
            self.api = NodeApi(node)
            self._socket = SimSocket(self._cluster.network, self.address, node.wire)
            node.bootstrap.add(seed.address for seed in seeds)
            node.start([self.address])
            if opening := game or self.store.setting("game"):
                node.open(opening, make_current=True)

        self.context.run(boot)
        self.running = True
        return self

    def found(self, rules: Rules) -> bytes:
        """As the first node of a network, which has nobody to ask the time."""
        self.node.clock.trusted = True
        return self.context.run(self.node.found, rules).id

    def add_bot(self, name: str, team: int | None = None) -> str:
        return self.context.copy().run(self.game.bots.add, self.api.scripts.bot(name), name, team)

    def crash(self) -> None:
        self._halt()
        self.node.crash()

    def quit(self) -> None:
        self._halt()
        self.node.close()

    def _halt(self) -> None:
        self._socket.backlog = None
        self.wake()
        self.running = False

    def sleep(self) -> None:
        self.asleep = True
        self._socket.close()
        self._loop.suspend(self)

    def freeze(self) -> None:
        """As under SIGSTOP: datagrams wait in the socket, and are read after the timers that fell due."""
        self.asleep = True
        self._socket.backlog = self._socket.backlog or []
        self._loop.suspend(self)

    def wake(self) -> None:
        if self.asleep:
            self.asleep = False
            self._cluster.network.sockets[self.address] = self._socket
            self._loop.resume(self)
            self._loop.call_later(0, self._socket.read_backlog)

    async def stall(self, seconds: float) -> None:
        self.freeze()
        await asyncio.sleep(seconds)
        self.wake()

    def move(self) -> None:
        """Take a new address, without the node being told."""
        sockets, before, self.address = (
            self._cluster.network.sockets,
            self.address,
            self._cluster.new_address(),
        )
        self._cluster.numbers[self.address] = self.number
        if self.running:
            self._socket.address = self.address
        if socket := sockets.pop(before, None):
            sockets[self.address] = socket

    def backup(self) -> Store:
        if self.running:
            self.node.replica.commit()
        copy = Store()
        self.store.copy_to(copy)
        return copy


class Cluster:
    def __init__(self, seed: int = 0, latency_ms: float = 0.0, loss: float = 0.0) -> None:
        self.random = Random(seed)
        self.network = Network(Random(self.random.getrandbits(64)), latency_ms, loss)
        self.secret = self.random.randbytes(SECRET_BYTES)
        self.machines: list[Machine] = []
        self.numbers: dict[Address, int] = {}
        """Whose each address is, or was."""
        self.skipped_ms = 0
        """Time that passed on the calendar while every machine was off or asleep."""
        self._addresses = 0
        self.checks = SharedChecks()
        self.true_ms = SimWorld(self.random, self).wall_ms

    def new_address(self) -> Address:
        self._addresses += 1
        return f"10.0.{self._addresses >> 8}.{self._addresses & 255}", PORT

    def add(self) -> Machine:
        self.machines.append(Machine(self, len(self.machines)))
        return self.machines[-1]

    def found(self, rules: Rules = LIVE, *, fills: bool = False) -> Machine:
        machine = self.add().start(fills=fills)
        machine.found(rules)
        return machine

    def join(self, host: Machine, *, fills: bool = False) -> Machine:
        return self.add().start(host, game=host.runner.id, fills=fills)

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
