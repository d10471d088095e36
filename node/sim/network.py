"""A network of datagrams that can be slow, lossy and split."""

import asyncio
from collections.abc import Callable
from random import Random
from typing import Any

from node.net.address import Address


class Network:
    def __init__(self, random: Random, latency_ms: float = 0.0, loss: float = 0.0) -> None:
        self._random = random
        self._loop = asyncio.get_running_loop()
        self.latency_ms = latency_ms
        self.jitter_ms = latency_ms / 10
        self.loss = loss
        self.blocked: Callable[[Address, Address, bytes], bool] = lambda source, target, datagram: False
        self.sockets: dict[Address, asyncio.DatagramProtocol] = {}

    def send(self, source: Address, target: Address, datagram: bytes) -> None:
        if not self.blocked(source, target, datagram) and self._random.random() >= self.loss:
            delay_ms = 0.05 + self.latency_ms + self._random.uniform(-self.jitter_ms, self.jitter_ms)
            self._loop.call_later(delay_ms / 1000, self._deliver, source, target, datagram)

    def _deliver(self, source: Address, target: Address, datagram: bytes) -> None:
        if protocol := self.sockets.get(target):
            protocol.datagram_received(datagram, source)


class Socket(asyncio.DatagramTransport):
    def __init__(self, network: Network, address: Address, protocol: asyncio.DatagramProtocol) -> None:
        super().__init__()
        self._network = network
        self.address = address
        network.sockets[address] = protocol
        protocol.connection_made(self)

    def sendto(self, data: Any, addr: Any = None) -> None:
        self._network.send(self.address, addr, data)

    def close(self) -> None:
        del self._network.sockets[self.address]
