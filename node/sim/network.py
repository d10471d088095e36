"""A network of datagrams that can be slow, lossy and split, with home routers in the way."""

import asyncio
from collections.abc import Callable
from contextvars import Context, copy_context
from random import Random
from typing import Any, NamedTuple

from node.net.address import Address

MAPPING_LIFE_S = 30.0
LAN_MS = 1.0
QUICKEST_MS = 0.05
BACKLOG_DATAGRAMS = 2048
HELD_BACK_MS = 100.0
"""A reordered or duplicated datagram is late by up to this, plus the latency once more."""

Filter = Callable[[Address, Address, bytes], bool]


class BadLink(NamedTuple):
    """Replaces the network's loss or latency for all that some machines send and receive."""

    serves: Callable[[Address], bool]
    loss: float | None
    latency_ms: float | None


class Nat:
    """A NAT that lets in only what answers a recent datagram.

    A strict one takes a new port for each destination, so no hole can be punched through it.
    """

    def __init__(self, host: str, strict: bool) -> None:
        self.host = host
        self._strict = strict
        self._ports: dict[tuple[Address, Address | None], int] = {}
        self._open: dict[tuple[int, Address], tuple[Address, float]] = {}

    def outward(self, source: Address, target: Address, now: float) -> Address:
        port = self._ports.setdefault((source, target if self._strict else None), 20_000 + len(self._ports))
        self._open[port, target] = source, now + MAPPING_LIFE_S
        return self.host, port

    def inward(self, port: int, source: Address, now: float) -> Address | None:
        inside, expires = self._open.get((port, source), (None, 0.0))
        return inside if now < expires else None


class Network:
    def __init__(self, random: Random, latency_ms: float = 0.0, loss: float = 0.0) -> None:
        self._random = random
        self._loop = asyncio.get_running_loop()
        self._context = Context()  # What is on its way arrives even if its sender falls asleep.
        self.latency_ms = latency_ms
        self.jitter_ms = latency_ms / 10
        self.loss = loss
        self.duplicate = self.reorder = 0.0
        self.blocked: Filter = lambda source, target, datagram: False
        self.filters: list[Filter] = []
        """Like `blocked`, each drops what it is true of. All see machines' own addresses, not routers'."""
        self.taps: list[Callable[[Address, Address, bytes], None]] = []
        """Each is shown every datagram that arrives."""
        self.bad_links: list[BadLink] = []
        self.sockets: dict[Address, SimSocket] = {}
        self.behind: dict[Address, Nat] = {}
        self._routers: dict[str, Nat] = {}

    def add_router(self, *, strict: bool = False) -> Nat:
        number = len(self._routers) + 1
        router = Nat(f"198.18.{number >> 8}.{number & 255}", strict)
        self._routers[router.host] = router
        return router

    def send(self, source: Address, target: Address, datagram: bytes) -> None:
        seen_from, router = source, self.behind.get(source)
        loss, latency_ms = self._quality(source, target) if self.bad_links else (self.loss, self.latency_ms)
        delay_ms = latency_ms + self.jitter_ms * (2 * self._random.random() - 1)
        if target in self.behind:
            if self.behind[target] is not router:
                return
            delay_ms = LAN_MS
        elif router:
            seen_from = router.outward(source, target, self._loop.time())
        if self._random.random() < loss:
            return
        delays_ms = [delay_ms]
        if self.reorder and self._random.random() < self.reorder:
            delays_ms[0] += self._held_back_ms()
        if self.duplicate and self._random.random() < self.duplicate:
            delays_ms.append(delay_ms + self._held_back_ms())
        for delay_ms in delays_ms:
            delay_s = (delay_ms if delay_ms > QUICKEST_MS else QUICKEST_MS) / 1000
            self._loop.call_later(
                delay_s, self._deliver, source, seen_from, target, datagram, context=self._context
            )

    def _quality(self, source: Address, target: Address) -> tuple[float, float]:
        """Loss and latency. Of several bad links on the way, the worst counts."""
        links = [link for link in self.bad_links if link.serves(source) or link.serves(target)]
        return (
            max((link.loss for link in links if link.loss is not None), default=self.loss),
            max((link.latency_ms for link in links if link.latency_ms is not None), default=self.latency_ms),
        )

    def _held_back_ms(self) -> float:
        return self._random.uniform(0, HELD_BACK_MS + self.latency_ms)

    def _deliver(self, source: Address, seen_from: Address, target: Address, datagram: bytes) -> None:
        if router := self._routers.get(target[0]):
            if not (inside := router.inward(target[1], seen_from, self._loop.time())):
                return
            target = inside
        if self.blocked(source, target, datagram):
            return
        for drops in self.filters:
            if drops(source, target, datagram):
                return
        if socket := self.sockets.get(target):
            for tap in self.taps:
                tap(source, target, datagram)
            socket.receive(datagram, seen_from)


class SimSocket(asyncio.DatagramTransport):
    def __init__(self, network: Network, address: Address, protocol: asyncio.DatagramProtocol) -> None:
        super().__init__()
        self._network = network
        self.address = address
        self._protocol = protocol
        self._context = copy_context()
        self.backlog: list[tuple[bytes, Address]] | None = None
        """While this is a list, datagrams wait in it."""
        network.sockets[address] = self
        protocol.connection_made(self)

    def receive(self, datagram: bytes, source: Address) -> None:
        if self.backlog is None:
            self._context.run(self._protocol.datagram_received, datagram, source)
        elif len(self.backlog) < BACKLOG_DATAGRAMS:
            self.backlog.append((datagram, source))

    def read_backlog(self) -> None:
        waiting, self.backlog = self.backlog or [], None
        for arrival in waiting:
            self.receive(*arrival)

    def sendto(self, data: Any, addr: Any = None) -> None:
        self._network.send(self.address, addr, data)

    def close(self) -> None:
        self._network.sockets.pop(self.address, None)
